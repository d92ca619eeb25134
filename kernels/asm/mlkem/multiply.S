// Products in the domain of ML-KEM's transform. Constant time, with no secret addresses.
#include "mlkem.inc"
#include "../../tables/mlkem_twiddles.inc"

flash_table mlkem_pair_factors
    pair_twiddles factor_bytes
end_table mlkem_pair_factors

.set factor, 2                  // four registers
.set wide, 2                    // the same, once the factor is used
.set a0, 6                      // four pairs
.set a1, 8
.set b0, 10
.set b1, 12
.set a_pointer, 14              // a pair
.set zero, 16
.set pairs_left, 17
.set twiddle_pointer, 18        // a pair
.set temp, 20                   // a pair
.set scratch, 22                // with the next two, which take a product
.set t, 23

// Adds (\left0 * \right0 + \left1 * \right1) / 2^16 + Q to the coefficient at Y.
.macro add_two_products left0, right0, left1, right1
    mul \left0, \right0
    movw wide, product
    mul \left0 + 1, \right0 + 1
    movw wide + 2, product
    mul \left1 + 1, \right1 + 1
    movw temp, product
    mul \left1, \right1
    add_pair wide, product
    adc wide + 2, temp
    adc wide + 3, temp + 1
    mul \left0 + 1, \right0
    add_to_middle
    mul \left1 + 1, \right1
    add_to_middle
    mul \left0, \right0 + 1
    add_to_middle
    mul \left1, \right1 + 1
    add_to_middle
    mul wide, qh
    sub_pair wide + 1, product
    sbc wide + 3, zero
    mul wide + 1, qh
    sub_pair wide + 2, product
    load_here temp, Y
    add_pair temp, wide + 2
    add_constant temp, Q
    store_next Y, temp
.endm

.macro add_to_middle
    add_pair wide + 1, product
    adc wide + 3, zero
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
