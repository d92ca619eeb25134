; The multiplication and division helpers that clang calls, up to 32 bits.
;
; Division takes a time that depends on its operands, as it does in libgcc, so that a division
; of a secret is reported here too. The 8- and 16-bit helpers may change only the registers
; that their headers name: the compiler keeps values in the others.
#include "function.inc"

#ifndef AVRCT_LACKS_MUL
; r25:r22 = r25:r22 * r21:r18. Constant time.
function __mulsi3
    mul  r22, r18
    movw r26, r0
    mul  r23, r19
    movw r30, r0
    mul  r25, r18
    add  r31, r0
    mul  r24, r19
    add  r31, r0
    mul  r23, r20
    add  r31, r0
    mul  r22, r21
    add  r31, r0
    mul  r24, r18
    add  r30, r0
    adc  r31, r1
    mul  r22, r20
    add  r30, r0
    adc  r31, r1
    clr  r21
    mul  r23, r18
    add  r27, r0
    adc  r30, r1
    adc  r31, r21
    mul  r22, r19
    add  r27, r0
    adc  r30, r1
    adc  r31, r21
    movw r22, r26
    movw r24, r30
    clr  r1
    ret
end_function __mulsi3
#endif

; Applies `first` to the low register of a number and `rest` to the others.
.macro across first, rest, low, bytes, other
    .set index, 0
    .rept \bytes
        .if index == 0
            apply \first, \low, \other
        .else
            apply \rest, \low, \other
        .endif
        .set index, index + 1
    .endr
.endm

.macro apply operation, low, other
    .irp register, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        .if \register == \low + index
            .ifb \other
                \operation r\register
            .else
                .irp second, 18, 19, 20, 21, 22, 23
                    .if \second == \other + index
                        \operation r\register, r\second
                    .endif
                .endr
            .endif
        .endif
    .endr
.endm

; Long division. The dividend's bits move up into the remainder, and the quotient's take their place.
.macro divide bytes, dividend, divisor, remainder, counter
    across clr, clr, \remainder, \bytes
    ldi  r\counter, 8 * \bytes
1:  across lsl, rol, \dividend, \bytes
    across rol, rol, \remainder, \bytes
    across cp, cpc, \remainder, \bytes, \divisor
    brlo 2f
    across sub, sbc, \remainder, \bytes, \divisor
    inc  r\dividend
2:  dec  r\counter
    brne 1b
.endm

.macro negate low, bytes
    across com, com, \low, \bytes
    .irp register, 18, 19, 20, 21, 22, 23, 24, 25
        .if \register >= \low && \register < \low + \bytes
            adc r\register, r1              ; COM left the carry set
        .endif
    .endr
.endm

; Signed division from the unsigned. T holds the remainder's sign, and bit 7 of r0 the quotient's.
.macro divide_signed bytes, unsigned, dividend, dividend_top, divisor, divisor_top, quotient, remainder
    bst  r\dividend_top, 7
    mov  r0, r\dividend_top
    eor  r0, r\divisor_top
    brtc 1f
    negate \dividend, \bytes
1:  tst  r\divisor_top
    brpl 2f
    negate \divisor, \bytes
2:  call \unsigned
    brtc 3f
    negate \remainder, \bytes
3:  tst  r0
    brpl 4f
    negate \quotient, \bytes
4:  ret
.endm

; r24 / r22: quotient in r24, remainder in r25. Changes r23; the signed form also r0 and r22.
function __udivmodqi4
    divide 1, 24, 22, 25, 23
    ret
end_function __udivmodqi4

function __divmodqi4
    divide_signed 1, __udivmodqi4, 24, 24, 22, 22, 24, 25
end_function __divmodqi4

; r25:r24 / r23:r22: quotient in r23:r22, remainder in r25:r24. Changes r0, r21, r26 and r27.
function __udivmodhi4
    divide 2, 24, 22, 26, 21
    move_pair 22, 24
    move_pair 24, 26
    ret
end_function __udivmodhi4

function __divmodhi4
    divide_signed 2, __udivmodhi4, 24, 25, 22, 23, 22, 24
end_function __divmodhi4

; r25:r22 / r21:r18: quotient in r21:r18, remainder in r25:r22.
function __udivmodsi4
    push r28
    push r29
    divide 4, 22, 18, 26, 30
    move_pair 18, 22
    move_pair 20, 24
    move_pair 22, 26
    move_pair 24, 28
    pop  r29
    pop  r28
    ret
end_function __udivmodsi4

function __divmodsi4
    divide_signed 4, __udivmodsi4, 22, 25, 18, 21, 18, 22
end_function __divmodsi4
