// The loop that both transforms share: two layers on four words at a time.
#pragma once
#include "arithmetic.inc"
#include "../../tables/m4_twiddles.inc"

pointer .req r0
twiddles .req r1
counter .req r2
x0 .req r3
x1 .req r4
x2 .req r5
x3 .req r6
outer_twiddle .req r11
left_twiddle .req r12
right_twiddle .req lr

// The layers within eight coefficients that the three radix-4 passes leave, besides the one
// within a word.
.set SHORT_LAYERS, N / 256

// Runs \butterflies on x0 to x3, a quarter of a block apart, for all words of each of \blocks.
// `twiddles` moves on by three a block, and `pointer` comes back to the polynomial's start.
.macro radix4_pass blocks, butterflies
    .set quarter, POLY_BYTES / 4 / \blocks
    .set rounds, quarter / 8
    mov.w counter, #\blocks
    loop 1
    ldm twiddles!, {outer_twiddle, left_twiddle, right_twiddle}
2:  .rept 2
        ldr.w x0, [pointer]
        ldr.w x1, [pointer, #quarter]
        ldr.w x2, [pointer, #2 * quarter]
        ldr.w x3, [pointer, #3 * quarter]
        \butterflies
        str.w x1, [pointer, #quarter]
        str.w x2, [pointer, #2 * quarter]
        str.w x3, [pointer, #3 * quarter]
        str x0, [pointer], #4
    .endr
    .if rounds > 1
        // The counter's top bits count the rounds, and wrap to zero.
        adds counter, #(1 << 32) / rounds
        bcc.w 2b
    .endif
    add.w pointer, pointer, #3 * quarter
    subs.w counter, counter, #1
    bne.w 1b
    sub.w pointer, pointer, #POLY_BYTES
.endm

// Stops the assembly if a sum of \terms centred residues could overflow.
.macro require_room terms
    .if (\terms) > MOST_TERMS
        .error "a coefficient can overflow"
    .endif
.endm
