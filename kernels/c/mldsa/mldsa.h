/* ML-DSA (FIPS 204) for 8-bit AVRs. Define MLDSA_SET as 44 or 65 for every source file.
 *
 * This code has had no outside audit, and has no defence against power analysis or faults.
 * The functions share one Keccak state, so only one may run at a time. Each works on the stack, and
 * those that see a secret wipe what they used. No output may overlap another argument. The caller
 * checks the length of a public key, and supplies the random bytes from an approved generator.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#pragma once

#if MLDSA_SET == 44
#define MLDSA_PK_BYTES 1312
#define MLDSA_SK_BYTES 2560
#define MLDSA_SIGNATURE_BYTES 2420
#elif MLDSA_SET == 65
#define MLDSA_PK_BYTES 1952
#define MLDSA_SK_BYTES 4032
#define MLDSA_SIGNATURE_BYTES 3309
#else
#error "Define MLDSA_SET as 44 or 65"
#endif

#define MLDSA_RANDOM_BYTES 32
#define MLDSA_MAX_CONTEXT_BYTES 255

/* The entries of the matrix that signing keeps from one attempt to the next. Each takes 768 bytes
 * of stack, and saves five permutations in each further attempt. */
#ifndef MLDSA_CACHED_ENTRIES
#define MLDSA_CACHED_ENTRIES 0
#endif

#ifndef __ASSEMBLER__
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the public and the secret key from random bytes `xi`. */
void mldsa_keygen(uint8_t pk[MLDSA_PK_BYTES], uint8_t sk[MLDSA_SK_BYTES],
                  const uint8_t xi[MLDSA_RANDOM_BYTES]);

/* Signs and returns 1. If the context is too long, it returns 0 and writes nothing.
 * `rnd` is MLDSA_RANDOM_BYTES fresh random bytes, or null for the deterministic variant.
 * `sk` must come from key generation. `signature` holds secrets until the function returns. */
__attribute__((warn_unused_result))
uint8_t mldsa_sign(uint8_t signature[MLDSA_SIGNATURE_BYTES], const uint8_t *message,
                   uint16_t message_length, const uint8_t *context, uint16_t context_length,
                   const uint8_t sk[MLDSA_SK_BYTES], const uint8_t *rnd);

/* Returns 1 to accept, else 0. Any bytes of any length may stand for the signature. */
__attribute__((warn_unused_result))
uint8_t mldsa_verify(const uint8_t *signature, uint16_t signature_length, const uint8_t *message,
                     uint16_t message_length, const uint8_t *context, uint16_t context_length,
                     const uint8_t pk[MLDSA_PK_BYTES]);

#ifdef __cplusplus
}
#endif
#endif
