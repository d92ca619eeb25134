/* BLISS signatures (Ducas, Durmus, Lepoint and Lyubashevsky 2013). BLISS_SET picks set 1 to 4.
 * With set 1, BLISS_GREEDY = 1 picks the signer of BLISS-B (Ducas 2014).
 * A research benchmark, not for protecting real data. docs/kernels/bliss.md gives the formats. */
#pragma once
#include <stdint.h>

#include "../../tables/bliss_parameters.h"

#ifndef BLISS_GREEDY
#define BLISS_GREEDY 0
#endif

#define BLISS_N 512
#define BLISS_SEED_BYTES 16
/* A key of BLISS-B goes on with its first 16 bytes again, and then half a row of S^t S. */
#define BLISS_GRAM_OFFSET (2 * BLISS_N + 16)
#define BLISS_SECRET_KEY_BYTES (BLISS_GREEDY ? BLISS_GRAM_OFFSET + BLISS_N : 2 * BLISS_N)
#define BLISS_CHALLENGE_BYTES ((9 * BLISS_KAPPA + 7) / 8)
#define BLISS_SIGNATURE_BYTES (BLISS_CHALLENGE_BYTES + 2 * BLISS_N)

/* Not constant time. */
void bliss_keygen(uint16_t public_key[BLISS_N], uint8_t secret_key[BLISS_SECRET_KEY_BYTES],
                  const uint8_t seed[BLISS_SEED_BYTES]);

/* Returns the signature's length. It works in the whole of `signature`, which must overlap nothing.
 * Two messages signed from one seed give the key away, so it replaces the seed with the next. */
uint16_t bliss_sign(uint8_t signature[BLISS_SIGNATURE_BYTES], const uint8_t *message,
                    uint16_t message_length, const uint16_t public_key[BLISS_N],
                    const uint8_t secret_key[BLISS_SECRET_KEY_BYTES], uint8_t seed[BLISS_SEED_BYTES]);

/* Returns 1 to accept, else 0. Any bytes of any length may stand for the signature. */
uint8_t bliss_verify(const uint8_t *signature, uint16_t signature_length, const uint8_t *message,
                     uint16_t message_length, const uint16_t public_key[BLISS_N]);
