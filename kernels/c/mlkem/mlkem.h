/* ML-KEM (FIPS 203) for 8-bit AVRs. Define MLKEM_SET as 512, 768 or 1024 for every source file.
 *
 * This code has had no outside audit, and has no defence against power analysis or faults.
 * The functions share one Keccak state, so only one may run at a time. Each works on the stack and
 * wipes what it used. No output may overlap another argument. The caller checks the length of
 * whatever it receives, and supplies the random bytes from an approved generator.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#pragma once

#if MLKEM_SET == 512
#define MLKEM_K 2
#define MLKEM_ETA1 3
#define MLKEM_DU 10
#define MLKEM_DV 4
#elif MLKEM_SET == 768
#define MLKEM_K 3
#define MLKEM_ETA1 2
#define MLKEM_DU 10
#define MLKEM_DV 4
#elif MLKEM_SET == 1024
#define MLKEM_K 4
#define MLKEM_ETA1 2
#define MLKEM_DU 11
#define MLKEM_DV 5
#else
#error "Define MLKEM_SET as 512, 768 or 1024"
#endif

#define MLKEM_EK_BYTES (384 * MLKEM_K + 32)
#define MLKEM_DK_BYTES (768 * MLKEM_K + 96)
#define MLKEM_CIPHERTEXT_BYTES (32 * (MLKEM_DU * MLKEM_K + MLKEM_DV))
#define MLKEM_SHARED_BYTES 32
#define MLKEM_KEYGEN_RANDOM_BYTES 64
#define MLKEM_ENCAPS_RANDOM_BYTES 32

#ifndef __ASSEMBLER__
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the encapsulation key, which is public, and the decapsulation key. `coins` is d, then z. */
void mlkem_keygen(uint8_t ek[MLKEM_EK_BYTES], uint8_t dk[MLKEM_DK_BYTES],
                  const uint8_t coins[MLKEM_KEYGEN_RANDOM_BYTES]);

/* Makes a shared secret and its ciphertext from fresh random bytes `m`, and returns 1.
 * If `ek` fails the modulus check of 7.2, it returns 0 and writes nothing. */
__attribute__((warn_unused_result))
uint8_t mlkem_encaps(uint8_t c[MLKEM_CIPHERTEXT_BYTES], uint8_t shared[MLKEM_SHARED_BYTES],
                     const uint8_t ek[MLKEM_EK_BYTES], const uint8_t m[MLKEM_ENCAPS_RANDOM_BYTES]);

/* Recovers the shared secret. A forged ciphertext gives an unrelated one, in the same time. */
void mlkem_decaps(uint8_t shared[MLKEM_SHARED_BYTES], const uint8_t c[MLKEM_CIPHERTEXT_BYTES],
                  const uint8_t dk[MLKEM_DK_BYTES]);

/* The hash check of 7.3, due once for a key that was made elsewhere. Returns 1 if it passes, else 0. */
__attribute__((warn_unused_result))
uint8_t mlkem_check_dk(const uint8_t dk[MLKEM_DK_BYTES]);

#ifdef __cplusplus
}
#endif
#endif
