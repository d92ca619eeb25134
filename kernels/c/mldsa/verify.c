/* Verification (FIPS 204, Algorithms 3 and 8). It sees no secret, and its time depends on its inputs. */
#include <string.h>

#include "../common/keccak_shake.h"
#include "../common/wipe.h"
#include "parts.h"

typedef struct {
    mldsa_term c[TAU];
    /* The hash of the commitment so far, while Keccak draws the next row of the matrix. */
    shake_snapshot hash;
    union {
        uint8_t mu[HASH_BYTES];
        rotation_table table;
        uint8_t high_bits[POLY_BYTES(HIGH_BITS)];
        uint8_t commitment[COMMITMENT_BYTES];
    };
    poly w, z[L];
} verify_work;

/* The checks of Algorithm 21, which leave each set of hints one encoding. */
static uint8_t hints_are_well_formed(const uint8_t hints[OMEGA + K]) {
    uint8_t i = 0;
    for (uint8_t row = 0; row < K; row++) {
        uint8_t first = i, end = hints[OMEGA + row];
        if (end < first || end > OMEGA)
            return 0;
        for (; i < end; i++)
            if (i > first && hints[i - 1] >= hints[i])
                return 0;
    }
    for (; i < OMEGA; i++)
        if (hints[i])
            return 0;
    return 1;
}

/* Absorbs one row of UseHint(h, A z - c t1 2^d). */
static void absorb_row(verify_work *work, const uint8_t *pk, const uint8_t *hints, uint8_t row) {
    shake_save(&work->hash);
    wipe(work->w, sizeof(poly));
    for (uint8_t column = 0; column < L; column++)
        mldsa_add_matrix_product(work->w, pk, row, column, work->z[column]);
    mldsa_inverse_ntt(work->w);
    mldsa_tabulate_t1(work->table, pk + PK_T1 + POLY_BYTES(T1_BITS) * row);
    mldsa_subtract_t1(work->w, work->table, work->c, 0, PARTS);
    for (uint8_t i = row ? hints[OMEGA + row - 1] : 0; i < hints[OMEGA + row]; i++)
        mldsa_use_hint(work->w + COEFFICIENT_BYTES * hints[i]);
    mldsa_encode_high_bits(work->high_bits, work->w);
    shake_start();
    shake_restore(&work->hash);
    shake_absorb(work->high_bits, sizeof work->high_bits);
}

uint8_t mldsa_verify(const uint8_t *signature, uint16_t signature_length, const uint8_t *message,
                     uint16_t message_length, const uint8_t *context, uint16_t context_length,
                     const uint8_t pk[MLDSA_PK_BYTES]) {
    verify_work work;
    if (signature_length != MLDSA_SIGNATURE_BYTES || context_length > MLDSA_MAX_CONTEXT_BYTES ||
        !hints_are_well_formed(signature + SIGNATURE_HINTS))
        return 0;
    for (uint8_t column = 0; column < L; column++) {
        mldsa_decode_z(work.z[column], signature + SIGNATURE_Z + POLY_BYTES(Z_BITS) * column);
        if (mldsa_z_is_large(work.z[column]))
            return 0;
        mldsa_ntt(work.z[column]);
    }
    mldsa_sample_challenge(work.c, signature);
    mldsa_hash_public_key(work.mu, pk);
    mldsa_hash_message(work.mu, work.mu, message, message_length, context, context_length);

    shake_start();
    shake_absorb(work.mu, HASH_BYTES);
    for (uint8_t row = 0; row < K; row++)
        absorb_row(&work, pk, signature + SIGNATURE_HINTS, row);
    shake_finish();
    shake_read(work.commitment, COMMITMENT_BYTES);
    return memcmp(work.commitment, signature, COMMITMENT_BYTES) == 0;
}
