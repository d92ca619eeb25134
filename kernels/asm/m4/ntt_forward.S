// ntt_forward(poly): the negacyclic NTT in place, natural order in and bit-reversed order out.
// In: any signed 16-bit values.   Out: values in [0, Q).
//
// ntt_centred(poly): the same, for values in [-HALF_Q, HALF_Q], such as noise.
//
// Both are constant time, with no secret addresses, and keep the registers that the AAPCS saves.
#include "passes.inc"

table forward_twiddles
    m4_forward_twiddles fractions
end forward_twiddles

// (a, b) = (a + w b, a - w b). Each result has one more term than a.
.macro butterfly a, b, twiddle
    multiply_pair temporary, \b, \twiddle
    ssub16 \b, \a, temporary
    sadd16 \a, \a, temporary
.endm

// Only the operands that are not multiplied carry their size on.
.macro two_layers
    .if is_centring
        centre_pair x0
        centre_pair x1
    .endif
    butterfly x0, x2, outer_twiddle
    butterfly x1, x3, outer_twiddle
    butterfly x0, x1, left_twiddle
    butterfly x2, x3, right_twiddle
.endm

// The butterfly between the halves of a word, on places, so that it ends in [0, Q).
.macro last_butterfly pair, twiddle, origin
    smlawb temporary, one, \pair, half_turn
    smlawt \pair, \twiddle, \pair, temporary
    rsb temporary, \pair, temporary, lsl #1
    smlabb \pair, \pair, modulus, \origin
    smlabb temporary, temporary, modulus, \origin
    pkhtb \pair, temporary, \pair, asr #16
.endm

function ntt_centred
    save_registers
    load_arithmetic_constants
    load_address twiddles, forward_twiddles
    .set terms, 1
    .irp blocks, 1, 4, 16
        .set is_centring, terms + 2 > MOST_TERMS
        .if is_centring
            .set terms, 1
        .endif
        radix4_pass \blocks, two_layers
        .set terms, terms + 2
    .endr
    require_room terms + SHORT_LAYERS

    origin .req outer_twiddle
    load_constant origin, Q << 15
    mov.w counter, #N / 8
    loop 1
    ldm.w pointer, {x0, x1, x2, x3}
    .if SHORT_LAYERS == 2
        ldr left_twiddle, [twiddles], #4
        butterfly x0, x2, left_twiddle
        butterfly x1, x3, left_twiddle
    .endif
    ldm twiddles!, {left_twiddle, right_twiddle}
    butterfly x0, x1, left_twiddle
    butterfly x2, x3, right_twiddle
    ldm twiddles!, {left_twiddle, right_twiddle}
    last_butterfly x0, left_twiddle, origin
    last_butterfly x1, right_twiddle, origin
    ldm twiddles!, {left_twiddle, right_twiddle}
    last_butterfly x2, left_twiddle, origin
    last_butterfly x3, right_twiddle, origin
    stm pointer!, {x0, x1, x2, x3}
    subs counter, #1
    bne.w 1b
    restore_and_return
end ntt_centred

// The first layer multiplies the second half, so only the first needs centring.
function ntt_forward
    push {r4-r10}
    load_arithmetic_constants
    mov.w counter, #N / 16
    loop 1
    ldm.w pointer, {x0, x1, x2, x3}
    .irp pair, x0, x1, x2, x3
        centre_pair \pair
    .endr
    stm pointer!, {x0, x1, x2, x3}
    subs counter, #1
    bne 1b
    sub pointer, #POLY_BYTES / 2
    pop {r4-r10}
    b ntt_centred
end ntt_forward
