/* bliss_sample(poly) by the Bernoulli method of Ducas et al. (2013), from the open generator.
 * Its sigma is BERNOULLI_MULTIPLE times that of the binary Gaussian. NOT constant time. */
#include "../../tables/bliss_bernoulli.h"
#include "parts.h"

/* x with probability proportional to 2^(-x^2), up to BERNOULLI_MAX_X. Going from x - 1 to x takes
 * a one and 2 (x - 1) zeros; a zero in place of that one stops, and any other bit starts over. */
static uint8_t binary_gaussian(random_reader *reader) {
    uint8_t x = 0;
    while (random_bit(reader)) {
        uint8_t zeros = 2 * x;
        while (zeros && !random_bit(reader))
            zeros--;
        x = zeros || x == BERNOULLI_MAX_X ? 0 : x + 1;
    }
    return x;
}

static uint8_t is_below(random_reader *reader, const __flash uint8_t *fraction) {
    for (uint8_t i = 0; i < sizeof bernoulli_fractions[0]; i++) {
        uint8_t byte = random_byte(reader);
        if (byte != fraction[i])
            return byte < fraction[i];
    }
    return 0;
}

/* 1 with probability exp(-x / 2 sigma^2). High bits go first, as they are the likeliest to fail. */
static uint8_t bernoulli_exp(random_reader *reader, uint32_t x) {
    x <<= 32 - BERNOULLI_BITS;
    for (uint8_t bit = BERNOULLI_BITS - 1; x; bit--, x <<= 1)
        if (x >> 31 && !is_below(reader, bernoulli_fractions[bit]))
            return 0;
    return 1;
}

void bliss_sample(int16_t *poly) {
    uint8_t block[16];
    random_reader reader = random_start(block);
    for (int16_t *end = poly + BLISS_N; poly != end;) {
        uint16_t base = BERNOULLI_MULTIPLE * binary_gaussian(&reader);
        uint8_t offset;
        do
            offset = random_byte(&reader);
        while (offset >= BERNOULLI_MULTIPLE);
        if (!bernoulli_exp(&reader, (uint32_t)offset * (offset + 2 * base)))
            continue;
        int16_t size = base + offset;
        /* Dropping -0 leaves zero its proper weight. */
        if (!random_bit(&reader))
            *poly++ = size;
        else if (size)
            *poly++ = -size;
    }
}
