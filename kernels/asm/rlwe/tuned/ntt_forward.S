// ntt_forward(poly): negacyclic NTT in place, natural order in, bit-reversed order out.
// In:  N coefficients in [0, Q).   Out: coefficients in [0, Q), unscaled.
// Constant time, with no secret addresses.
#include "forward.inc"

// The reductions to come must be undone in advance. A twiddle can do it for free wherever a
// coefficient is multiplied, so only c0 of the first pass's even groups pays for a product.
// Odd-numbered coefficients meet no even one until the last layer, and catch up there.
set_power PRESCALE, GROW, REDUCE_TWICE + LATE_REDUCTIONS + 1

// The first layer's inputs are small enough to need only a bias.
.set FIRST_BIAS, (4 - REDUCE_TWICE) * Q

.macro finish_first_group
    add_constant c1, FIRST_BIAS
    multiply_odd_half 0
    add_constant c0, FIRST_BIAS - 256 * BIAS * REDUCE_TWICE
    movw product, c0
    finish_group store_strided
.endm

.macro even_group
    load_strided
    load_factor twiddle1, PRESCALE
    multiply spare, spare_byte, c0, c0 + 1, twiddle1
    mov c0, spare + 1
    mov c0 + 1, spare_byte
    load_factor twiddle1, ZETA_1 * PRESCALE
    multiply_c2
    load_factor twiddle1, ZETA_1
    finish_first_group
.endm

.macro odd_group
    load_strided
    multiply_c2
    finish_first_group
.endm

local_function forward_first_layers
    .set gap, POLY_BYTES / 4
    place_pointers gap, 2 * gap
    load_twiddles ZETA_1, ZETA_2, ZETA_3, 0, PRESCALE
    sweep even_group, N / 8, 4, 2, 2
    load_twiddles ZETA_1, ZETA_2, ZETA_3, 0
    sweep odd_group, N / 8, 4, 2, -gap - 2
    ret
end_function forward_first_layers

.macro store_reduced pointer, pair, earlier_low, earlier_high, later
    shrink_fully \earlier_low, \earlier_high, c3
    store_next Z, product
    shrink_fully \later, \later + 1, c3
    store_next Z, product
.endm

last_forward_pass forward_stride_1, store_reduced, PRESCALE

function ntt_forward
    save_registers
    movw y_pointer, arg1
    load_constants
    call forward_first_layers
    middle_forward_passes
    call forward_stride_1
    restore_and_return
end_function ntt_forward
