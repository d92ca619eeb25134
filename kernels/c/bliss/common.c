/* What signing and verification share. */
#include <string.h>

#include "../common/keccak_shake.h"
#include "parts.h"

void bliss_generate_c(uint16_t indices[BLISS_KAPPA], const uint8_t packed[BLISS_PACKED_BYTES]) {
    shake_absorb(packed, BLISS_PACKED_BYTES);
    shake_finish();
    uint8_t count = 0;
    while (count < BLISS_KAPPA) {
        uint16_t candidates[4];
        shake_squeeze((uint8_t *)candidates);
        for (uint8_t i = 0; i < 4 && count < BLISS_KAPPA; i++) {
            indices[count] = candidates[i];
            count += !bliss_is_repeat(indices, count);
        }
    }
}

/* The low bytes of the indices come first, then their ninth bits. */
void bliss_pack_challenge(uint8_t bytes[BLISS_CHALLENGE_BYTES], const uint16_t indices[BLISS_KAPPA]) {
    memset(bytes + BLISS_KAPPA, 0, BLISS_CHALLENGE_BYTES - BLISS_KAPPA);
    for (uint8_t i = 0; i < BLISS_KAPPA; i++) {
        bytes[i] = indices[i];
        bytes[BLISS_KAPPA + i / 8] |= (uint8_t)(indices[i] >> 8) << i % 8;
    }
}

uint16_t bliss_challenge_index(const uint8_t bytes[BLISS_CHALLENGE_BYTES], uint8_t number) {
    return bytes[number] | (bytes[BLISS_KAPPA + number / 8] >> number % 8 & 1) << 8;
}

uint8_t bliss_is_short(const bliss_response *response) {
    const uint32_t bound = (uint32_t)BLISS_EUCLIDEAN_NORM * BLISS_EUCLIDEAN_NORM;
    const uint8_t scale = 2 * BLISS_DROPPED_BITS;
    /* The two sums are never added: within the maximum norm, their total can still pass 2^32. */
    uint32_t hints = bliss_hint_square_sum(response->hints);
    return hints <= bound >> scale && bliss_square_sum(response->z1) <= bound - (hints << scale);
}
