// The papers' kernels that need no multiplication. c/papers.h declares them.
// Coefficients are in [0, Q), in and out. All take constant time, and only
// first_layer_by_table has secret addresses.
#include "modular.inc"
#include "../../../tables/psi_powers.inc"
#include "../../../tables/twiddles.inc"

.set value, 18
.set other, 20
.set rounds_left, 16
.set bits, 17
.set walker, 22                 // the second argument, which takes turns in Z

.macro begin_loop rounds
    push rounds_left
    push bits
    push 28
    push 29
    movw y_pointer, arg1
    movw z_pointer, arg2
    ldi rounds_left, (\rounds) & 255
1:
.endm

.macro end_loop
    repeat_from 1b, rounds_left
    pop 29
    pop 28
    pop bits
    pop rounds_left
    ret
.endm

// name(to, from): to += from, or to -= from.
.macro combine name, operation
function \name
    begin_loop N / 4
    .rept 4
        load_here value, Y
        load_next other, Z
        \operation value, other
        store_next Y, value
    .endr
    end_loop
end_function \name
.endm

combine add_poly, add_modular
combine subtract_poly, sub_modular

// add_encoded(poly, message): adds (Q - 1) / 2 for each bit that is set, lowest first.
function add_encoded
    begin_loop N / 8
    ld bits, Z+
    .rept 8
        load_here value, Y
        lsr bits
        sbc mask, mask
        andi mask, QH / 2
        add value + 1, mask
        reduce_once value
        store_next Y, value
    .endr
    end_loop
end_function add_encoded

// decode(message, poly): a bit is 1 when its coefficient is in [(Q - 1) / 4, 3 (Q - 1) / 4).
function decode
    begin_loop N / 8
    .rept 8
        load_next value, Z
        add_constant value, -(Q / 4)
        cpi value + 1, QH / 2
        ror bits
    .endr
    st Y+, bits
    end_loop
end_function decode

flash_table first_layer_products
    .set noise, -NOISE_MAX
    .rept 2 * NOISE_MAX + 1
        .word ((Q + noise) * ZETA_1) % Q
        .set noise, noise + 1
    .endr
end_table first_layer_products

// first_layer_by_table(poly): the forward NTT's first layer, as in Liu et al. (2017), 4.1.
// In: noise in [-NOISE_MAX, NOISE_MAX] modulo Q.
function first_layer_by_table
    movw arg2, arg1
    add_constant walker, POLY_BYTES / 2
    begin_loop N / 2
    movw z_pointer, walker
    load_next other, Z
    // The low byte of Q - x is 1 - x.
    cp r1, other + 1
    sbci other, -NOISE_MAX & 255
    lsl other
    load_address z_pointer, first_layer_products
    add z_pointer, other
    adc z_pointer + 1, r1
    load_next_flash other
    load_here value, Y
    movw arg1, value
    add_modular value, other
    sub_modular arg1, other
    store_next Y, value
    movw z_pointer, walker
    store_next Z, arg1
    movw walker, z_pointer
    end_loop
end_function first_layer_by_table

.macro byte_offsets indices:vararg
    .irp index, \indices
        .word 2 * \index
    .endr
.endm

flash_table reversal_swaps
    bit_reversal_pairs byte_offsets
end_table reversal_swaps

// bit_reverse(poly): moves each coefficient to its bit-reversed index.
function bit_reverse
    load_address arg2, reversal_swaps
    begin_loop BIT_REVERSAL_SWAPS
    .irp pointer, x_pointer, y_pointer
        load_next_flash \pointer
        add_pair \pointer, arg1
    .endr
    ld value, X+
    ld value + 1, X
    load_here other, Y
    store_next Y, value
    st X, other + 1
    st -X, other
    end_loop
end_function bit_reverse
