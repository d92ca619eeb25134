// The inverse NTT as a cyclic decimation in time, which reuses the forward butterfly.
//
// It leaves coefficient j lazy and short of the factor psi^-j / N. Callers apply that in a
// last pass, from a `twist_table`, together with whatever else they have to do.
#pragma once
#include "passes.inc"

// Position j of all \blocks shares one set of twiddles.
.macro inverse_pass name, twiddles, blocks
    .set stride, POLY_BYTES / 4 / \blocks
    radix4_pass \name, \twiddles, 2 * stride, stride, \blocks, 4 * stride, 2, 4
.endm

.if RADIX2_PASSES
    radix2_pass inverse_radix2, inverse_twiddles_radix2, 8, N / 8, 16, 2
.endif
inverse_pass inverse_near, inverse_twiddles_near, 16
inverse_pass inverse_middle, inverse_twiddles_middle, 4
inverse_pass inverse_far, inverse_twiddles_far, 1

.set in0, 16
.set in1, 18
.set in2, 20
.set in3, 22
.set groups_left, 24

// The first two layers, where three twiddles in four are 1. \load puts the next coefficient,
// in [0, Q), into a pair; it may use c2, c3, spare and spare_byte. The results go to Z.
.macro inverse_first_layers load
    load_constants
    clr zero
    load_factor in0, Q - ZETA_1
    movw twiddle3, in0
    movw twiddle3 + 2, in0 + 2
    ldi groups_left, N / 4
1:  .irp pair, in0, in1, in2, in3
        \load \pair
    .endr
    add_constant in2, Q
    add_and_subtract c2, in2, in3, in3 + 1
    multiply spare, spare_byte, c2, c2 + 1, twiddle3
    add_constant in0, 3 * Q
    add_and_subtract c2, in0, in1, in1 + 1
    add_and_subtract c3, c2, spare + 1, spare_byte
    add_and_subtract in0, in1, in3, in3 + 1
    .if REDUCE_TWICE
        // The sum of all four is in [4Q, 8Q) and the difference in (0, 4Q).
        add_constant in3, -3 * Q
    .endif
    add_constant in0, Q
    store_next Z, in3
    st Z+, spare + 1
    st Z+, spare_byte
    store_next Z, in0
    store_next Z, c3
    repeat_from 1b, groups_left
.endm

// Follows `inverse_first_layers`, and leaves Y on the polynomial.
.macro inverse_later_layers
    movw y_pointer, z_pointer
    add_constant y_pointer, -POLY_BYTES
    .if RADIX2_PASSES
        call inverse_radix2
    .endif
    call inverse_near
    call inverse_middle
    call inverse_far
    clr zero
.endm

// Factors for `twist`, whose results are then the true coefficients times GROW^\extra_growth.
.macro twist_table name, extra_growth
flash_table \name
    set_power table_scale, GROW, LATE_REDUCTIONS + 2 + \extra_growth
    .set table_scale, (table_scale * N_INVERSE) % Q
    inverse_psi_powers scaled_words
end_table \name
.endm

// \to = the lazy coefficient in c2 times the next factor at Z, in (-Q, Q).
.macro twist to
    load_next_flash c3
    montgomery_product \to, c3, c2, spare
.endm
