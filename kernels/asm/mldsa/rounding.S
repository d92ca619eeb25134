// Decompose, the hints and the norm checks of ML-DSA, on coefficients in [0, Q). Constant time, with
// no secret addresses and no division, but for mldsa_use_hint.
#include "fields.inc"

.set STEP, 2 * GAMMA2 / 256
// x / STEP = x * RATIO >> (24 + RATIO_SHIFT) for every x up to (Q + GAMMA2) / 256.
.set RATIO_SHIFT, 1 + STEP / 1024
.set RATIO, (1 << (24 + RATIO_SHIFT)) / STEP + 1

.set ratio, 2                   // a pair
.set step, 4                    // a pair
.set limit, 6                   // three registers
.set high, field + 1
.set wraps, 25

.macro load_constants
    load_constant value, RATIO
    movw ratio, value
    load_constant value, STEP
    movw step, value
    clr zero
.endm

// Reads a coefficient r. Leaves r + GAMMA2 - 1 in `value`, and its quotient by 2 GAMMA2 in `high`.
.macro divide pointer
    load_next_three value, \pointer
    sub_constant value, 1 - GAMMA2
    mul value + 2, ratio + 1
    movw field, product
    mul value + 1, ratio
    mov wraps, r1
    add_middle_product value + 1, ratio + 1
    add_middle_product value + 2, ratio
    .rept RATIO_SHIFT
        lsr high
    .endr
.endm

.macro add_middle_product left, right
    mul \left, \right
    add wraps, r0
    adc field, r1
    adc high, zero
.endm

// high = HighBits of the next coefficient.
.macro high_bits pointer
    divide \pointer
    cpi high, HIGH_VALUES
    sbc wraps, wraps
    and high, wraps
.endm

// After `divide`: value = r0 + GAMMA2 - 1, before the correction for a quotient that wraps to 0.
.macro take_remainder
    mul high, step
    sub_pair value + 1, product
    mul high, step + 1
    sub value + 2, r0
.endm

.macro encode_high width
    high_bits Z
    write_field high, \width
.endm

// mldsa_encode_high_bits(bytes, w): w1Encode of HighBits.
function mldsa_encode_high_bits
    save_registers
    load_constants
    for_each_field encode_high, HIGH_BITS, arg1, arg2
    restore_and_return
end_function mldsa_encode_high_bits

.set all_below, 17

.macro start_check count, width
    save_registers
    movw z_pointer, arg1
    three_constant ldi, ldi, value, \width
    three mov, mov, limit, value
    ldi groups_left, \count & 255
    ldi all_below, 1
.endm

// Ends the loop of a check that each `value`, less \start, is below `limit`. Returns 0 if so, else 1.
.macro finish_check start
    sub_constant value, \start
    three cp, cpc, value, limit
    sbc r0, r0
    and all_below, r0
    dec groups_left
    brne 1b
    ldi arg1, 1
    eor arg1, all_below
    restore_and_return
.endm

// mldsa_low_bits_are_large(r): 1 if any of LowBits(r) reaches GAMMA2 - BETA in size, else 0.
function mldsa_low_bits_are_large
    start_check N, 2*(GAMMA2-BETA)-1
    load_constants
1:  divide Z
    take_remainder
    // Adds 1 unless the quotient wraps, and the start below allows for that.
    cpi high, HIGH_VALUES
    .irp k, 0, 1, 2
        adc value + \k, zero
    .endr
    finish_check BETA + 1
end_function mldsa_low_bits_are_large

// \name(f): 1 if any of \count coefficients reaches \bound in size, else 0.
.macro norm_function name, count, bound
    function \name
    start_check \count, 2*(\bound)-1
    clr zero
1:  load_next_three value, Z
    sub_constant value, \bound
    add_q_on_carry value
    finish_check Q+1-2*(\bound)
    end_function \name
.endm

norm_function mldsa_z_is_large, N, GAMMA1-BETA
norm_function mldsa_t0_product_is_large, PART, GAMMA2

.set other_high, 21
.set hint_bits, 17

// mldsa_make_hints(bits, part, other_part): sets the bit of each of PART coefficients whose HighBits
// differ, lowest bit first.
function mldsa_make_hints
    save_registers
    movw y_pointer, arg1
    movw z_pointer, arg2
    movw x_pointer, arg3
    load_constants
    ldi groups_left, PART
1:  high_bits X
    mov other_high, high
    high_bits Z
    eor high, other_high
    neg high
    ror hint_bits
    dec groups_left
    mov high, groups_left
    andi high, 7
    brne 2f
    st Y+, hint_bits
2:  cpse groups_left, zero
    rjmp 1b
    restore_and_return
end_function mldsa_make_hints

// mldsa_hints_are_too_many(bits): 1 if more than OMEGA of the K N bits are set, else 0.
function mldsa_hints_are_too_many
    movw z_pointer, arg1
    load_constant value, -(OMEGA + 1)
    ldi arg2, K * N / 8
1:  ld r0, Z+
    clr arg1
    .rept 8
        lsr r0
        adc arg1, r1
    .endr
    add value, arg1
    adc value + 1, r1
    dec arg2
    brne 1b
    clr arg1
    cpi value + 1, 0x80
    rol arg1
    ret
end_function mldsa_hints_are_too_many

// mldsa_use_hint(coefficient): replaces r by a value whose HighBits are UseHint(1, r).
// NOT constant time.
function mldsa_use_hint
    save_registers
    movw z_pointer, arg1
    load_constants
    divide Z
    take_remainder
    sub_constant value, GAMMA2
    brlo 1f
    // A quotient of HIGH_VALUES has no positive remainder, and stands for 0 below.
    subi high, -2
1:  subi high, 1
    brpl 2f
    ldi high, HIGH_VALUES - 1
2:  mul high, step
    movw value, product
    mul high, step + 1
    add value + 1, r0
    st -Z, value + 1
    st -Z, value
    st -Z, zero
    restore_and_return
end_function mldsa_use_hint
