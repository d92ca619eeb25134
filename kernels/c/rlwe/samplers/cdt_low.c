/* One polynomial of noise from the CDT-low sampler. */
#include "cdt_low.h"

static uint8_t buffer[16 * CDT_LOW_BLOCKS_1];

void sample_poly(poly *out, const uint8_t *seed) {
    random_blocks(buffer, seed, CDT_LOW_BLOCKS_1);
    cdt_low(out, buffer, buffer + RING_N / 8);
}
