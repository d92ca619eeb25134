/* The NTT of de Clercq et al. (2015), algorithm 4, which keeps the two operands of a butterfly
 * side by side so that a 32-bit core can move both at once.
 *
 * Its output is interleaved: entries 2k and 2k + 1 are values k and k + n/2 of the transform in
 * natural order. The paper prints no inverse; this one runs the layers backwards. */
#include "papers.h"

#define LAYERS (RING_N == 256 ? 8 : 9)

/* Layer k has 2^k twiddles: the odd powers of roots[k + 1]. The last has nothing to pair. */
static inline __attribute__((always_inline)) void
layer(poly *a, uint8_t k, const __flash uint16_t *roots, butterfly_run *paired, butterfly_run *single) {
    uint16_t root = roots[k], twiddle = roots[k + 1], span = 2u << k;
    uint8_t count = RING_N / 4 >> k;
    for (uint16_t j = 0; j < span; j += 2) {
        if (k < LAYERS - 1)
            paired(&a->coefficients[j], 2 * span, twiddle, count, 4 * span);
        else
            single(&a->coefficients[j], 2, twiddle, 1, 0);
        twiddle = multiply_over_radix(twiddle, root);
    }
}

void ntt_forward(poly *a) {
    bit_reverse(a);
    for (uint8_t k = 0; k < LAYERS; k++)
        layer(a, k, layer_roots, paired_cooley_tukey_run, cooley_tukey_run);
}

void ntt_inverse(poly *a) {
    for (uint8_t k = LAYERS; k--;)
        layer(a, k, inverse_layer_roots, paired_gentleman_sande_run, gentleman_sande_run);
    bit_reverse(a);
    multiply_by_constant(a, a, factor_n_inverse);
}
