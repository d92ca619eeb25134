// The transforms of ML-KEM. Constant time, with no secret addresses.
//
// Six of the seven layers go in pairs, on four coefficients at a time: c0 to c3, a stride apart.
#include "mlkem.inc"
#include "../../tables/mlkem_twiddles.inc"

flash_table mlkem_forward_factors
    forward_twiddles factor_bytes
end_table mlkem_forward_factors

flash_table mlkem_inverse_factors
    inverse_twiddles factor_bytes
end_table mlkem_inverse_factors

flash_table mlkem_montgomery_factor
    factor_bytes 65536
end_table mlkem_montgomery_factor

.set factor0, 2                 // three times four registers
.set factor1, 6
.set factor2, 10
.set c0, 14                     // four pairs
.set c1, 16
.set c2, 18
.set c3, 20
.set scratch, 22                // with the next two, which take a product
.set t, 23
.set groups_left, 26
.set blocks_left, 27

// Y is on the polynomial, and the pointer to the twiddles on the stack, between the passes too.
.macro start_transform table
    save_registers
    movw y_pointer, arg1
    ldi qh, QH
    load_address z_pointer, \table
    push z_pointer + 1
    push z_pointer
.endm

.macro finish_transform
    pop r0
    pop r0
    restore_and_return
.endm

.macro load_factors factors:vararg
    pop z_pointer
    pop z_pointer + 1
    .irp factor, \factors
        load_factor \factor
    .endr
    push z_pointer + 1
    push z_pointer
.endm

.macro load_at pair, pointer, offset
    ldd \pair, \pointer + \offset
    ldd \pair + 1, \pointer + \offset + 1
.endm

.macro store_here pointer, pair
    st \pointer, \pair
    std \pointer + 1, \pair + 1
.endm

.macro store_at pointer, offset, pair
    std \pointer + \offset, \pair
    std \pointer + \offset + 1, \pair + 1
.endm

// Two layers, with Y on c0 and Z on c2.
.macro merged_pass stride, butterflies
    ldi blocks_left, N / 4 / \stride
1:  load_factors factor0, factor1, factor2
    movw z_pointer, y_pointer
    add_constant z_pointer, 4 * \stride
    ldi groups_left, \stride
2:  load_here c0, Y
    load_at c1, Y, 2*\stride
    load_here c2, Z
    load_at c3, Z, 2*\stride
    \butterflies
    store_at Y, 2*\stride, c1
    store_next Y, c0
    store_at Z, 2*\stride, c3
    store_next Z, c2
    repeat_from 2b, groups_left
    add_constant y_pointer, 6 * \stride
    repeat_from 1b, blocks_left
    add_constant y_pointer, -2 * N
.endm

// Two layers at the stride of 64, which LDD cannot span. Y and Z are on c2 and c3, and c0 and c1 are
// a page below.
.macro widest_pass butterflies
    load_factors factor0, factor1, factor2
    inc y_pointer + 1
    movw z_pointer, y_pointer
    add_constant z_pointer, N / 2
    ldi groups_left, N / 4
1:  load_here c2, Y
    load_here c3, Z
    dec y_pointer + 1
    dec z_pointer + 1
    load_here c0, Y
    load_here c1, Z
    \butterflies
    store_here Y, c0
    store_here Z, c1
    inc y_pointer + 1
    inc z_pointer + 1
    store_next Y, c2
    store_next Z, c3
    repeat_from 1b, groups_left
    add_constant y_pointer, -(N + N / 2)
.endm

// The layer whose operands are two apart, on the same four registers.
.macro narrowest_pass butterflies
    ldi blocks_left, N / 4
    pop z_pointer
    pop z_pointer + 1
1:  load_factor factor0
    .irp pair, c0, c1, c2, c3
        load_next \pair, Y
    .endr
    \butterflies
    sbiw y_pointer, 8
    .irp pair, c0, c1, c2, c3
        store_next Y, \pair
    .endr
    repeat_from 1b, blocks_left
    push z_pointer + 1
    push z_pointer
    add_constant y_pointer, -2 * N
