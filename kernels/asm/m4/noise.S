// noise_from_bits(poly, signs): turns the random bits in `poly` into noise, in place.
// In: any 16 N bits, and N / 32 words of signs.   Out: signed values in [-NOISE_MAX, NOISE_MAX].
// Constant time, with no secret addresses. Keeps the registers that the AAPCS saves.
//
// The distribution is that of the AVR sampler: a magnitude is the number of 16-bit thresholds at
// or below its draw. Here 32 draws are compared at once. Word i of sixteen is a plane, with bit i
// of every draw, so comparing with a constant takes one AND or OR for each bit. Bit j of the planes
// gives coefficient 2j of the 32, and bit 16 + j gives coefficient 2j + 1.
#include "common.inc"
#include "../../tables/cdt_low.inc"

plane0 .req r0
plane1 .req r1
plane2 .req r2
plane3 .req r3
plane4 .req r4
plane5 .req r5
plane6 .req r6
plane7 .req r7
gray0 .req r8
gray1 .req r9
gray2 .req r10
gray3 .req r11
gray4 .req r12
temporary .req lr

// The frame. It starts with a word for each threshold: whether the low bytes reach its low byte.
.set POLY, 4 * NOISE_MAX
.set SIGNS, POLY + 4
.set POLY_END, POLY + 8
.set FRAME, POLY + 12

// A draw reaches the threshold up to a set bit if it has that bit and reached it so far,
// and up to a clear bit if it did either.
.macro compare_bit to, so_far, plane, is_set
    .if \is_set
        and.w \to, \so_far, \plane
    .else
        orr.w \to, \so_far, \plane
    .endif
.endm

// Every draw reaches the zeros below the lowest set bit, so the comparison starts there.
.macro compare_low_byte threshold, bit, next, rest:vararg
    .if ((\threshold) >> \bit) & 1
        .ifb \next
            str.w plane\bit, [sp, #4 * passed]
        .else
            compare_bit temporary, plane\bit, plane\next, ((\threshold)>>\next)&1
            .ifnb \rest
                .irp later, \rest
                    compare_bit temporary, temporary, plane\later, ((\threshold)>>\later)&1
                .endr
            .endif
            str temporary, [sp, #4 * passed]
        .endif
    .else
        compare_low_byte \threshold, \next, \rest
    .endif
.endm

.macro compare_low_bytes thresholds:vararg
    .irp threshold, \thresholds
        .if (\threshold & 255) == 0
            .error "a threshold's low byte is zero"
        .endif
        compare_low_byte \threshold, 0, 1, 2, 3, 4, 5, 6, 7
        .set passed, passed + 1
    .endr
.endm

// The thresholds rise, so their leading ones only grow. Plane `top` holds the AND of all from there up.
.macro merge_plane high_byte, bit, above
    .if top == \above && (\high_byte >> \bit) == (255 >> \bit)
        and.w plane\bit, plane\bit, plane\above
        .set top, \bit
    .endif
.endm

.macro compare_high_byte to, high_byte
    .irp planes, "6, 7", "5, 6", "4, 5", "3, 4", "2, 3", "1, 2", "0, 1"
        merge_plane \high_byte, \planes
    .endr
    ldr \to, [sp, #4 * passed]
    .irp bit, 0, 1, 2, 3, 4, 5, 6, 7
        .if \bit <= top
            compare_bit \to, \to, plane\bit, (\high_byte>>\bit)&1
        .endif
    .endr
.endm

// Counts in Gray code, where passing a threshold flips one bit that is known in advance.
.macro count_thresholds thresholds:vararg
    .irp threshold, \thresholds
        .set high_byte, \threshold >> 8
        .irp digit, 0, 1, 2, 3, 4
            .if passed + 1 == (1 << \digit)
                compare_high_byte gray\digit, high_byte
            .elseif (passed + 1) % (2 << \digit) == (1 << \digit)
                compare_high_byte temporary, high_byte
                eor gray\digit, gray\digit, temporary
            .endif
        .endr
        .set passed, passed + 1
    .endr
.endm

// Exchanges the bits of \low that are \shift above \mask with those of \high at \mask.
.macro exchange low, high, shift, mask
    eor temporary, \high, \low, lsr #\shift
    and temporary, temporary, #\mask
    eor.w \high, \high, temporary
    eor \low, \low, temporary, lsl #\shift
.endm

.if NOISE_MAX < 16 || NOISE_MAX > 31
    .error "a magnitude must have five bits"
.endif

function noise_from_bits
    pointer .req gray0
    signs .req gray1
    is_flipping .req gray2
    save_registers
    sub sp, #FRAME
    mov pointer, r0
    add r0, #POLY_BYTES
    str r0, [sp, #POLY_END]
    str r1, [sp, #SIGNS]
    loop 1
    str pointer, [sp, #POLY]
    ldm pointer!, {plane0-plane7}
    .set passed, 0
    cdt_low_thresholds compare_low_bytes
    ldm pointer, {plane0-plane7}
    .set passed, 0
    .set top, 7
    cdt_low_thresholds count_thresholds

    // From Gray code to binary.
    mov.w plane4, gray4
    eor plane3, plane4, gray3
    eor plane2, plane3, gray2
    eor plane1, plane2, gray1
    eor plane0, plane1, gray0

    // Negation flips every bit above the lowest one that is set.
    ldr temporary, [sp, #SIGNS]
    ldr pointer, [sp, #POLY]
    ldr signs, [temporary], #4
    str temporary, [sp, #SIGNS]
    and is_flipping, signs, plane0
    .irp plane, plane1, plane2, plane3, plane4
        and temporary, signs, \plane
        eor \plane, \plane, is_flipping
        orr is_flipping, is_flipping, temporary
    .endr
    .irp plane, plane5, plane6, plane7
        mov.w \plane, is_flipping
    .endr

    // Transposes each 8 by 8 square, so that byte k of word j is the sample of bit 8k + j.
    .irp planes, "plane0, plane1", "plane2, plane3", "plane4, plane5", "plane6, plane7"
        exchange \planes, 1, 0x55555555
    .endr
    .irp planes, "plane0, plane2", "plane1, plane3", "plane4, plane6", "plane5, plane7"
        exchange \planes, 2, 0x33333333
    .endr
    .irp planes, "plane0, plane4", "plane1, plane5", "plane2, plane6", "plane3, plane7"
        exchange \planes, 4, 0x0F0F0F0F
    .endr
    .irp word, 0, 1, 2, 3, 4, 5, 6, 7
        sxtb16 temporary, plane\word
        sxtb16 plane\word, plane\word, ror #8
        str temporary, [pointer, #4 * \word]
        str plane\word, [pointer, #4 * \word + 32]
    .endr
    ldr temporary, [sp, #POLY_END]
    add pointer, #64
    cmp.w pointer, temporary
    bne.w 1b
    add sp, #FRAME
    restore_and_return
end noise_from_bits
