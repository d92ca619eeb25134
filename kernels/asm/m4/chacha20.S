// random_blocks(out, seed, count): the next `count` > 0 blocks of 64 bytes of ChaCha20 (RFC 8439).
// The key is the 16 bytes of `seed` and then 16 zeros, and the nonce is zero. The block counter
// runs on from reset. `out` must lie at a multiple of four bytes.
// Constant time, with no secret addresses. Keeps the registers that the AAPCS saves.
//
// The state's rows are a, b, c and d. Two words of c are in registers and two on the stack.
// A rotation is put off until the word is next an operand, where it is free.
#include "common.inc"

.section .bss.block_counter, "aw", %nobits
.balign 4
.type block_counter, %object
block_counter:
    .skip 4
end block_counter

table chacha_constants
    .ascii "expand 32-byte k"
end chacha_constants

a_0 .req r0
a_1 .req r1
a_2 .req r2
a_3 .req r3
b_0 .req r4
b_1 .req r5
b_2 .req r6
b_3 .req r7
d_0 .req r8
d_1 .req r9
d_2 .req r10
d_3 .req r11
c_even .req r12
c_odd .req lr

// The right rotations that rows b and d still need between quarter rounds.
.set B_TURN, 32 - 7
.set D_TURN, 32 - 8

// The frame. It starts with the first values of rows a and b.
.set FIRST_B, 16
.set ROW_C, 32
.set OUT, 48
.set COUNTER, 52
.set LAST_COUNTER, 56
.set ROUNDS_LEFT, 60
.set FRAME, 64

.macro quarter_round a, b, c, d
    add \a, \a, \b, ror #B_TURN
    eor \d, \a, \d, ror #D_TURN
    add \c, \c, \d, ror #32 - 16
    eor \b, \c, \b, ror #B_TURN
    add \a, \a, \b, ror #32 - 12
    eor \d, \a, \d, ror #32 - 16
    add \c, \c, \d, ror #D_TURN
    eor \b, \c, \b, ror #32 - 12
.endm

// Puts away the two words of c from \old on, and takes the other two. With \is_counting it also
// counts a round of the loop, in flags that the quarter rounds leave alone.
.macro swap_c old, is_counting=0
    str c_even, [sp, #ROW_C + 4 * \old]
    str c_odd, [sp, #ROW_C + 4 * \old + 4]
    .if \is_counting
        ldr c_even, [sp, #ROUNDS_LEFT]
    .endif
    ldr c_odd, [sp, #ROW_C + 4 * (2 - \old) + 4]
    .if \is_counting
        subs c_even, #1
        str c_even, [sp, #ROUNDS_LEFT]
    .endif
    ldr c_even, [sp, #ROW_C + 4 * (2 - \old)]
.endm

.macro double_round is_counting
    quarter_round a_0, b_0, c_even, d_0
    quarter_round a_1, b_1, c_odd, d_1
    swap_c 0
    quarter_round a_2, b_2, c_even, d_2
    quarter_round a_3, b_3, c_odd, d_3
    quarter_round a_0, b_1, c_even, d_3
    quarter_round a_1, b_2, c_odd, d_0
    swap_c 2, \is_counting
    quarter_round a_2, b_3, c_even, d_1
    quarter_round a_3, b_0, c_odd, d_2
.endm

function random_blocks
    save_registers
    sub sp, #FRAME
    load_address r3, block_counter
    ldr d_0, [r3]
    add r2, d_0
    str r2, [r3]
    str r0, [sp, #OUT]
    str r2, [sp, #LAST_COUNTER]
    .irp index, 0, 1, 2, 3
        ldr b_\index, [r1, #4 * \index]
    .endr
    load_address r0, chacha_constants
    ldm r0, {a_0, a_1, a_2, a_3}
    stm sp, {a_0, a_1, a_2, a_3, b_0, b_1, b_2, b_3}

    loop 1
    str d_0, [sp, #COUNTER]
    ror d_0, d_0, #32 - D_TURN
    mov d_1, #20 / 4
    str d_1, [sp, #ROUNDS_LEFT]
    .irp word, d_1, d_2, d_3, c_even, c_odd
        mov \word, #0
    .endr
    str d_1, [sp, #ROW_C + 8]
    str d_1, [sp, #ROW_C + 12]
    ldm sp, {a_0, a_1, a_2, a_3, b_0, b_1, b_2, b_3}
    .irp word, b_0, b_1, b_2, b_3
        ror \word, \word, #32 - B_TURN
    .endr
    // Four rounds fit the flash's cache of 1 KB.
2:  double_round 0
    double_round 1
    bne.w 2b

    // Add the first values, of which those of c and most of d are zero.
    str c_even, [sp, #ROW_C]
    out .req c_even
    ldr out, [sp, #OUT]
    .irp index, 1, 2, 3
        ror d_\index, d_\index, #D_TURN
        str d_\index, [out, #48 + 4 * \index]
    .endr
    str c_odd, [out, #32 + 4]
    ldr d_1, [sp, #ROW_C]
    ldr d_2, [sp, #ROW_C + 8]
    ldr d_3, [sp, #ROW_C + 12]
    ldr c_odd, [sp, #COUNTER]
    str d_1, [out, #32]
    str d_2, [out, #32 + 8]
    str d_3, [out, #32 + 12]
    add d_0, c_odd, d_0, ror #D_TURN
    str d_0, [out, #48]
    ldm sp, {d_0, d_1, d_2, d_3}
    .irp index, 0, 1, 2, 3
        add.w a_\index, a_\index, d_\index
    .endr
    .irp index, 0, 1, 2, 3
        ldr d_\index, [sp, #FIRST_B + 4 * \index]
    .endr
    .irp index, 0, 1, 2, 3
        add b_\index, d_\index, b_\index, ror #B_TURN
    .endr
    stm out, {a_0, a_1, a_2, a_3, b_0, b_1, b_2, b_3}
    add out, #64
    ldr d_1, [sp, #LAST_COUNTER]
    str out, [sp, #OUT]
    add d_0, c_odd, #1
    cmp.w d_0, d_1
    bne.w 1b
    add sp, #FRAME
    restore_and_return
end random_blocks
