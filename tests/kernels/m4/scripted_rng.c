/* The paper's sampler on words from memory, which reach walks that no generator would. */
#include <stdint.h>

#define HARDWARE_RNG_H
static const uint32_t *next_word;
static void rng_start(void) {}
static uint32_t rng_word(void) { return *next_word++; }

#include "../../../kernels/c/m4/paper_sampler.c"

void sample_scripted(poly *out, const uint32_t *words) {
    next_word = words;
    sample_poly(out, 0);
}
