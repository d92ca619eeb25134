/* The parts of ML-KEM. Each one in assembly states its bounds where it is defined. */
#pragma once
#include "mlkem.h"

#define N 256
#define SEED_BYTES 32
#define ETA2 2
/* Most routines take a quarter of a polynomial, so that the matrix, the keys and the second
 * ciphertext of decapsulation pass through a small buffer. */
#define PART 64
#define PARTS (N / PART)
#define PART_BYTES(bits) (PART / 8 * (bits))
#define POLY_BYTES(bits) (N / 8 * (bits))
#define VECTOR_BYTES (MLKEM_K * POLY_BYTES(12))

#ifndef __ASSEMBLER__

/* Each coefficient is any 16-bit number of its class modulo q. */
typedef uint16_t poly[N];

typedef struct {
    poly vector[MLKEM_K];
    poly sum;
    union {
        /* The sampler may draw one too many. */
        uint16_t part[PART + 1];
        uint8_t part_bytes[PART_BYTES(12)];
    };
    uint8_t message[SEED_BYTES];
    /* The two halves of G's output: rho and sigma, or K and r. */
    uint8_t hash[SEED_BYTES], noise_seed[SEED_BYTES];
    /* Not zero once the re-encryption differs from the ciphertext. */
    uint8_t difference;
} mlkem_work;

typedef struct {
    const uint8_t *next;
    uint16_t *out;
} mlkem_sampler;

/* K-PKE, in pke.c. Key generation takes rho and sigma from `work`. Encryption takes the message and
 * r from there, and either writes `c` or, if that is null, compares its result with `expected`. */
void mlkem_pke_keygen(mlkem_work *work, uint8_t *ek, uint8_t *dk);
void mlkem_pke_encrypt(mlkem_work *work, uint8_t *c, const uint8_t *expected, const uint8_t *ek);
void mlkem_pke_decrypt(mlkem_work *work, const uint8_t *c, const uint8_t *dk);

void mlkem_ntt(poly f);
void mlkem_inverse_ntt(poly f);
void mlkem_to_montgomery(poly f);
void mlkem_reduce(poly f);
void mlkem_multiply_add(uint16_t *sum, const uint16_t *a, const uint16_t *b, uint8_t part);

void mlkem_sample_uniform(mlkem_sampler *sampler, const uint8_t *end, const uint16_t *full);
void mlkem_add_noise_2(uint16_t *part, const uint8_t *bytes);
void mlkem_add_noise_3(uint16_t *part, const uint8_t *bytes);

void mlkem_encode(uint8_t *bytes, const poly f);
void mlkem_decode(uint16_t *part, const uint8_t *bytes);
uint8_t mlkem_is_reduced(const uint8_t *bytes);
void mlkem_compress_u(uint8_t *bytes, const uint16_t *part);
void mlkem_compress_v(uint8_t *bytes, const uint16_t *part);
void mlkem_compress_message(uint8_t *bytes, const poly f);
void mlkem_decompress_u(poly f, const uint8_t *bytes);
void mlkem_subtract_v(poly f, const uint8_t *bytes);
void mlkem_add_message(poly f, const uint8_t *bytes);

uint8_t mlkem_compare(const uint8_t *a, const uint8_t *b, uint8_t length);
void mlkem_keep_if_equal(uint8_t *shared, const uint8_t *key, uint8_t difference);

#endif
