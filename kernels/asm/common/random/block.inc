// An AES block and the 32-bit block counter, in registers.
#pragma once
#include "../abi.inc"

.set block, 2                   // sixteen registers
.set counter, 18                // four registers

.macro for_each_block_register instruction
    .irp offset, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        \instruction block + \offset
    .endr
.endm

.macro load_from_x register
    ld \register, X+
.endm

.macro store_to_y register
    st Y+, \register
.endm

.macro load_counter symbol
    .irp offset, 0, 1, 2, 3
        lds counter + \offset, \symbol + \offset
    .endr
.endm

.macro increment_counter
    subi counter, 0xFF
    .irp offset, 1, 2, 3
        sbci counter + \offset, 0xFF
    .endr
.endm

.macro store_counter symbol
    .irp offset, 0, 1, 2, 3
        sts \symbol + \offset, counter + \offset
    .endr
.endm
