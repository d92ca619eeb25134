; The multiplication helpers that clang calls on parts without MUL. All are constant time: each round
; adds the multiplicand under a mask. The narrow ones change no more registers than libgcc's.
#include "function.inc"

; r24 = r24 * r22. Changes r0, r22 and r23.
function __mulqi3
    clr  r0
.rept 8
    lsr  r24
    sbc  r23, r23
    and  r23, r22
    add  r0, r23
    lsl  r22
.endr
    mov  r24, r0
    ret
end_function __mulqi3

; r25:r24 = r25:r24 * r23:r22. Changes r0 and r21 to r23.
function __mulhi3
    push r20
    push r19
    clr  r0
    clr  r21
    ldi  r19, 16
1:  lsr  r23
    ror  r22
    sbc  r1, r1
    mov  r20, r24
    and  r20, r1
    and  r1, r25
    add  r0, r20
    adc  r21, r1
    lsl  r24
    rol  r25
    dec  r19
    brne 1b
    mov  r24, r0
    mov  r25, r21
    clr  r1
    pop  r19
    pop  r20
    ret
end_function __mulhi3

; r25:r22 = r25:r22 * r21:r18.
function __mulsi3
    push r28
.irp sum, r26, r27, r30, r31
    clr  \sum
.endr
    ldi  r28, 32
1:  lsr  r21
    ror  r20
    ror  r19
    ror  r18
    sbc  r1, r1
    mov  r0, r22
    and  r0, r1
    add  r26, r0
    mov  r0, r23
    and  r0, r1                         ; AND keeps the carry
    adc  r27, r0
    mov  r0, r24
    and  r0, r1
    adc  r30, r0
    and  r1, r25
    adc  r31, r1
    lsl  r22
    rol  r23
    rol  r24
    rol  r25
    dec  r28
    brne 1b
    move_pair 22, 26
    move_pair 24, 30
    clr  r1
    pop  r28
    ret
end_function __mulsi3
