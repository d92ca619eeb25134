/* Signing (FIPS 204, Algorithms 2 and 7). C only moves secrets about; all work on them is in assembly.
 *
 * To save RAM, most of w lies in the signature's buffer. So an attempt finishes with w first, and
 * only then draws y again and writes z over it.
 */
#include <string.h>

#include "../common/keccak_shake.h"
#include "../common/wipe.h"
#include "avrct.h"
#include "parts.h"

#define BORROWED_ROWS ((uint8_t)(L * POLY_BYTES(Z_BITS) / sizeof(poly)))

#if MLDSA_CACHED_ENTRIES < 0 || MLDSA_CACHED_ENTRIES > K * L
#error "The matrix does not have MLDSA_CACHED_ENTRIES entries"
#endif

typedef struct {
    uint8_t *signature;
    const uint8_t *sk;
    uint8_t mu[HASH_BYTES], mask_seed[HASH_BYTES];
    mldsa_term c[TAU];
    uint8_t hints[K][N / 8];
    poly own_rows[K - BORROWED_ROWS];
    union {
        poly y;
        uint8_t high_bits[POLY_BYTES(HIGH_BITS)];
        struct {
            rotation_table table;
            uint8_t part[PART * COEFFICIENT_BYTES];
        };
    };
} sign_work;

static uint8_t *row_of_w(sign_work *work, uint8_t row) {
    if (row < BORROWED_ROWS)
        return work->signature + SIGNATURE_Z + sizeof(poly) * row;
    return work->own_rows[row - BORROWED_ROWS];
}

/* One polynomial of ExpandMask. Its bytes wait at the end of y, ahead of the decoding. */
static void expand_mask(poly y, const sign_work *work, uint16_t counter) {
    uint8_t *bytes = y + sizeof(poly) - POLY_BYTES(Z_BITS);
    mldsa_start_expansion(work->mask_seed, counter);
    shake_read(bytes, POLY_BYTES(Z_BITS));
    mldsa_decode_z(y, bytes);
}

/* w = A y, a column at a time. `cache` has the first entries in that order. */
static void compute_w(sign_work *work, const uint8_t *cache, uint16_t kappa) {
    uint8_t cached = MLDSA_CACHED_ENTRIES;
    for (uint8_t row = 0; row < K; row++)
        wipe(row_of_w(work, row), sizeof(poly));
    for (uint8_t column = 0; column < L; column++) {
        expand_mask(work->y, work, kappa + column);
        mldsa_ntt(work->y);
        for (uint8_t row = 0; row < K; row++) {
            uint8_t *w = row_of_w(work, row);
            if (cached) {
                mldsa_multiply_add(w, w + sizeof(poly), work->y, cache, N);
                cache += sizeof(poly);
                cached--;
            } else {
                mldsa_add_matrix_product(w, work->sk, row, column, work->y);
            }
        }
    }
    for (uint8_t row = 0; row < K; row++)
        mldsa_inverse_ntt(row_of_w(work, row));
}

static void draw_challenge(sign_work *work) {
    shake_start();
    shake_absorb(work->mu, HASH_BYTES);
    for (uint8_t row = 0; row < K; row++) {
        mldsa_encode_high_bits(work->high_bits, row_of_w(work, row));
        shake_absorb(work->high_bits, sizeof work->high_bits);
    }
    shake_finish();
    shake_read(work->signature, COMMITMENT_BYTES);
    mldsa_sample_challenge(work->c, work->signature);
}

/* Turns w into w - c s2. */
static uint8_t low_bits_pass(sign_work *work) {
    for (uint8_t row = 0; row < K; row++) {
        uint8_t *w = row_of_w(work, row);
        mldsa_tabulate_small(work->table, work->sk + SK_S2 + POLY_BYTES(ETA_BITS) * row);
        mldsa_subtract_small(w, work->table, work->c, 0, PARTS);
        uint8_t fails = mldsa_low_bits_are_large(w);
        AVRCT_DECLASSIFY(fails, "a row fails the check of its low bits equally often for every c s2");
        if (fails)
            return 0;
    }
    return 1;
}

