// Reading and writing fields of 1 to 24 bits at X, lowest bit first, as FIPS 203 and 204 pack them.
//
// `bit_position` follows the place within a byte while assembling, so a loop's body must handle
// whole bytes: `for_whole_bytes` repeats a macro that often. MUL does the shifting, and clobbers r0
// and r1. The user names the registers `held`, for the byte in progress, and `shifter`, in r16-r31.
#pragma once
#include "abi.inc"

// Calls \action for 256 fields of \width bits, or for \fields, a multiple of 8.
.macro for_whole_bytes action, width, counter, fields=256
    .set bit_position, 0
    .set group_fields, 8 / (\width & -\width)
    ldi \counter, (\fields) / group_fields
.Lgroup\@:
    .rept group_fields
        \action \width
    .endr
    repeat_from .Lgroup\@, \counter
.endm

// Reads a field into the registers from \to on, in r16-r31.
.macro read_field to, width
    .set field_bytes, (\width + 7) / 8
    .set unread_bits, (8 - bit_position) % 8
    .if bit_position
        ldi shifter, 1 << unread_bits
        mul held, shifter
    .endif
    .irp k, 0, 1, 2
        .if \k < field_bytes && bit_position == 0
            ld \to + \k, X+
        .elseif \k < field_bytes
            mov \to + \k, r1
            .if 8 * \k + unread_bits < \width
                ld held, X+
                mul held, shifter
                or \to + \k, r0
            .endif
        .endif
    .endr
    .if bit_position == 0
        mov held, \to + field_bytes - 1
    .endif
    andi \to + field_bytes - 1, 255 >> (8 * field_bytes - \width)
    .set bit_position, (bit_position + \width) % 8
.endm

// Writes the field in the registers from \from on, whose higher bits must be zero.
.macro write_field from, width
    .set field_bytes, (\width + 7) / 8
    .set whole_bytes, (bit_position + \width) / 8
    .if bit_position
        ldi shifter, 1 << bit_position
    .endif
    .irp k, 0, 1, 2
        .if \k < field_bytes && bit_position
            mul \from + \k, shifter
            or held, r0
            .if \k < whole_bytes
                st X+, held
                mov held, r1
            .endif
        .elseif \k < whole_bytes
            st X+, \from + \k
        .elseif \k < field_bytes
            mov held, \from + \k
        .endif
    .endr
    .set bit_position, (bit_position + \width) % 8
.endm
