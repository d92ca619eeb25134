// The last pass of an inverse NTT. `x` is any signed 16-bit values, as ntt_inverse.S leaves them,
// and y stands for x times -2^32 / N. A message has N bits, the lowest of each byte first.
//
// finish_inverse(x): x = y, in [0, Q).
// finish_encryption(x, noise, message): x = y + noise + HALF_Q message, in [0, Q), for noise
//     in [-HALF_Q, HALF_Q].
// finish_decryption(x, c2, message): a bit is 1 where y + c2 is in [(Q - 1)/4, 3 (Q - 1)/4),
//     for c2 in [0, Q).
//
// All are constant time, with no secret addresses, and keep the registers that the AAPCS saves.
#include "arithmetic.inc"

.set SCALE, N_INVERSE * (Q - (1 << 32) % Q)

// Moves the middle half of the circle to where bit 15 is set. The part beyond 2^14 is what
// puts both of its ends between two residues, whatever the error of the places.
.set QUARTER_TURN, 0x4000 + 0x10000 / Q + 1

pointer .req r0
addends .req r1
message .req r2
pair .req r3
addend .req r4
bits .req r5
low_bits .req r6
scale .req r11
origin .req r12
half_q .req lr

// No register is left for the polynomial's end, which is on the stack.
.macro start
    save_registers
    load_arithmetic_constants
    load_constant scale, FRACTION(SCALE)
    load_constant origin, Q << 15
    add temporary, pointer, #POLY_BYTES
    push {temporary}
.endm

.macro repeat_and_return label
    ldr temporary, [sp]
    cmp pointer, temporary
    bne.w \label
    add sp, #4
    restore_and_return
.endm

function finish_inverse
    start
    loop 1
    .rept 4
        ldrd pair, addend, [pointer]
        .irp word, pair, addend
            smlawb temporary, scale, \word, half_turn
            smlawt \word, scale, \word, half_turn
            read_pair temporary, \word, origin
        .endr
        str.w addend, [pointer, #4]
        str pair, [pointer], #8
    .endr
    repeat_and_return 1b
end finish_inverse

function finish_encryption
    start
    load_constant half_q, HALF_Q
    mov low_bits, #0x00010001
    loop 1
    ldrh bits, [message], #2
    // Each odd bit goes 16 places above the even bit before it.
    lsr.w temporary, bits, #1
    orr bits, bits, temporary, lsl #16
    .irp shift, 0, 2, 4, 6, 8, 10, 12, 14
        ldr addend, [addends], #4
        ldr.w pair, [pointer]
        and temporary, low_bits, bits, lsr #\shift
        mul temporary, temporary, half_q
        sadd16 addend, addend, temporary
        smlawb temporary, one, addend, half_turn
        smlawt addend, one, addend, half_turn
        smlawb temporary, scale, pair, temporary
        smlawt pair, scale, pair, addend
        read_pair temporary, pair, origin
        str pair, [pointer], #4
    .endr
    repeat_and_return 1b
end finish_encryption

function finish_decryption
    quarter_turn .req half_turn
    start
    load_constant quarter_turn, QUARTER_TURN
    loop 1
    .irp index, 0, 1, 2, 3, 4, 5, 6, 7
        ldr addend, [addends], #4
        ldr pair, [pointer], #4
        smlawb temporary, one, addend, quarter_turn
        smlawt addend, one, addend, quarter_turn
        smlawb temporary, scale, pair, temporary
        smlawt pair, scale, pair, addend
        // Each shift puts bit 15 in the carry, which then enters `bits` from the top.
        lsls.w temporary, temporary, #17
        rrx bits, bits
        lsls.w pair, pair, #17
        rrx bits, bits
    .endr
    lsr.w bits, bits, #16
    strh bits, [message], #2
    repeat_and_return 1b
end finish_decryption
