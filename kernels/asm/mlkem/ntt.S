// The transforms of ML-KEM, and products in their domain. Constant time, with no secret addresses.
#include "mlkem.inc"
#include "../../tables/mlkem_twiddles.inc"

flash_table mlkem_forward_factors
    forward_twiddles factor_bytes
end_table mlkem_forward_factors

flash_table mlkem_inverse_factors
    inverse_twiddles factor_bytes
end_table mlkem_inverse_factors

flash_table mlkem_pair_factors
    pair_twiddles factor_bytes
end_table mlkem_pair_factors

flash_table mlkem_montgomery_factor
    factor_bytes 65536
end_table mlkem_montgomery_factor

.set factor, 2                  // four registers
.set start, 6                   // a pair: the polynomial
.set distance, 8                // a pair: the bytes between a butterfly's operands
.set blocks, 10
.set blocks_left, 11
.set half_length, 12            // half the butterflies of a block
.set steps_left, 13
.set upper, 14                  // a pair
.set a, 16                      // a pair
.set b, 18                      // a pair
.set scratch, 20                // with the next two, which take a product
.set t, 21
.set twiddle_pointer, 24        // a pair

.macro start_transform table, length
    save_registers
    movw start, arg1
    load_address twiddle_pointer, \table
    load_constant a, 2 * \length
    movw distance, a
    ldi a, N / 2 / \length
    mov blocks, a
    ldi a, \length / 2
    mov half_length, a
    ldi qh, QH
.endm

// One layer. Y and Z walk the two halves of each block.
.macro layer butterfly
    movw y_pointer, start
    mov blocks_left, blocks
1:  movw z_pointer, twiddle_pointer
    load_factor factor
    movw twiddle_pointer, z_pointer
    movw z_pointer, y_pointer
    add_pair z_pointer, distance
    mov steps_left, half_length
2:  \butterfly
    \butterfly
    repeat_from 2b, steps_left
    movw y_pointer, z_pointer
    repeat_from 1b, blocks_left
.endm

// Widens the range of the coefficients by 2Q at each end.
.macro forward_butterfly reduces=0
    load_here b, Z
    multiply scratch, b, factor
    load_here a, Y
    .if \reduces
        reduce a, scratch
        add_constant a, 8 * Q
    .endif
    movw b, a
    add_pair a, t
    sub_pair b, t
    store_next Y, a
    store_next Z, b
.endm

// Takes any coefficients to (6Q, 12Q), so three plain layers may follow.
.macro reducing_forward_butterfly
    forward_butterfly 1
.endm

.macro forward_layer name, butterfly
    local_function \name
    layer \butterfly
    lsr distance + 1
    ror distance
    lsr half_length
    lsl blocks
    ret
    end_function \name
.endm

forward_layer mlkem_forward_layer, forward_butterfly
forward_layer mlkem_reducing_forward_layer, reducing_forward_butterfly

// mlkem_ntt(f): Algorithm 9, in place. In: any coefficients. Out: in (2Q, 16Q).
function mlkem_ntt
    start_transform mlkem_forward_factors, 128
    call mlkem_reducing_forward_layer
    .rept 3
        call mlkem_forward_layer
    .endr
    call mlkem_reducing_forward_layer
    .rept 2
        call mlkem_forward_layer
    .endr
    restore_and_return
end_function mlkem_ntt

// Stores w * \value, in (0, 3Q).
.macro store_product pointer, value
    multiply scratch, \value, factor
    add_constant t, Q
    store_next \pointer, t
.endm

// In: below 8Q, unless it reduces them. Out: a sum, and a product below 3Q.
.macro inverse_butterfly reduces_inputs=0, reduces_sum=0
    load_here a, Y
    load_here b, Z
    .if \reduces_inputs
        reduce a, scratch
        reduce b, scratch
    .endif
    movw upper, b
    sub_pair b, a
    add_constant b, 8 * Q
    add_pair a, upper
    .if \reduces_sum
        reduce a, scratch
    .endif
    store_next Y, a
    store_product Z, b
.endm

.macro first_inverse_butterfly
    inverse_butterfly 1, 0
.endm

.macro reducing_inverse_butterfly
    inverse_butterfly 0, 1
.endm

.macro inverse_layer name, butterfly
    local_function \name
    layer \butterfly
    add_pair distance, distance
    lsl half_length
    lsr blocks
    ret
    end_function \name
.endm

inverse_layer mlkem_first_inverse_layer, first_inverse_butterfly
inverse_layer mlkem_inverse_layer, inverse_butterfly
inverse_layer mlkem_reducing_inverse_layer, reducing_inverse_butterfly

