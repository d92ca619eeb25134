/* The NTT pair of Liu et al. (2017), algorithms 8 and 9. The powers of psi are part of the
 * twiddles, and the transform stays in bit-reversed order, so neither needs a pass of its own. */
#include "papers.h"

static void forward_layers(poly *a, uint16_t blocks, uint16_t half) {
    const __flash uint16_t *twiddle = &psi_reversed[blocks];
    for (; half; half /= 2) {
        for (uint16_t *block = a->coefficients; block != a->coefficients + RING_N; block += 2 * half)
            cooley_tukey_run(block, 2 * half, *twiddle++, (uint8_t)half, 2);
    }
}

void ntt_forward(poly *a) {
    forward_layers(a, 1, RING_N / 2);
}

void ntt_forward_of_noise(poly *a) {
    first_layer_by_table(a);
    forward_layers(a, 2, RING_N / 4);
}

void ntt_inverse_times_n(poly *a) {
    for (uint16_t half = 1, blocks = RING_N / 2; blocks; half *= 2, blocks /= 2) {
        const __flash uint16_t *twiddle = &psi_inverse_reversed[blocks];
        for (uint16_t *block = a->coefficients; block != a->coefficients + RING_N; block += 2 * half)
            gentleman_sande_run(block, 2 * half, *twiddle++, (uint8_t)half, 2);
    }
}

void ntt_inverse(poly *a) {
    ntt_inverse_times_n(a);
    multiply_by_constant(a, a, factor_n_inverse);
}