/* Returns 1 if c t0 is too large or the hints are too many, else 0. The result is secret. */
static uint8_t make_hints(sign_work *work) {
    uint8_t fails = 0;
    for (uint8_t row = 0; row < K; row++) {
        const uint8_t *r = row_of_w(work, row);
        mldsa_tabulate_t0(work->table, work->sk + SK_T0 + POLY_BYTES(T0_BITS) * row);
        for (uint16_t first = 0; first < N; first += PART, r += sizeof work->part) {
            wipe(work->part, sizeof work->part);
            mldsa_subtract_t0(work->part, work->table, work->c, NEGATED + first, 1);
            fails |= mldsa_t0_product_is_large(work->part);
            mldsa_add(work->part, r, PART);
            mldsa_make_hints(work->hints[row] + first / 8, work->part, r);
        }
    }
    return fails | mldsa_hints_are_too_many(work->hints[0]);
}

/* Writes z = y + c s1 to the signature. */
static uint8_t z_passes(sign_work *work, uint16_t kappa) {
    uint8_t *z = work->own_rows[0];
    for (uint8_t column = 0; column < L; column++) {
        expand_mask(z, work, kappa + column);
        mldsa_tabulate_small(work->table, work->sk + SK_S1 + POLY_BYTES(ETA_BITS) * column);
        mldsa_subtract_small(z, work->table, work->c, NEGATED, PARTS);
        uint8_t fails = mldsa_z_is_large(z);
        AVRCT_DECLASSIFY(fails, "a polynomial of z fails its check equally often for every c s1");
        if (fails)
            return 0;
        mldsa_encode_z(work->signature + SIGNATURE_Z + POLY_BYTES(Z_BITS) * column, z);
    }
    return 1;
}

static uint8_t attempt_passes(sign_work *work, const uint8_t *cache, uint16_t kappa) {
    compute_w(work, cache, kappa);
    draw_challenge(work);
    if (!low_bits_pass(work))
        return 0;
    uint8_t fails = make_hints(work);
    if (!z_passes(work, kappa))
        return 0;
    AVRCT_DECLASSIFY(fails, "after the other checks, those of c t0 and the hints depend only on t0 and a valid transcript");
    return !fails;
}

/* Algorithm 20, on hints that are public by now. */
static void encode_hints(uint8_t bytes[OMEGA + K], const uint8_t *hints) {
    uint8_t count = 0;
    memset(bytes, 0, OMEGA);
    for (uint8_t row = 0; row < K; row++) {
        for (uint8_t i = 0; i < N / 8; i++)
            for (uint8_t bits = *hints++, position = 8 * i; bits; bits >>= 1, position++)
                if (bits & 1)
                    bytes[count++] = position;
        bytes[OMEGA + row] = count;
    }
}

/* `work` has the signature's place, the key and mu. */
WIPED_AFTERWARDS static void sign(sign_work *work, uint8_t *cache, const uint8_t *rnd) {
    if (!rnd)
        rnd = memset(work->mask_seed, 0, MLDSA_RANDOM_BYTES);
    shake_start();
    shake_absorb(work->sk + SK_KEY, SEED_BYTES);
    shake_absorb(rnd, MLDSA_RANDOM_BYTES);
    shake_absorb(work->mu, HASH_BYTES);
    shake_finish();
    shake_read(work->mask_seed, HASH_BYTES);

    for (uint8_t entry = 0; entry != MLDSA_CACHED_ENTRIES; entry++)
        mldsa_expand_entry(cache + sizeof(poly) * entry, work->sk, entry % K, entry / K);
    uint16_t kappa = 0;
    while (!attempt_passes(work, cache, kappa))
        kappa += L;
    AVRCT_DECLASSIFY_BYTES(work->signature, SIGNATURE_HINTS, "the commitment hash and z of the accepted attempt are the signature");
    AVRCT_DECLASSIFY_BYTES(work->hints, sizeof work->hints, "the hints of the accepted attempt are the rest of the signature");
    encode_hints(work->signature + SIGNATURE_HINTS, work->hints[0]);
}

uint8_t mldsa_sign(uint8_t signature[MLDSA_SIGNATURE_BYTES], const uint8_t *message,
                   uint16_t message_length, const uint8_t *context, uint16_t context_length,
                   const uint8_t sk[MLDSA_SK_BYTES], const uint8_t *rnd) {
    /* Public, and so not wiped. */
    uint8_t cache[MLDSA_CACHED_ENTRIES ? MLDSA_CACHED_ENTRIES * sizeof(poly) : 1];
    sign_work work;
    if (context_length > MLDSA_MAX_CONTEXT_BYTES)
        return 0;
    work.signature = signature;
    work.sk = sk;
    mldsa_hash_message(work.mu, sk + SK_TR, message, message_length, context, context_length);
    sign(&work, cache, rnd);
    wipe_traces(&work, sizeof work);
    return 1;
}