.endm

// Each result is within 2Q of \a. \b may be anything.
.macro forward_butterfly a, b, factor
    multiply scratch, \b, \factor
    movw \b, \a
    add_pair \a, t
    sub_pair \b, t
.endm

.macro forward_one
    forward_butterfly c0, c2, factor0
    forward_butterfly c1, c3, factor0
.endm

.macro forward_two
    forward_one
    forward_butterfly c0, c1, factor1
    forward_butterfly c2, c3, factor2
.endm

// From [0, 2Q) to [8Q, 10Q), which leaves room for four layers.
.macro biased_forward_two
    load_constant scratch, 8 * Q
    add_pair c0, scratch
    add_pair c1, scratch
    forward_two
.endm

.macro reducing_forward_two
    reduce c0, scratch
    reduce c1, scratch
    biased_forward_two
.endm

// mlkem_ntt(f): Algorithm 9, in place. In: below 2Q. Out: in (2Q, 16Q).
function mlkem_ntt
    start_transform mlkem_forward_factors
    widest_pass biased_forward_two
    merged_pass 16, forward_two
    merged_pass 4, reducing_forward_two
    narrowest_pass forward_one
    finish_transform
end_function mlkem_ntt

// \value = w * \value, in (0, 3Q).
.macro multiply_in_place value, factor
    multiply scratch, \value, \factor
    load_constant \value, Q
    add_pair \value, t
.endm

// In: below 8Q. Out: their sum, and a product below 3Q.
.macro inverse_butterfly a, b, factor
    movw scratch, \b
    sub_pair \b, \a
    add_constant \b, 8 * Q
    add_pair \a, scratch
    multiply_in_place \b, \factor
.endm

// In: any. Out: below 4Q.
.macro inverse_one
    .irp pair, c0, c1, c2, c3
        reduce \pair, scratch
    .endr
    inverse_butterfly c0, c2, factor0
    inverse_butterfly c1, c3, factor0
.endm

// In: below 4Q. Out: c0 below 16Q, c1 below 6Q, and the others below 3Q.
.macro inverse_two
    inverse_butterfly c0, c1, factor0
    inverse_butterfly c2, c3, factor1
    inverse_butterfly c0, c2, factor2
    inverse_butterfly c1, c3, factor2
.endm

.macro reducing_inverse_two
    inverse_two
    reduce c0, scratch
    reduce c1, scratch
.endm

// Multiplies 2 * groups_left coefficients at Y by factor0.
local_function mlkem_scale
1:  .rept 2
        load_here c1, Y
        multiply scratch, c1, factor0
        add_constant t, Q
        store_next Y, t
    .endr
    dec groups_left
    brne 1b
    ret
end_function mlkem_scale

// mlkem_inverse_ntt(f): 2^16 times Algorithm 10, in place. In: any coefficients. Out: in (0, 3Q).
// The scale is in the last layer's twiddle, and in one more factor for that layer's sums.
function mlkem_inverse_ntt
    start_transform mlkem_inverse_factors
    narrowest_pass inverse_one
    merged_pass 4, reducing_inverse_two
    merged_pass 16, reducing_inverse_two
    widest_pass inverse_two
    load_factors factor0
    ldi groups_left, N / 4
    call mlkem_scale
    finish_transform
end_function mlkem_inverse_ntt

// mlkem_to_montgomery(f): multiplies by 2^16. In: any coefficients. Out: in (0, 3Q).
function mlkem_to_montgomery
    start_transform mlkem_montgomery_factor
    load_factors factor0
    ldi groups_left, N / 2
    call mlkem_scale
    finish_transform
end_function mlkem_to_montgomery

// mlkem_reduce(f): In: any coefficients. Out: in [0, 2Q).
function mlkem_reduce
    movw z_pointer, arg1
    ldi qh, QH
    ldi groups_left, N / 2
1:  .rept 2
        load_here c2, Z
        reduce c2, scratch
        store_next Z, c2
    .endr
    dec groups_left
    brne 1b
    clr r1
    ret
end_function mlkem_reduce
