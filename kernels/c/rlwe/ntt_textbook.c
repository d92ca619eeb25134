/* The textbook NTT, as in Seo et al. (2020), algorithm 1: a bit reversal, then a cyclic
 * transform that computes its twiddles as it goes. Separate passes bring in the powers of psi.
 * Both sides are in natural order. */
#include "papers.h"

static void cyclic_transform(poly *a, const __flash uint16_t *roots) {
    bit_reverse(a);
    for (uint16_t half = 1, blocks = RING_N / 2; blocks; half *= 2, blocks /= 2) {
        uint16_t root = *roots++, twiddle = factor_one;
        for (uint16_t j = 0; j < half; j++) {
            cooley_tukey_run(&a->coefficients[j], 2 * half, twiddle, (uint8_t)blocks, 4 * half);
            twiddle = multiply_over_radix(twiddle, root);
        }
    }
}

void ntt_forward(poly *a) {
    multiply_by_flash(a, a, psi_natural);
    cyclic_transform(a, layer_roots);
}

void ntt_inverse(poly *a) {
    cyclic_transform(a, inverse_layer_roots);
    multiply_by_flash(a, a, psi_inverse_over_n);
}
