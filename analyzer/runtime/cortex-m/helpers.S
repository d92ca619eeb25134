/* The helpers of the ARM run-time ABI that clang calls, on top of those in library.c. */
#include "../function.inc"

    .syntax unified
    .thumb

/* The numbered forms promise an alignment. Falling into one body would not let user code replace one. */
.irp alignment, , 4, 8
function __aeabi_memcpy\alignment
    b    memcpy
end_function __aeabi_memcpy\alignment

function __aeabi_memmove\alignment
    b    memmove
end_function __aeabi_memmove\alignment

/* The length comes before the byte. */
function __aeabi_memset\alignment
    mov  r3, r1
    mov  r1, r2
    mov  r2, r3
    b    memset
end_function __aeabi_memset\alignment

function __aeabi_memclr\alignment
    mov  r2, r1
    movs r1, #0
    b    memset
end_function __aeabi_memclr\alignment
.endr

/* From a in r1:r0 and b in r3:r2, gives the quotient in r1:r0 and the remainder in r3:r2. */
.macro divide_64 name, quotient
function \name
    push {r3-r7, lr}
    mov  r4, r0
    mov  r5, r1
    mov  r6, r2
    mov  r7, r3
    bl   \quotient
    umull r2, r3, r0, r6
    mla  r3, r0, r7, r3
    mla  r3, r1, r6, r3
    subs r2, r4, r2
    sbc  r3, r5, r3
    add  sp, #4
    pop  {r4-r7, pc}
end_function \name
.endm

divide_64 __aeabi_uldivmod, __udivdi3
divide_64 __aeabi_ldivmod, __divdi3

/* Shifts r1:r0 by r2, without a branch. A shift by a register gives 0 from 32 to 255 bits. */
.macro shift_64 name, towards, away, to, from
function \name
    rsb  r3, r2, #32
    \towards \to, \to, r2
    \away r3, \from, r3
    orr  \to, \to, r3
    sub  r3, r2, #32
    \towards r3, \from, r3
    orr  \to, \to, r3
    \towards \from, \from, r2
    bx   lr
end_function \name
.endm

shift_64 __aeabi_llsl, lsl, lsr, r1, r0
shift_64 __aeabi_llsr, lsr, lsl, r0, r1

function __aeabi_lasr
    push {r4, lr}
    asr  r4, r1, #31
    eor  r0, r0, r4
    eor  r1, r1, r4
    bl   __aeabi_llsr
    eor  r0, r0, r4
    eor  r1, r1, r4
    pop  {r4, pc}
end_function __aeabi_lasr
