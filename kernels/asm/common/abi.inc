// What every assembly file shares: the C calling convention, sections and register pairs.
//
// Registers are named by number, so that `pair + 1` is the high byte of a pair.
#pragma once

.set product, 0                 // where MUL leaves its result
.set x_pointer, 26
.set y_pointer, 28
.set z_pointer, 30

// Pointer and 16-bit arguments, in order; a 16-bit result returns in arg1.
.set arg1, 24
.set arg2, 22
.set arg3, 20
.set arg4, 18

// A function has a section of its own, so that the linker can drop it.
.macro local_function name
    .section .text.\name, "ax", @progbits
    .type \name, @function
\name:
.endm

.macro function name
    .global \name
    local_function \name
.endm

.macro end_function name
    .size \name, . - \name
.endm

// A table in the first 64 KB of flash, where LPM reaches.
.macro flash_table name, alignment=2
    .section .progmem.\name, "a", @progbits
    .balign \alignment
    .type \name, @object
\name:
.endm

.macro end_table name
    .size \name, . - \name
.endm

.macro variable name, bytes
    .section .bss.\name, "aw", @nobits
    .type \name, @object
    .size \name, \bytes
\name:
    .skip \bytes
.endm

.macro plain_bytes values:vararg
    .byte \values
.endm

.macro save_registers
    .irp register, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 28, 29
        push \register
    .endr
.endm

.macro restore_and_return
    .irp register, 29, 28, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2
        pop \register
    .endr
    clr r1
    ret
.endm

// For pairs in r16-r31 only, like the instructions behind them.
.macro load_constant pair, value
    ldi \pair, (\value) & 255
    ldi \pair + 1, ((\value) >> 8) & 255
.endm

.macro load_address pair, symbol
    ldi \pair, lo8(\symbol)
    ldi \pair + 1, hi8(\symbol)
.endm

.macro add_constant pair, value
    .if (\value) & 255
        subi \pair, (-(\value)) & 255
        sbci \pair + 1, ((-(\value)) >> 8) & 255
    .elseif \value
        subi \pair + 1, ((-(\value)) >> 8) & 255
    .endif
.endm

.macro add_pair to, from
    add \to, \from
    adc \to + 1, \from + 1
.endm

.macro sub_pair to, from
    sub \to, \from
    sbc \to + 1, \from + 1
.endm

// \pointer is X, Y or Z, and advances.
.macro load_next pair, pointer
    ld \pair, \pointer+
    ld \pair + 1, \pointer+
.endm

.macro store_next pointer, pair
    st \pointer+, \pair
    st \pointer+, \pair + 1
.endm

.macro load_next_flash pair
    lpm \pair, Z+
    lpm \pair + 1, Z+
.endm

// \pointer is Y or Z, and stays.
.macro load_here pair, pointer
    ld \pair, \pointer
    ldd \pair + 1, \pointer+1
.endm

// Closes a loop whose body is too long for a conditional branch.
.macro repeat_from label, counter
    dec \counter
    breq .Lrepeat_done\@
    rjmp \label
.Lrepeat_done\@:
.endm
