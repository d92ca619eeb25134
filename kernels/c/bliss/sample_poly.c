/* One polynomial from a seed, to measure a sampler together with its generator. */
#include "parts.h"

void bliss_sample_poly(int16_t poly[BLISS_N], const uint8_t seed[BLISS_SEED_BYTES]) {
    generator_restart(seed);
    bliss_sample(poly);
    generator_close();
}
