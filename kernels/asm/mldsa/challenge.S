// Products with the challenge, as sums of its TAU rotations of the other factor. Constant time.
// The addresses in the table are secret.
//
// A table for s holds bias - s and then bias + s, so that no entry is negative and any run of
// entries, counted modulo 2 N, is part of a negacyclic rotation of -s or of s.
#include "fields.inc"

.set T0_BIAS, 1 << (T0_BITS - 1)
.set T1_BIAS, (1 << T1_BITS) - 1

.macro tabulate_small width
    read_field field, \width
    ldi value, 2 * ETA
    sub value, field
    st Z+, field
    st Y+, value
.endm

.macro tabulate_t0 width
    read_field field, \width
    load_constant value, 2 * T0_BIAS
    sub_pair value, field
    store_next Z, field
    store_next Y, value
.endm

.macro tabulate_t1 width
    read_field field, \width
    load_constant value, T1_BIAS
    sub_pair value, field
    add_constant field, T1_BIAS
    store_next Z, value
    store_next Y, field
.endm

// \name(table, bytes): from a polynomial as the keys encode it.
.macro table_function name, action, width, entry_bytes
    function \name
    save_registers
    movw y_pointer, arg1
    add_constant y_pointer, N * \entry_bytes
    for_each_field \action, \width, arg2, arg1
    add_constant z_pointer, -N * \entry_bytes
    .rept TABLE_OVERLAP_BYTES
        ld r0, Z+
        st Y+, r0
    .endr
    restore_and_return
    end_function \name
.endm

table_function mldsa_tabulate_small, tabulate_small, ETA_BITS, 1
table_function mldsa_tabulate_t0, tabulate_t0, T0_BITS, 2
table_function mldsa_tabulate_t1, tabulate_t1, T1_BITS, 2

.set zero, 1
.set sums, 2                    // sixteen registers, for a block of coefficients
.set first, 18                  // a pair
.set value, 20                  // three registers, once the sums are whole
.set term, 20                   // a pair, until then
.set terms_left, 22
.set blocks_left, 23
.set table, 24                  // a pair
.set mask, x_pointer

.macro for_each_sum action
    .set sum, sums
    .rept block
        \action
        .set sum, sum + sum_bytes
    .endr
.endm

// Puts X on the entry that the next term of the challenge moves to coefficient `first`.
.macro find_rotation
    load_next term, Z
    movw x_pointer, first
    sub_pair x_pointer, term
    andi x_pointer + 1, (2 * N - 1) >> 8
    .if entry_bytes == 2
        add_pair x_pointer, x_pointer
    .endif
    add_pair x_pointer, table
.endm

.macro load_entry
    .irp k, 0, 1, 2
        .if \k < entry_bytes
            ld sum + \k, X+
        .elseif \k < sum_bytes
            clr sum + \k
        .endif
    .endr
.endm

.macro add_entry
    ld r0, X+
    add sum, r0
    .if entry_bytes == 2
        ld r0, X+
        adc sum + 1, r0
    .endif
    .if sum_bytes > entry_bytes
        adc sum + entry_bytes, zero
    .endif
.endm

// With sum = 2^10 high + low, and 2^23 = 2^13 - 1, the product is 2^13 (low + high) - high.
.macro multiply_by_2_to_13
    mov r0, sum + 1
    lsr sum + 2
    ror r0
    lsr r0
    mov value + 1, sum
    mov value + 2, sum + 1
    andi value + 2, 3
    add value + 1, r0
    adc value + 2, zero
    .rept T0_BITS - 8
        add_pair value + 1, value + 1
    .endr
    clr value
    sub value, r0
    sbc value + 1, zero
    sbc value + 2, zero
    reduce_once value
    three mov, mov, sum, value
.endm

.macro add_to_coefficient
    .if is_scaled
        multiply_by_2_to_13
    .endif
    load_three_here value, Y
    add value, sum
    .irp k, 1, 2
        .if \k < sum_bytes
            adc value + \k, sum + \k
        .else
            adc value + \k, zero
        .endif
    .endr
    sub_constant value, total_bias
    add_q_on_carry value
    reduce_once value
    store_next_three Y, value
.endm

// \name(f, table, c, first, parts): f -= c s, for the 1 to PARTS parts that start at coefficient
// `first` of the product. In and out: in [0, Q).
.macro product_function name, entry_size, sum_size, bias, scaled=0
    .set entry_bytes, \entry_size
    .set sum_bytes, \sum_size
    .set block, 16 >> (sum_bytes - 1)
    .set is_scaled, \scaled
    .set total_bias, \bias
    function \name
    save_registers
    movw y_pointer, arg1
    movw z_pointer, arg3
    movw table, arg2
    ldi blocks_left, PART / block
    mul blocks_left, r16
    mov blocks_left, r0
    clr zero
1:  find_rotation
    for_each_sum load_entry
    ldi terms_left, TAU - 1
2:  find_rotation
    for_each_sum add_entry
    dec terms_left
    brne 2b
    for_each_sum add_to_coefficient
    add_constant z_pointer, -2 * TAU
    add_constant first, block
    repeat_from 1b, blocks_left
    restore_and_return
    end_function \name
.endm

.set SMALL_SUM_BYTES, 1 + 2 * BETA / 256
product_function mldsa_subtract_small, 1, SMALL_SUM_BYTES, BETA
product_function mldsa_subtract_t0, 2, 3, TAU*T0_BIAS
// This one subtracts 2^13 c t1. 2^13 T1_BIAS is Q - 1.
product_function mldsa_subtract_t1, 2, 3, Q-TAU, 1
