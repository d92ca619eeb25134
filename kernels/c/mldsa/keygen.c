/* Key generation (FIPS 204, Algorithm 6). C only moves secrets about; all work on them is in assembly. */
#include <string.h>

#include "../common/keccak_shake.h"
#include "../common/wipe.h"
#include "avrct.h"
#include "parts.h"

typedef struct {
    poly s1[L], t, s2;
    uint8_t seed[HASH_BYTES];
} keygen_work;

/* Draws polynomial `number` of s1 and s2, into `s` and into the key. */
static void expand_small(poly s, uint8_t *sk, const uint8_t seed[HASH_BYTES], uint8_t number) {
    uint8_t *encoded = sk + SK_S1 + POLY_BYTES(ETA_BITS) * number;
    mldsa_start_expansion(seed, number);
    for (uint8_t *next = s; next < s + N;) {
        shake_next_block();
        next = mldsa_sample_small(next, s + N, keccak_scratch, SHAKE256_RATE);
    }
    mldsa_encode_small(encoded, s);
    mldsa_decode_small(s, encoded);
}

WIPED_AFTERWARDS static void keygen(keygen_work *work, uint8_t *pk, uint8_t *sk, const uint8_t *xi) {
    uint8_t dimensions[2] = {K, L};
    shake_start();
    shake_absorb(xi, MLDSA_RANDOM_BYTES);
    shake_absorb(dimensions, sizeof dimensions);
    shake_finish();
    shake_read(pk, SEED_BYTES);
    AVRCT_DECLASSIFY_BYTES(pk, SEED_BYTES, "rho is part of the public key");
    shake_read(work->seed, HASH_BYTES);
    shake_read(sk + SK_KEY, SEED_BYTES);
    memcpy(sk, pk, SEED_BYTES);

    for (uint8_t column = 0; column < L; column++) {
        expand_small(work->s1[column], sk, work->seed, column);
        mldsa_ntt(work->s1[column]);
    }
    for (uint8_t row = 0; row < K; row++) {
        wipe(work->t, sizeof(poly));
        for (uint8_t column = 0; column < L; column++)
            mldsa_add_matrix_product(work->t, pk, row, column, work->s1[column]);
        mldsa_inverse_ntt(work->t);
        expand_small(work->s2, sk, work->seed, L + row);
        mldsa_add(work->t, work->s2, N);
        mldsa_encode_t1(pk + PK_T1 + POLY_BYTES(T1_BITS) * row, work->t);
        mldsa_encode_t0(sk + SK_T0 + POLY_BYTES(T0_BITS) * row, work->t);
    }
    AVRCT_DECLASSIFY_BYTES(pk + PK_T1, MLDSA_PK_BYTES - PK_T1, "t1 is the rest of the public key");
    mldsa_hash_public_key(sk + SK_TR, pk);
}

void mldsa_keygen(uint8_t pk[MLDSA_PK_BYTES], uint8_t sk[MLDSA_SK_BYTES],
                  const uint8_t xi[MLDSA_RANDOM_BYTES]) {
    keygen_work work;
    keygen(&work, pk, sk, xi);
    wipe_traces(&work, sizeof work);
}
