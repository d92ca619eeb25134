// The transforms of ML-DSA, and sums and products of polynomials. No secret addresses, and constant
// time but for the rejection of public candidates.
//
// Montgomery's reduction subtracts M Q = M - 2^13 M + 2^23 M, where M clears the low bytes. Each
// byte of M is the sum's own byte at that place, once 32 times the byte before has been added.
#include "mldsa.inc"
#include "../../tables/mldsa_twiddles.inc"

// A constant factor w is nine bytes: 2^16 w, 2^24 w and 2^32 w modulo Q.
.macro factor_bytes values:vararg
    .irp w, \values
        .set scaled, (\w * 256) % Q
        .rept 3
            .set scaled, (scaled * 256) % Q
            .byte scaled & 255, (scaled >> 8) & 255, scaled >> 16
        .endr
    .endr
.endm

flash_table mldsa_forward_factors
    forward_twiddles factor_bytes
    .balign 2
end_table mldsa_forward_factors

flash_table mldsa_inverse_factors
    inverse_twiddles factor_bytes
end_table mldsa_inverse_factors

.set factor, 2                  // nine registers
.set zero, 11
.set distance, 12               // a pair: the bytes between a butterfly's operands
.set twiddle_pointer, 14        // a pair
.set wide, 16                   // five registers
.set mask, wide
.set t, wide + 2
.set thirty_two, 21
.set value, 22                  // three registers
.set half_end, 25               // the low byte of where a block's first half ends
.set poly_end, 26               // a pair

// t = w * value in [0, Q), in 69 cycles, for any value of 24 bits, which it clobbers.
.macro multiply
    mul value, factor
    movw wide, product
    .irp k, 2, 3, 4
        clr wide + \k
    .endr
    add_product wide, value + 1, factor + 3
    add_product wide, value + 2, factor + 6
    add_small_product wide + 1, wide, thirty_two
    add_product wide + 1, value, factor + 1
    add_product wide + 1, value + 1, factor + 4
    add_product wide + 1, value + 2, factor + 7
    add_small_product wide + 2, wide + 1, thirty_two
    add_small_product wide + 2, value, factor + 2
    add_product wide + 2, value + 1, factor + 5
    add_product wide + 2, value + 2, factor + 8
    clr value
    lsr wide + 1
    ror wide
    ror value
    sub t, value
    sbc t + 1, wide
    sbc t + 2, wide + 1
    add_q_on_carry t
.endm

.macro start_transform table, length
    save_registers
    movw y_pointer, arg1
    movw poly_end, arg1
    add_constant poly_end, COEFFICIENT_BYTES * N
    load_address z_pointer, \table
    movw twiddle_pointer, z_pointer
    load_constant value, COEFFICIENT_BYTES * \length
    movw distance, value
    clr zero
    ldi thirty_two, 32
.endm

.macro load_factor
    movw z_pointer, twiddle_pointer
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7, 8
        lpm factor + \k, Z+
    .endr
    movw twiddle_pointer, z_pointer
.endm

// One layer. Y and Z walk the two halves of each block, and Y ends where it began.
.macro layer butterfly
1:  load_factor
    movw z_pointer, y_pointer
    add_pair z_pointer, distance
    mov half_end, z_pointer
2:  \butterfly
    cpse y_pointer, half_end
    rjmp 2b
    movw y_pointer, z_pointer
    cpse y_pointer, poly_end
    rjmp 1b
    subi y_pointer + 1, COEFFICIENT_BYTES
.endm

// Below 2^23 a coefficient takes Q more, so that neither result leaves 24 bits: 2^24 = 2Q + 16382.
.macro forward_butterfly
    load_three_here value, Z
    multiply
    load_three_here value, Y
    cpi value + 2, 0x80
    add_q_on_carry value
    sub_three value, t
    store_next_three Z, value
    sub_constant value, Q
    add_three value, t
    add_three value, t
    store_next_three Y, value
.endm

// mldsa_ntt(f): Algorithm 41, in place. In and out: any coefficients of 24 bits.
function mldsa_ntt
    start_transform mldsa_forward_factors, 128
3:  layer forward_butterfly
    lsr distance + 1
    ror distance
    // Only half of the last distance, 3, leaves a carry.
    brcs 4f
    rjmp 3b
4:  restore_and_return
end_function mldsa_ntt

