/* Ring-LWE encryption of RING_N bits. A research benchmark: it resists only passive attacks,
 * and about one message in a hundred (Ia) or forty (IIa) decrypts with a wrong bit. */
#pragma once
#include <stdint.h>

#include "../../tables/parameters.h"

typedef struct {
    uint16_t coefficients[RING_N];
} poly;

/* c1 is in the NTT domain, like the keys, and c2 is not. */
typedef struct {
    poly c1, c2;
} rlwe_ciphertext;

/* The seed keys the random stream, and must be secret and new at every reset. */
void rlwe_keygen(poly *public_key, poly *secret_key, const uint8_t *seed);
void rlwe_encrypt(rlwe_ciphertext *ciphertext, const uint8_t *message, const poly *public_key,
                  const uint8_t *seed);
void rlwe_decrypt(uint8_t *message, const rlwe_ciphertext *ciphertext, const poly *secret_key);
