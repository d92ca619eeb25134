// What every Cortex-M4 assembly file shares. Functions follow the AAPCS, and every polynomial
// must lie at a multiple of four bytes.
#pragma once
#include "../../tables/parameters.h"

.syntax unified
.thumb

.set N, RING_N
.set Q, RING_Q
.set HALF_Q, (Q - 1) / 2
.set POLY_BYTES, 2 * N

// A function has a section of its own, so that the linker can drop it.
.macro local_function name
    .section .text.\name, "ax", %progbits
    .balign 4
    .type \name, %function
\name:
.endm

.macro function name
    .global \name
    local_function \name
.endm

.macro table name
    .section .rodata.\name, "a", %progbits
    .balign 4
    .type \name, %object
\name:
.endm

.macro end name
    .size \name, . - \name
.endm

.macro save_registers
    push {r4-r11, lr}
.endm

.macro restore_and_return
    pop {r4-r11, pc}
.endm

.macro load_constant register, value
    movw \register, #(\value) & 0xFFFF
    .if ((\value) >> 16) & 0xFFFF
        movt \register, #((\value) >> 16) & 0xFFFF
    .endif
.endm

.macro load_address register, symbol
    movw \register, #:lower16:\symbol
    movt \register, #:upper16:\symbol
.endm

// The head of a loop. On the chip, a branch to a 32-bit instruction that straddles two words costs more.
.macro loop label
    .balign 4
\label:
.endm
