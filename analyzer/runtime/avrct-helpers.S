; Constant-time replacements for libgcc's integer multiplication helpers, from avrct.
;
; Add this file to the sources that avr-gcc builds, and the linker takes these in place of libgcc's.
; No branch, skip or address depends on an operand. The compiler keeps values in registers across
; most of these calls, so each helper changes only registers that libgcc's changes too.
;
; SPDX-License-Identifier: MIT OR Apache-2.0

#ifdef __AVR__
#ifdef __AVR_TINY__
#error "the reduced core has other registers and another calling convention"
#endif

; Weak, so that a second copy of this file does no harm. Unused sections go with --gc-sections.
.macro helper name, section
    .ifb \section
        .section .text.\name, "ax", @progbits
    .else
        .section .text.\section, "ax", @progbits
    .endif
    .weak \name
    .type \name, @function
\name:
.endm

.macro end_helper name
    .size \name, . - \name
.endm

; Applies an instruction to `count` registers in a row, or to as many pairs of registers.
.macro each count, operation, first, second
    .set .Lbyte, 0
    .rept \count
        .ifb \second
            \operation \first + .Lbyte
        .else
            \operation \first + .Lbyte, \second + .Lbyte
        .endif
        .set .Lbyte, .Lbyte + 1
    .endr
.endm

; Undoes `each count, push, first`.
.macro restore count, first
    .set .Lbyte, \count
    .rept \count
        .set .Lbyte, .Lbyte - 1
        pop  \first + .Lbyte
    .endr
.endm

; mask = 0xff if `top` is negative, else 0.
.macro sign_mask mask, top
    mov  \mask, \top
    lsl  \mask
    sbc  \mask, \mask
.endm

#ifdef __AVR_HAVE_MUL__

; Adds a * b to the three bytes from `low` on, and clears r1. CLR keeps the carry.
.macro add_product low, a, b
    mul  \a, \b
    add  \low, r0
    adc  \low + 1, r1
    clr  r1
    adc  \low + 2, r1
.endm

; r25:r22 = r27:r26 * r19:r18, unsigned.
.macro product_16
    mul  r27, r19
    movw r24, r0
    mul  r26, r18
    movw r22, r0
    add_product 23, r27, r18
    add_product 23, r26, r19
.endm

; r25:r22 = r27:r26 * r21:r18, unsigned. Leaves r1 to be cleared.
.macro product_16_by_32
    product_16
    mul  r26, r20
    add  r24, r0
    adc  r25, r1
    mul  r27, r20
    add  r25, r0
    mul  r26, r21
    add  r25, r0
.endm

; Turns an unsigned product into a signed one: if `top` is negative, takes the pair at `other`
; from the pair at `high`. Clears r1.
.macro correct_sign top, high, other
    sign_mask r0, \top
    mov  r1, r0
    each 2, and, 0, \other
    sub  \high, r0
    sbc  \high + 1, r1
    clr  r1
.endm

; a = a * b, cut to `bytes`. Columns go from the top down, since column k is the last to need byte k
; of a. Changes r26.
.macro product_in_place bytes, a, b
    clr  r26
    .set .Lcolumn, \bytes
    .rept \bytes
        .set .Lcolumn, .Lcolumn - 1
        .set .Lterm, 0
        .rept .Lcolumn + 1
            mul  \a + .Lcolumn - .Lterm, \b + .Lterm
            .if .Lterm == 0
                mov  \a + .Lcolumn, r0
            .else
                add  \a + .Lcolumn, r0
            .endif
            .if .Lcolumn + 1 < \bytes
                .if .Lterm == 0
                    add  \a + .Lcolumn + 1, r1
                .else
                    adc  \a + .Lcolumn + 1, r1
                .endif
                .set .Labove, .Lcolumn + 2
                .rept \bytes - .Lcolumn - 2
                    adc  \a + .Labove, r26
                    .set .Labove, .Labove + 1
                .endr
            .endif
            .set .Lterm, .Lterm + 1
        .endr
    .endr
    clr  r1
.endm

; r25:r22 = r27:r26 * r19:r18, both unsigned.
helper __umulhisi3
    product_16
    ret
end_helper __umulhisi3

; The same, with r27:r26 signed.
helper __usmulhisi3
    product_16
    correct_sign r27, 24, 18
    ret
end_helper __usmulhisi3

; The same, with both signed. MULSU reaches only r16 to r23, and leaves its product's sign in the carry.
helper __mulhisi3
    movw r22, r26
    muls r23, r19
    movw r24, r0
    mulsu r23, r18
    sbci r25, 0
    mov  r23, r0
    add  r24, r1
    clr  r1
    adc  r25, r1
    mulsu r19, r22
    sbci r25, 0
    add  r23, r0
    adc  r24, r1
    clr  r1
    adc  r25, r1
    mul  r22, r18
    mov  r22, r0
    add  r23, r1
    clr  r1
    adc  r24, r1
    adc  r25, r1
    ret
end_helper __mulhisi3

; r25:r22 = r27:r26 * r21:r18, with r27:r26 extended by zeros.
helper __muluhisi3
    product_16_by_32
    clr  r1
    ret
end_helper __muluhisi3

; The same, extended by its sign.
helper __mulshisi3
    product_16_by_32
    correct_sign r27, 24, 18
    ret
end_helper __mulshisi3

; The same, extended by ones.
helper __mulohisi3
    product_16_by_32
    sub  r24, r18
    sbc  r25, r19
    clr  r1
    ret
end_helper __mulohisi3

; r20:r18 = r24:r22 * r25, with r25 signed.
helper __mulsqipsi3
    mul  r24, r25
    mov  r20, r0
    mul  r22, r25
    movw r18, r0
    mul  r23, r25
    add  r19, r0
    adc  r20, r1
    correct_sign r25, 19, 22
    ret