// Multiplies 2 * a coefficients at Y by the factor at Z.
local_function mlkem_scale
    load_factor factor
3:  .rept 2
        load_here b, Y
        store_product Y, b
    .endr
    dec a
    brne 3b
    ret
end_function mlkem_scale

// mlkem_inverse_ntt(f): 2^16 times Algorithm 10, in place. In: any coefficients. Out: in (0, 3Q).
// The scale is in the last layer's twiddle, and in one more factor for that layer's sums.
function mlkem_inverse_ntt
    start_transform mlkem_inverse_factors, 2
    call mlkem_first_inverse_layer      // below 4Q
    call mlkem_inverse_layer            // below 8Q
    call mlkem_reducing_inverse_layer   // below 3Q
    call mlkem_inverse_layer            // below 6Q
    call mlkem_reducing_inverse_layer   // below 3Q
    call mlkem_inverse_layer            // below 6Q
    call mlkem_inverse_layer
    movw y_pointer, start
    movw z_pointer, twiddle_pointer
    ldi a, N / 4
    call mlkem_scale
    restore_and_return
end_function mlkem_inverse_ntt

// mlkem_to_montgomery(f): multiplies by 2^16. In: any coefficients. Out: in (0, 3Q).
function mlkem_to_montgomery
    save_registers
    movw y_pointer, arg1
    load_address z_pointer, mlkem_montgomery_factor
    ldi qh, QH
    ldi a, N / 2
    call mlkem_scale
    restore_and_return
end_function mlkem_to_montgomery

// mlkem_reduce(f): In: any coefficients. Out: in [0, 2Q).
function mlkem_reduce
    movw z_pointer, arg1
    ldi qh, QH
    ldi arg1, N / 2
1:  .rept 2
        load_here b, Z
        reduce b, scratch
        store_next Z, b
    .endr
    dec arg1
    brne 1b
    clr r1
    ret
end_function mlkem_reduce

.set wide, 2                    // four registers, which `factor` has left by then
.set a0, 6                      // four pairs
.set a1, 8
.set b0, 10
.set b1, 12
.set a_pointer, 14              // a pair
.set zero, 16
.set pairs_left, 17

.macro add_cross_terms left, right
    mul \left, \right + 1
    add_pair wide + 1, product
    adc wide + 3, zero
    mul \left + 1, \right
    add_pair wide + 1, product
    adc wide + 3, zero
.endm

// Adds (\left0 * \right0 + \left1 * \right1) / 2^16 + Q to the coefficient at Y.
.macro add_two_products left0, right0, left1, right1
    mul \left0, \right0
    movw wide, product
    mul \left0 + 1, \right0 + 1
    movw wide + 2, product
    mul \left1 + 1, \right1 + 1
    movw b, product
    mul \left1, \right1
    add_pair wide, product
    adc wide + 2, b
    adc wide + 3, b + 1
    add_cross_terms \left0, \right0
    add_cross_terms \left1, \right1
    mul wide, qh
    sub_pair wide + 1, product
    sbc wide + 3, zero
    mul wide + 1, qh
    sub_pair wide + 2, product
    load_here b, Y
    add_pair b, wide + 2
    add_constant b, Q
    store_next Y, b
.endm

// mlkem_multiply_add(sum, a, b, part): sum += a b / 2^16 by Algorithm 11, for PART coefficients.
// `part` says which quarter of the polynomials the three pointers are on.
// In:  a below 4096; any b.
// Out: each coefficient of sum grows by 1 to 14,300, so four calls may follow mlkem_reduce.
function mlkem_multiply_add
    save_registers
    movw y_pointer, arg1
    movw a_pointer, arg2
    movw x_pointer, arg3
    ldi zero, 2 * PART
    mul arg4, zero
    load_address twiddle_pointer, mlkem_pair_factors
    add_pair twiddle_pointer, product
    clr zero
    ldi qh, QH
    ldi pairs_left, PART / 2
1:  movw z_pointer, twiddle_pointer
    load_factor factor
    movw twiddle_pointer, z_pointer
    movw z_pointer, a_pointer
    load_next a0, Z
    load_next a1, Z
    movw a_pointer, z_pointer
    load_next b0, X
    load_next b1, X
    multiply scratch, a1, factor
    add_constant t, Q
    add_two_products a0, b0, t, b1
    add_two_products a0, b1, a1, b0
    repeat_from 1b, pairs_left
    restore_and_return
end_function mlkem_multiply_add
