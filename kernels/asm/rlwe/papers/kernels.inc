// Every kernel of the papers that multiplies, built on the including file's reduction.
// c/papers.h declares them. Coefficients are in [0, Q), in and out. They take constant time
// and use no secret addresses, as far as the reduction does.
#include "butterflies.inc"
#include "pointwise.inc"
#include "../../../tables/psi_powers.inc"
#include "../../../tables/twiddles.inc"

// The labels let a scenario time the inline code alone.
function multiply_raw
.global multiply_start
multiply_start:
    multiply_inline
.global multiply_end
multiply_end:
    ret
end_function multiply_raw

function multiply_over_radix
    multiply_inline
    finish_reduction
    ret
end_function multiply_over_radix

// modmul(a, b): a * b in [0, Q), whatever the reduction.
function modmul
    call multiply_raw
    finish_reduction
    .if RADIX != 1
        load_constant arg2, ((RADIX * RADIX) % Q)
        multiply_inline
    .endif
    ret
end_function modmul

// Constant factors are stored times RADIX, so no coefficient enters the Montgomery domain.
.macro factor_table name, list, scale=1
.global \name
flash_table \name
    .set table_scale, (RADIX * \scale) % Q
    \list scaled_words
end_table \name
.endm

.macro just_one each
    \each 1
.endm

factor_table factor_one, just_one
factor_table factor_n_inverse, just_one, N_INVERSE
factor_table psi_natural, psi_powers
factor_table psi_inverse_over_n, inverse_psi_powers, N_INVERSE
factor_table psi_reversed, reversed_psi_powers
factor_table psi_inverse_reversed, reversed_inverse_psi_powers
factor_table layer_roots, psi_square_chain
factor_table inverse_layer_roots, inverse_psi_square_chain
