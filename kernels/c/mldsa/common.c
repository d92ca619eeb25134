/* The hashes and samplers that more than one operation of ML-DSA needs. */
#include "../common/keccak_shake.h"
#include "parts.h"

#define CANDIDATES (SHAKE128_RATE / COEFFICIENT_BYTES)
#define SIGN_BYTES 8

void mldsa_hash_public_key(uint8_t tr[HASH_BYTES], const uint8_t *pk) {
    shake_start();
    shake_absorb(pk, MLDSA_PK_BYTES);
    shake_finish();
    shake_read(tr, HASH_BYTES);
}

/* With the prefix that Algorithms 2 and 3 put before the message. `mu` may be `tr`. */
void mldsa_hash_message(uint8_t mu[HASH_BYTES], const uint8_t tr[HASH_BYTES], const uint8_t *message,
                        uint16_t message_length, const uint8_t *context, uint8_t context_length) {
    uint8_t prefix[2] = {0, context_length};
    shake_start();
    shake_absorb(tr, HASH_BYTES);
    shake_absorb(prefix, sizeof prefix);
    shake_absorb(context, context_length);
    shake_absorb(message, message_length);
    shake_finish();
    shake_read(mu, HASH_BYTES);
}

/* Opens the stream of one polynomial of ExpandS or ExpandMask. */
void mldsa_start_expansion(const uint8_t seed[HASH_BYTES], uint16_t counter) {
    uint8_t suffix[2] = {counter, counter >> 8};
    shake_start();
    shake_absorb(seed, HASH_BYTES);
    shake_absorb(suffix, sizeof suffix);
    shake_finish();
}

static void start_entry(const uint8_t *rho, uint8_t row, uint8_t column) {
    uint8_t indices[2] = {column, row};
    shake_start_at(SHAKE128_RATE);
    shake_absorb(rho, SEED_BYTES);
    shake_absorb(indices, sizeof indices);
    shake_finish();
}

/* One entry of ExpandA. The time depends on rho, which is public. */
void mldsa_expand_entry(poly entry, const uint8_t *rho, uint8_t row, uint8_t column) {
    const uint8_t *end = entry + sizeof(poly);
    start_entry(rho, row, column);
    while (entry < end) {
        shake_next_block();
        for (const uint8_t *next = keccak_scratch; next < keccak_scratch + SHAKE128_RATE && entry < end;) {
            uint8_t low = *next++, middle = *next++, high = *next++ & 0x7F;
            /* q is 0x7FE001. */
            if (high < 0x7F || middle < 0xE0 || (middle == 0xE0 && low == 0)) {
                *entry++ = low;
                *entry++ = middle;
                *entry++ = high;
            }
        }
    }
}

/* sum += that entry times f / 2^24, without storing the entry. */
void mldsa_add_matrix_product(poly sum, const uint8_t *rho, uint8_t row, uint8_t column, const poly f) {
    start_entry(rho, row, column);
    for (uint8_t *next = sum, *end = sum + sizeof(poly); next < end;) {
        shake_next_block();
        next = mldsa_multiply_add(next, end, f + (next - sum), keccak_scratch, CANDIDATES);
    }
}

/* Algorithm 29. */
void mldsa_sample_challenge(mldsa_term c[TAU], const uint8_t commitment[COMMITMENT_BYTES]) {
    shake_start();
    shake_absorb(commitment, COMMITMENT_BYTES);
    shake_finish();
    shake_next_block();
    mldsa_sample_signs(c, keccak_scratch);
    uint8_t placed = mldsa_sample_positions(c, 0, keccak_scratch + SIGN_BYTES, SHAKE256_RATE - SIGN_BYTES);
    while (placed < TAU) {
        shake_next_block();
        placed = mldsa_sample_positions(c, placed, keccak_scratch, SHAKE256_RATE);
    }
}
