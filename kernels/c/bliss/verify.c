/* Verification. It sees no secret, and its time depends on the signature. */
#include <string.h>

#include "../common/keccak_shake.h"
#include "parts.h"

uint8_t bliss_verify(const uint8_t *signature, uint16_t signature_length, const uint8_t *message,
                     uint16_t message_length, const uint16_t public_key[BLISS_N]) {
    bliss_response response;
    uint16_t indices[BLISS_KAPPA];
    uint8_t challenge[BLISS_CHALLENGE_BYTES];

    if (signature_length < BLISS_CHALLENGE_BYTES ||
        !bliss_decode(&response, signature + BLISS_CHALLENGE_BYTES, signature_length - BLISS_CHALLENGE_BYTES) ||
        !bliss_is_short(&response))
        return 0;

    /* u and then its rounding take the place of z1. As zeta is odd, zeta q c is q c modulo 2q. */
    uint16_t *u = (uint16_t *)response.z1;
    uint8_t *packed = (uint8_t *)response.z1;
    bliss_commit(u, public_key, response.z1, 0);
    for (uint8_t i = 0; i < BLISS_KAPPA; i++) {
        uint16_t *marked = u + bliss_challenge_index(signature, i);
        *marked = *marked < RING_Q ? *marked + RING_Q : *marked - RING_Q;
    }
    bliss_drop_bits(packed, u, response.hints);

    shake_start();
    shake_absorb(message, message_length);
    bliss_generate_c(indices, packed);
    /* Comparing bytes also rejects a repeated index, another order, and a stray padding bit. */
    bliss_pack_challenge(challenge, indices);
    return memcmp(challenge, signature, sizeof challenge) == 0;
}
