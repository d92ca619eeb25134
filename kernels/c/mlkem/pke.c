/* K-PKE (FIPS 203, section 5). C only moves secrets about; all work on them is in assembly. */
#include <string.h>

#include "../common/keccak_shake.h"
#include "../common/wipe.h"
#include "parts.h"

/* f += SamplePolyCBD(PRF(seed, counter)) */
static void add_noise(mlkem_work *work, poly f, uint8_t eta, uint8_t counter) {
    shake_start();
    shake_absorb(work->noise_seed, SEED_BYTES);
    shake_absorb(&counter, 1);
    shake_finish();
    for (uint16_t *part = f; part < f + N; part += PART) {
        shake_read(work->part_bytes, PART_BYTES(2 * eta));
        if (MLKEM_ETA1 == 3 && eta == 3)
            mlkem_add_noise_3(part, work->part_bytes);
        else
            mlkem_add_noise_2(part, work->part_bytes);
    }
}

static void sample_transformed_noise(mlkem_work *work, poly f, uint8_t counter) {
    wipe(f, sizeof(poly));
    add_noise(work, f, MLKEM_ETA1, counter);
    mlkem_ntt(f);
}

/* sum += SampleNTT(rho, first, second) f / 2^16. The time depends on rho, which is public. */
static void add_matrix_product(mlkem_work *work, const uint8_t *rho, uint8_t first, uint8_t second,
                               const poly f) {
    const uint8_t *end = keccak_scratch + SHAKE128_RATE;
    uint16_t *full = work->part + PART;
    mlkem_sampler sampler = {end, work->part};
    uint8_t indices[2] = {first, second};

    shake_start_at(SHAKE128_RATE);
    shake_absorb(rho, SEED_BYTES);
    shake_absorb(indices, sizeof indices);
    shake_finish();
    for (uint8_t part = 0; part < PARTS; part++) {
        while (sampler.out < full) {
            if (sampler.next == end) {
                shake_next_block();
                sampler.next = keccak_scratch;
            }
            mlkem_sample_uniform(&sampler, end, full);
        }
        mlkem_multiply_add(work->sum + PART * part, work->part, f + PART * part, part);
        work->part[0] = *full;
        sampler.out -= PART;
    }
}

/* sum = the inverse NTT of the inner product of an encoded vector and the one in `work`. */
static void multiply_vectors(mlkem_work *work, const uint8_t *encoded) {
    wipe(work->sum, sizeof(poly));
    for (uint8_t i = 0; i < MLKEM_K; i++) {
        for (uint8_t part = 0; part < PARTS; part++, encoded += PART_BYTES(12)) {
            mlkem_decode(work->part, encoded);
            mlkem_multiply_add(work->sum + PART * part, work->part, work->vector[i] + PART * part, part);
        }
    }
    mlkem_inverse_ntt(work->sum);
}

/* Algorithm 13. */
void mlkem_pke_keygen(mlkem_work *work, uint8_t *ek, uint8_t *dk) {
    for (uint8_t i = 0; i < MLKEM_K; i++) {
        sample_transformed_noise(work, work->vector[i], i);
        mlkem_encode(dk + POLY_BYTES(12) * i, work->vector[i]);
        mlkem_to_montgomery(work->vector[i]);
    }
    for (uint8_t i = 0; i < MLKEM_K; i++) {
        sample_transformed_noise(work, work->sum, MLKEM_K + i);
        mlkem_reduce(work->sum);
        for (uint8_t j = 0; j < MLKEM_K; j++)
            add_matrix_product(work, work->hash, j, i, work->vector[j]);
        mlkem_encode(ek + POLY_BYTES(12) * i, work->sum);
    }
    memcpy(ek + VECTOR_BYTES, work->hash, SEED_BYTES);
}

/* Compresses `sum` as polynomial `row` of the ciphertext, whose last one is v. */
static void put_row(mlkem_work *work, uint8_t *c, const uint8_t *expected, uint8_t row) {
    uint8_t length = row < MLKEM_K ? PART_BYTES(MLKEM_DU) : PART_BYTES(MLKEM_DV);
    uint16_t offset = POLY_BYTES(MLKEM_DU) * row;
    for (uint16_t *part = work->sum; part < work->sum + N; part += PART, offset += length) {
        uint8_t *bytes = c ? c + offset : work->part_bytes;
        if (row < MLKEM_K)
            mlkem_compress_u(bytes, part);
        else
            mlkem_compress_v(bytes, part);
        if (!c)
            work->difference |= mlkem_compare(bytes, expected + offset, length);
    }
}

/* Algorithm 14. */
void mlkem_pke_encrypt(mlkem_work *work, uint8_t *c, const uint8_t *expected, const uint8_t *ek) {
    work->difference = 0;
    for (uint8_t i = 0; i < MLKEM_K; i++)
        sample_transformed_noise(work, work->vector[i], i);
    for (uint8_t i = 0; i < MLKEM_K; i++) {
        wipe(work->sum, sizeof(poly));
        for (uint8_t j = 0; j < MLKEM_K; j++)
            add_matrix_product(work, ek + VECTOR_BYTES, i, j, work->vector[j]);
        mlkem_inverse_ntt(work->sum);
        add_noise(work, work->sum, ETA2, MLKEM_K + i);
        put_row(work, c, expected, i);
    }
    multiply_vectors(work, ek);
    add_noise(work, work->sum, ETA2, 2 * MLKEM_K);
    mlkem_add_message(work->sum, work->message);
    put_row(work, c, expected, MLKEM_K);
}

/* Algorithm 15, with w negated, which compresses to the same bits. */
void mlkem_pke_decrypt(mlkem_work *work, const uint8_t *c, const uint8_t *dk) {
    for (uint8_t i = 0; i < MLKEM_K; i++, c += POLY_BYTES(MLKEM_DU)) {
        mlkem_decompress_u(work->vector[i], c);
        mlkem_ntt(work->vector[i]);
    }
    multiply_vectors(work, dk);
    mlkem_subtract_v(work->sum, c);
    mlkem_compress_message(work->message, work->sum);
}
