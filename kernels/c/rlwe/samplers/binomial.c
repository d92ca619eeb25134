/* The centred binomial sampler of Liu et al. (2017), 4.2.3: the weight of 2k random bits, less k.
 * It needs no table and takes constant time, but eleven or twelve bytes for each sample. */
#include "../../../tables/sampler_sizes.h"
#include "sampler.h"

#define WHOLE_BYTES (2 * BINOMIAL_K / 8)
#define EXTRA_BITS (2 * BINOMIAL_K % 8)

static inline uint8_t weight(uint8_t bits) {
    bits -= bits >> 1 & 0x55;
    bits = (bits & 0x33) + (bits >> 2 & 0x33);
    return (uint8_t)(bits + (bits >> 4)) & 15;
}

void draw_noise(poly *out) {
    uint8_t block[16];
    random_reader reader = random_start(block);
    for (uint16_t i = 0; i < RING_N; i++) {
        uint8_t ones = 0;
        for (uint8_t k = 0; k < WHOLE_BYTES; k++)
            ones += weight(random_byte(&reader));
        if (EXTRA_BITS)
            ones += weight(random_byte(&reader) % (1 << EXTRA_BITS));
        /* The empty statement keeps the compiler from turning the mask into a branch. */
        uint16_t centred = ones - BINOMIAL_K;
        uint8_t negative = centred >> 8;
        __asm__("" : "+r"(negative));
        out->coefficients[i] = centred + ((negative << 8 | negative) & RING_Q);
    }
}
