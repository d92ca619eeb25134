/* The CDT-low sampler of Liu et al. (2017), 4.2.4, which works from a buffer filled in advance:
 * a sign bit for every sample, then one byte for most samples and two for the rest. */
#pragma once
#include "../../../tables/sampler_sizes.h"
#include "../rlwe.h"

void random_blocks(uint8_t *out, const uint8_t *seed, uint8_t blocks);

/* Returns the first draw that it has not used. */
const uint8_t *cdt_low(poly *out, const uint8_t *signs, const uint8_t *draws);
