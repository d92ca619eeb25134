/* The operations that Table I of de Clercq et al. (2015) times. Coefficients are in [0, q), and
 * each variant has its own order for the values of a transform. Every polynomial must lie at a
 * multiple of four bytes. */
#pragma once
#include "../rlwe/rlwe.h"

#define WORD_ALIGNED __attribute__((aligned(4)))

void ntt_forward(poly *a);
void ntt_forward_three(poly a[3]);
void ntt_inverse(poly *a);

/* a = a b in the ring. b is left transformed. */
void ntt_multiply(poly *a, poly *b);

/* One polynomial of noise, as the variant's NTT takes it. */
void sample_poly(poly *out, const uint8_t *seed);
