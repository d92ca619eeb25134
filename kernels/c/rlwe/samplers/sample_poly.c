/* One polynomial of noise from a seed, for whichever draw_noise is linked. */
#include "sampler.h"

void sample_poly(poly *out, const uint8_t *seed) {
    generator_open(seed);
    draw_noise(out);
    generator_close();
}
