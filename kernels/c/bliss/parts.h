/* The parts of BLISS. Each one in assembly states its bounds where it is defined. */
#pragma once
#include "../../tables/parameters.h"
#include "../common/random.h"
#include "bliss.h"

#define BLISS_PACKED_BYTES (BLISS_N / 8 * BLISS_P_BITS)

typedef struct {
    int16_t z1[BLISS_N];
    /* The papers' z2-dagger. */
    int8_t hints[BLISS_N];
} bliss_response;

typedef struct {
    uint32_t norm;
    int32_t dot;
} bliss_totals;

void generator_restart(const uint8_t seed[BLISS_SEED_BYTES]);
void generator_restart_for_signing(const uint8_t seed[BLISS_SEED_BYTES]);
void bliss_sample(int16_t *poly);
void bliss_commit(void *u, const uint16_t *public_key, const int16_t *y1, const int16_t *y2);
void bliss_drop_bits(uint8_t *packed, const void *u, const int8_t *hints);
uint8_t bliss_is_repeat(uint16_t *indices, uint8_t count);
void bliss_choose_signs(uint16_t *shifts, const uint16_t *indices, const uint8_t *gram);
void bliss_sparse_multiply(int8_t *v, const uint8_t *secret_key, const uint16_t *indices, uint8_t negate);
void bliss_products(bliss_totals *totals, const int16_t *y, const int8_t *v);
uint8_t bliss_accept(uint32_t norm, int32_t dot, uint8_t *random);
void bliss_respond(int16_t *y, const int8_t *v, const void *u);
uint32_t bliss_square_sum(const int16_t *z1);
uint16_t bliss_hint_square_sum(const int8_t *hints);

/* From asm/bliss/fixed_length.S or huffman.S. Encoding writes 2 BLISS_N bytes, and returns how many
 * of them count, or 0 if the response has no encoding. */
uint16_t bliss_encode(uint8_t *bytes, const bliss_response *response);
uint8_t bliss_decode(bliss_response *response, const uint8_t *bytes, uint16_t length);

/* Absorbs the rounded commitment after the message, and draws the challenge from the hash. */
void bliss_generate_c(uint16_t indices[BLISS_KAPPA], const uint8_t packed[BLISS_PACKED_BYTES]);
void bliss_pack_challenge(uint8_t bytes[BLISS_CHALLENGE_BYTES], const uint16_t indices[BLISS_KAPPA]);
/* Index `number` of a packed challenge, which is below BLISS_N whatever the bytes. */
uint16_t bliss_challenge_index(const uint8_t bytes[BLISS_CHALLENGE_BYTES], uint8_t number);
/* Both norm checks. */
uint8_t bliss_is_short(const bliss_response *response);
