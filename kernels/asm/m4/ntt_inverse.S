// inverse_of_product(out, a, b): the inverse NTT of the pointwise product, but for its scale.
// In: values in [0, Q), in bit-reversed order. `out` may be `a`.
// Out: signed 16-bit values, congruent to the coefficients times -N / 2^32. See finish.S.
//
// inverse_unscaled(out, a): the same with every value of b equal to 1.
//
// Both are constant time, with no secret addresses, and keep the registers that the AAPCS saves.
#include "passes.inc"

// Q - 1 is a multiple of 2^9, so the geometric series ends. As a fraction this stands for -1 / 2^32,
// and it is so near to it that it moves the place of a sum of two products by less than 0.4.
.set Q_INVERSE, 1 - (Q - 1) + (Q - 1) * (Q - 1) - (Q - 1) * (Q - 1) * (Q - 1)

// Every pass starts from sums of at most this many centred residues, and multiplies that by four.
.set TERMS, MOST_TERMS / 4

table inverse_twiddles
    m4_inverse_twiddles fractions
end inverse_twiddles

// (a, b) = (a + b, w (a - b)). The sum has twice the terms, and the product has one.
.macro butterfly a, b, twiddle
    ssub16 temporary, \a, \b
    sadd16 \a, \a, \b
    smulwt \b, \twiddle, temporary
    smulwb temporary, \twiddle, temporary
    smlabb \b, \b, modulus, half_turn
    smlabb temporary, temporary, modulus, half_turn
    pkhtb \b, \b, temporary, asr #16
.endm

// x0 has four times the terms, and x1 has two.
.macro centre_sums
    centre_pair x0
    .if TERMS < 2
        centre_pair x1
    .endif
.endm

.macro two_layers
    butterfly x0, x1, left_twiddle
    butterfly x2, x3, right_twiddle
    butterfly x0, x2, outer_twiddle
    butterfly x1, x3, outer_twiddle
    .if is_centring
        centre_sums
    .endif
.endm

first_factors .req outer_twiddle
second_factors .req left_twiddle
twiddle .req right_twiddle
q_inverse .req one

// The next two products, and the butterfly between them.
.macro first_butterfly pair, has_second_factors
    ldr \pair, [first_factors], #4
    .if \has_second_factors
        ldr twiddle, [second_factors], #4
    .else
        mov twiddle, #0x00010001
    .endif
    smusd temporary, \pair, twiddle
    smuad \pair, \pair, twiddle
    ldr twiddle, [twiddles], #4
    mul temporary, temporary, q_inverse
    mul \pair, \pair, q_inverse
    smlatb temporary, temporary, modulus, half_turn
    smlatb \pair, \pair, modulus, half_turn
    smulwt temporary, twiddle, temporary
    smlabb temporary, temporary, modulus, half_turn
    pkhtb \pair, temporary, \pair, asr #16
.endm

.macro short_layers has_second_factors
    save_registers
    mov first_factors, r1
    mov second_factors, r2
    load_arithmetic_constants
    load_address twiddles, inverse_twiddles
    mov.w counter, #N / 8
    .if SHORT_LAYERS == 1
        // Its sums of two go to the next pass as they are.
        require_room 2 * 4
        load_constant q_inverse, Q_INVERSE
        loop 1
    .else
        // `one` has the same register.
        loop 1
        load_constant q_inverse, Q_INVERSE
    .endif
    .irp pair, x0, x1, x2, x3
        first_butterfly \pair, \has_second_factors
    .endr
    ldr twiddle, [twiddles], #4
    butterfly x0, x1, twiddle
    ldr twiddle, [twiddles], #4
    butterfly x2, x3, twiddle
    .if SHORT_LAYERS == 2
        ldr twiddle, [twiddles], #4
        butterfly x0, x2, twiddle
        butterfly x1, x3, twiddle
        load_constant one, FRACTION(1)
        centre_sums
    .endif
    stm pointer!, {x0, x1, x2, x3}
    subs counter, #1
    bne.w 1b
    b long_layers
.endm

function inverse_of_product
    short_layers 1
end inverse_of_product

function inverse_unscaled
    short_layers 0
end inverse_unscaled

local_function long_layers
    sub pointer, #POLY_BYTES
    load_constant one, FRACTION(1)
    .irp blocks, 16, 4, 1
        .set is_centring, \blocks > 1
        radix4_pass \blocks, two_layers
    .endr
    restore_and_return
end long_layers
