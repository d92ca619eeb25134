/* The parts of ML-DSA. Each one in assembly states its bounds where it is defined. */
#pragma once
#include "mldsa.h"

/* FIPS 204, Table 1. HIGH_VALUES is (q - 1) / 2 gamma2, and gamma1 is 2^(Z_BITS - 1). */
#if MLDSA_SET == 44
#define K 4
#define L 4
#define ETA 2
#define ETA_BITS 3
#define TAU 39
#define OMEGA 80
#define Z_BITS 18
#define HIGH_VALUES 44
#define HIGH_BITS 6
#define COMMITMENT_BYTES 32
#else
#define K 6
#define L 5
#define ETA 4
#define ETA_BITS 4
#define TAU 49
#define OMEGA 55
#define Z_BITS 20
#define HIGH_VALUES 16
#define HIGH_BITS 4
#define COMMITMENT_BYTES 48
#endif

#define N 256
#define T0_BITS 13
#define T1_BITS 10
#define SEED_BYTES 32
#define HASH_BYTES 64
#define COEFFICIENT_BYTES 3
#define POLY_BYTES(bits) (N / 8 * (bits))
/* Products with the challenge come PART coefficients at a time. */
#define PART 32
#define PARTS (N / PART)
/* A table of rotations has 2 N entries, and then its first bytes again. */
#define TABLE_OVERLAP_BYTES 16

#ifndef __ASSEMBLER__

/* Where the fields of the keys and of a signature start. */
#define PK_T1 SEED_BYTES
#define SK_KEY SEED_BYTES
#define SK_TR (SK_KEY + SEED_BYTES)
#define SK_S1 (SK_TR + HASH_BYTES)
#define SK_S2 (SK_S1 + L * POLY_BYTES(ETA_BITS))
#define SK_T0 (SK_S2 + K * POLY_BYTES(ETA_BITS))
#define SIGNATURE_Z COMMITMENT_BYTES
#define SIGNATURE_HINTS (SIGNATURE_Z + L * POLY_BYTES(Z_BITS))
_Static_assert(PK_T1 + K * POLY_BYTES(T1_BITS) == MLDSA_PK_BYTES, "the public key's size");
_Static_assert(SK_T0 + K * POLY_BYTES(T0_BITS) == MLDSA_SK_BYTES, "the secret key's size");
_Static_assert(SIGNATURE_HINTS + OMEGA + K == MLDSA_SIGNATURE_BYTES, "the signature's size");

/* Little-endian coefficients, in [0, q) unless a routine says otherwise. */
typedef uint8_t poly[N * COEFFICIENT_BYTES];
typedef uint8_t rotation_table[2 * N * sizeof(uint16_t) + TABLE_OVERLAP_BYTES];

/* One of the TAU coefficients of the challenge that are not zero. */
typedef struct {
    uint8_t position, is_negative;
} mldsa_term;

/* In common.c. */
void mldsa_hash_public_key(uint8_t tr[HASH_BYTES], const uint8_t *pk);
void mldsa_hash_message(uint8_t mu[HASH_BYTES], const uint8_t tr[HASH_BYTES], const uint8_t *message,
                        uint16_t message_length, const uint8_t *context, uint8_t context_length);
void mldsa_start_expansion(const uint8_t seed[HASH_BYTES], uint16_t counter);
void mldsa_expand_entry(poly entry, const uint8_t *rho, uint8_t row, uint8_t column);
void mldsa_add_matrix_product(poly sum, const uint8_t *rho, uint8_t row, uint8_t column, const poly f);
void mldsa_sample_challenge(mldsa_term c[TAU], const uint8_t commitment[COMMITMENT_BYTES]);

void mldsa_ntt(poly f);
void mldsa_inverse_ntt(poly f);
uint8_t *mldsa_multiply_add(uint8_t *sum, const uint8_t *end, const uint8_t *f, const uint8_t *candidates,
                            uint16_t count);
void mldsa_add(uint8_t *f, const uint8_t *g, uint16_t count);

uint8_t *mldsa_sample_small(uint8_t *values, const uint8_t *end, const uint8_t *bytes, uint8_t length);
void mldsa_sample_signs(mldsa_term c[TAU], const uint8_t *bytes);
uint8_t mldsa_sample_positions(mldsa_term c[TAU], uint8_t placed, const uint8_t *bytes, uint8_t length);

void mldsa_encode_small(uint8_t *bytes, const uint8_t *values);
void mldsa_encode_t0(uint8_t *bytes, const poly t);
void mldsa_encode_t1(uint8_t *bytes, const poly t);
void mldsa_encode_z(uint8_t *bytes, const poly z);
void mldsa_decode_small(poly s, const uint8_t *bytes);
void mldsa_decode_z(poly z, const uint8_t *bytes);

void mldsa_tabulate_small(rotation_table table, const uint8_t *bytes);
void mldsa_tabulate_t0(rotation_table table, const uint8_t *bytes);
void mldsa_tabulate_t1(rotation_table table, const uint8_t *bytes);
/* Add this to `first`, and the product is added in place of subtracted. */
#define NEGATED N
void mldsa_subtract_small(uint8_t *f, const rotation_table table, const mldsa_term c[TAU], uint16_t first,
                          uint8_t parts);
void mldsa_subtract_t0(uint8_t *f, const rotation_table table, const mldsa_term c[TAU], uint16_t first,
                       uint8_t parts);
void mldsa_subtract_t1(uint8_t *f, const rotation_table table, const mldsa_term c[TAU], uint16_t first,
                       uint8_t parts);

void mldsa_encode_high_bits(uint8_t *bytes, const poly w);
uint8_t mldsa_low_bits_are_large(const poly r);
uint8_t mldsa_z_is_large(const poly z);
uint8_t mldsa_t0_product_is_large(const uint8_t *part);
void mldsa_make_hints(uint8_t bits[PART / 8], const uint8_t *part, const uint8_t *other_part);
uint8_t mldsa_hints_are_too_many(const uint8_t *bits);
void mldsa_use_hint(uint8_t *coefficient);

#endif