.macro inverse_butterfly
    load_three_here value, Z
    ld mask, Y
    ldd mask + 1, Y + 1
    ldd r0, Y + 2
    movw t, value
    mov t + 2, value + 2
    add_pair t, mask
    adc t + 2, r0
    sub_pair value, mask
    sbc value + 2, r0
    sub_constant value, -Q
    reduce_once t
    store_next_three Y, t
    multiply
    store_next_three Z, t
.endm

// mldsa_inverse_ntt(f): 2^24 times Algorithm 42, in place. In and out: in [0, Q).
// The scale is in the last layer's twiddle, and in one more factor for that layer's sums.
function mldsa_inverse_ntt
    start_transform mldsa_inverse_factors, 1
3:  layer inverse_butterfly
    add_pair distance, distance
    cpse distance, zero
    rjmp 3b
    load_factor
4:  load_three_here value, Y
    multiply
    store_next_three Y, t
    cpse y_pointer, half_end
    rjmp 4b
    restore_and_return
end_function mldsa_inverse_ntt

.set b, 2                       // three registers
.set m2, 5
.set zero, 6                    // a pair
.set low_bit, 8
.set sum_end, 9
.set wide, 16                   // six registers
.set mask, wide
.set t, wide + 3
.set a, 22                      // three registers
.set thirty_two, 25
.set candidates_left, 10
.set q_middle, 11
.set q_high, 12

// t = a * b / 2^24 in [0, Q).
.macro montgomery_product
    mul a, b
    movw wide, product
    movw wide + 2, zero
    movw wide + 4, zero
    add_small_product wide + 1, wide, thirty_two
    add_product wide + 1, a, b + 1
    add_product wide + 1, a + 1, b
    add_small_product wide + 2, wide + 1, thirty_two
    add_product wide + 2, a, b + 2
    add_product wide + 2, a + 1, b + 1
    add_product wide + 2, a + 2, b
    // The lowest bit of 2^23 M falls in the byte that makes the third byte of M.
    bst wide, 0
    bld low_bit, 7
    mov m2, wide + 2
    sub m2, low_bit
    add_small_product t, m2, thirty_two
    add_product t, a + 1, b + 2
    add_product t, a + 2, b + 1
    add_small_product t + 1, a + 2, b + 2
    lsr m2
    ror wide + 1
    ror wide
    cp wide + 2, low_bit
    sbc t, wide
    sbc t + 1, wide + 1
    sbc t + 2, m2
    add_q_on_carry t
.endm

// mldsa_multiply_add(sum, end, f, candidates, count): sum += a f / 2^24, where a is those of the 1 to
// 256 candidates that Algorithm 14 accepts. Stops at `end`, and returns how far `sum` has come.
// In: 1 to 256 coefficients of sum in [0, Q); any f of 24 bits; public candidates. Out: in [0, Q).
function mldsa_multiply_add
    save_registers
    movw y_pointer, arg1
    mov sum_end, arg2
    movw z_pointer, arg3
    movw x_pointer, arg4
    mov candidates_left, r16
    clr zero
    clr zero + 1
    clr low_bit
    load_constant a, (Q >> 8)
    mov q_middle, a
    mov q_high, a + 1
    ldi thirty_two, 32
    rjmp 2f
1:  dec candidates_left
    brne 2f
    rjmp 3f
2:  load_next_three a, X
    andi a + 2, 0x7F
    cpi a, Q & 255
    cpc a + 1, q_middle
    cpc a + 2, q_high
    brsh 1b
    load_next_three b, Z
    montgomery_product
    load_three_here a, Y
    add_three t, a
    reduce_once t
    store_next_three Y, t
    cpse y_pointer, sum_end
    rjmp 1b
3:  movw arg1, y_pointer
    restore_and_return
end_function mldsa_multiply_add

.set zero, 1
.set mask, 24
.set a, 21                      // three registers

// mldsa_add(f, g, count): f += g for 1 to 256 coefficients. In and out: in [0, Q).
function mldsa_add
    movw z_pointer, arg1
    movw x_pointer, arg2
1:  load_three_here a, Z
    ld r0, X+
    add a, r0
    .irp k, 1, 2
        ld r0, X+
        adc a + \k, r0
    .endr
    reduce_once a
    store_next_three Z, a
    dec arg3
    brne 1b
    ret
end_function mldsa_add
