/* The kernels that the papers' designs are built from. Coefficients are in [0, q), in and out.
 * The file from asm/reductions that is linked decides how they multiply: a "factor" is stored
 * times its Montgomery radix, if it has one, and every product divides by that radix. */
#pragma once
#include "rlwe.h"

/* One of the ntt_*.c files. */
void ntt_forward(poly *a);
void ntt_inverse(poly *a);

/* Only ntt_merged.c: the forward transform of noise, and the inverse without its 1/n. */
void ntt_forward_of_noise(poly *a);
void ntt_inverse_times_n(poly *a);

/* asm/papers/kernels.inc. Entry k of the roots is psi^(+-n / 2^k), up to k = log2(n). */
uint16_t modmul(uint16_t a, uint16_t b);
uint16_t multiply_over_radix(uint16_t a, uint16_t b);
extern const __flash uint16_t factor_one, factor_n_inverse, layer_roots[], inverse_layer_roots[];
extern const __flash uint16_t psi_natural[], psi_inverse_over_n[];
extern const __flash uint16_t psi_reversed[], psi_inverse_reversed[];

/* asm/papers/butterflies.inc. Distances are in bytes, and a count of 0 is 256. */
typedef void butterfly_run(uint16_t *first, uint16_t distance, uint16_t twiddle, uint8_t count,
                           uint16_t step);
butterfly_run cooley_tukey_run, gentleman_sande_run;
butterfly_run paired_cooley_tukey_run, paired_gentleman_sande_run;

/* asm/papers/pointwise.inc */
void multiply_by_flash(poly *out, const poly *in, const __flash uint16_t *factors);
void multiply_by_ram(poly *out, const poly *in, const poly *factors);
void multiply_by_constant(poly *out, const poly *in, uint16_t factor);

/* asm/papers/linear.S */
void add_poly(poly *to, const poly *from);
void subtract_poly(poly *to, const poly *from);
void add_encoded(poly *to, const uint8_t *message);
void decode(uint8_t *message, const poly *from);
void first_layer_by_table(poly *noise);
void bit_reverse(poly *a);