end_helper __mulsqipsi3

; r24:r22 = r24:r22 * r20:r18.
helper __mulpsi3
    product_in_place 3, 22, 18
    ret
end_helper __mulpsi3

; r25:r22 = r25:r22 * r21:r18.
helper __mulsi3
    product_in_place 4, 22, 18
    ret
end_helper __mulsi3

; r25:r18 = r25:r18 * r17:r10.
helper __muldi3
    product_in_place 8, 18, 10
    ret
end_helper __muldi3

; One byte of a row: `sum` holds the carry from the byte before, and the register above it gets the next.
.macro row_byte sum, a
    mul  \a, r28
    add  r0, \sum + 1
    adc  r1, r29
    add  \sum, r0
    adc  r1, r29
    mov  \sum + 1, r1
.endm

; r25:r18 = r25:r22 * r21:r18, unsigned. The first operand moves to Z:X and stays there. Each row
; takes one byte of the second, and puts a finished byte in its place.
helper __umulsidi3
.Lproduct_32:
    push r28
    push r29
    movw r26, r22
    movw r30, r24
    clr  r29
    each 4, clr, 22
.irp finished, r18, r19, r20, r21
    mov  r28, \finished
    mul  r26, r28
    add  r0, r22
    adc  r1, r29
    mov  \finished, r0
    mov  r22, r1
    row_byte 22, r27
    row_byte 23, r30
    row_byte 24, r31
.endr
    clr  r1
    pop  r29
    pop  r28
    ret
end_helper __umulsidi3

; The same, signed: each negative operand takes the other from the upper half. AND keeps the carry.
helper __mulsidi3, __umulsidi3
.irp byte, r21, r20, r19, r18
    push \byte
.endr
    rcall .Lproduct_32
    sign_mask r1, r31
    pop  r0
    and  r0, r1
    sub  r22, r0
.irp high, r23, r24
    pop  r0
    and  r0, r1
    sbc  \high, r0
.endr
    pop  r0
    and  r1, r0
    sbc  r25, r1
    lsl  r0
    sbc  r0, r0
.irp byte, r26, r27, r30, r31
    and  \byte, r0
.endr
    sub  r22, r26
    sbc  r23, r27
    sbc  r24, r30
    sbc  r25, r31
    clr  r1
    ret
end_helper __mulsidi3

#else /* Parts without MUL */

#ifndef __AVR_HAVE_JMP_CALL__
#define call rcall
#define jmp rjmp
#endif

; a = a * b, cut to `bytes`, by Horner's rule on the bits of b. Each round adds a under a mask, and
; b rotates back to where it was. Changes `counter`, and `bytes` registers from `sum` on.
.macro shift_and_add bytes, a, b, sum, counter
    each \bytes, clr, \sum
    ldi  \counter, 8 * \bytes
1:  lsl  \sum
    each (\bytes-1), rol, (\sum+1)
    mov  r1, \b + \bytes - 1
    lsl  r1
    each \bytes, rol, \b
    sbc  r1, r1
    clc
    .set .Lterm, 0
    .rept \bytes
        mov  r0, \a + .Lterm
        and  r0, r1                     ; AND keeps the carry
        adc  \sum + .Lterm, r0
        .set .Lterm, .Lterm + 1
    .endr
    dec  \counter
    brne 1b
    each \bytes, mov, \a, \sum
    clr  r1
.endm

; Fills `count` registers from `high` on with the sign of the one below, or with zeros.
.macro extend signed, count, high
    .if \signed
        sign_mask \high, (\high-1)
        each (\count-1), mov, (\high+1), \high
    .else
        each \count, clr, \high
    .endif
.endm

; r24 = r24 * r22.
helper __mulqi3
    clr  r0
.rept 8
    lsr  r24
    sbc  r1, r1
    and  r1, r22
    add  r0, r1
    lsl  r22
.endr
    mov  r24, r0
    clr  r1
    ret
end_helper __mulqi3

; r25:r24 = r25:r24 * r23:r22.
helper __mulhi3
    each 2, push, 26
    shift_and_add 2, 24, 22, 26, r21
    restore 2, 26
    ret
end_helper __mulhi3

; r24:r22 = r24:r22 * r20:r18.
helper __mulpsi3
    each 3, push, 26
    shift_and_add 3, 22, 18, 26, r21
    restore 3, 26
    ret
end_helper __mulpsi3

; r25:r22 = r25:r22 * r21:r18.
helper __mulsi3
    each 2, push, 28
    shift_and_add 4, 22, 18, 26, r30
    restore 2, 28
    ret
end_helper __mulsi3

; r25:r18 = r25:r18 * r17:r10.
helper __muldi3
    each 8, push, 2
    shift_and_add 8, 18, 10, 2, r26
    restore 8, 2
    ret
end_helper __muldi3

; The widening products: r25:r24 = r24 * r22, r25:r22 = r25:r24 * r23:r22, and r25:r18 = r25:r22 * r21:r18.
.macro widening signed, from_8, from_16, from_32
helper \from_8
    extend \signed, 1, 25
    extend \signed, 1, 23
    jmp  __mulhi3
end_helper \from_8

helper \from_16
    each 2, mov, 18, 24
    extend \signed, 2, 20
    extend \signed, 2, 24
    jmp  __mulsi3
end_helper \from_16

helper \from_32
    each 8, push, 10
    each 4, mov, 10, 22
    extend \signed, 4, 14
    extend \signed, 4, 22
    call __muldi3
    restore 8, 10
    ret
end_helper \from_32
.endm

widening 1, __mulqihi3, __mulhisi3, __mulsidi3
widening 0, __umulqihi3, __umulhisi3, __umulsidi3

#endif
#endif
