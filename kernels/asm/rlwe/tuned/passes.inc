// Walks a polynomial with the butterflies.
//
// A pass is a function that takes the polynomial in Y, after `load_constants`, and returns
// with Y and the constants as they were. Its twiddles are immediates: a list of LDIs and an
// RCALL costs half of what LPM would, and leaves Z free for a second data pointer.
#pragma once
#include "butterfly.inc"
#include "../../../tables/twiddles.inc"

// Y serves c0 and c1, and Z serves c2 and c3. Each rests on the later of its two, `gap` bytes
// after the earlier, and a group moves it on by one coefficient.
.macro load_two pointer, pair, earlier, later
    load_next \later, \pointer
    add_constant \pair, -gap - 2
    load_here \earlier, \pointer
.endm

.macro load_strided
    load_two Y, y_pointer, c0, c1
    load_two Z, z_pointer, c2, c3
.endm

.macro store_strided pointer, pair, earlier_low, earlier_high, later
    st \pointer+, \earlier_low
    st \pointer+, \earlier_high
    add_constant \pair, gap - 2
    store_next \pointer, \later
.endm

.macro move_pointers distance
    add_constant y_pointer, \distance
    add_constant z_pointer, \distance
.endm

// From Y on the polynomial, puts Y at \y_offset and Z a further \z_offset on.
.macro place_pointers y_offset, z_offset
    add_constant y_pointer, \y_offset
    movw z_pointer, y_pointer
    add_constant z_pointer, \z_offset
.endm

// Runs \body on \times groups, \step bytes apart, \unroll to a loop, and leaves the pointers
// \advance bytes after where they began.
.macro sweep body, times, step, unroll, advance
    .if (\times) > (\unroll)
        ldi c0, (\times) / (\unroll)
        mov count, c0
1:      .rept \unroll
            \body
            move_pointers (\step) - 2
        .endr
        repeat_from 1b, count
        move_pointers (\advance) - (\times) * (\step)
    .else
        .rept (\times) - 1
            \body
            move_pointers (\step) - 2
        .endr
        \body
        move_pointers (\advance) - ((\times) - 1) * (\step) - 2
    .endif
.endm

.macro strided_group
    radix4_group load_strided, store_strided
.endm

.macro call_radix4 w1, w2, w3
    load_twiddles \w1, \w2, \w3
    rcall 8f
.endm

// Each set of \twiddles serves \times groups, and the next set starts \advance bytes later.
// c1, c2 and c3 lie \c1_offset, \c2_offset and their sum after c0.
.macro radix4_pass name, twiddles, c1_offset, c2_offset, times, step, advance, unroll
local_function \name
    .set gap, \c1_offset
    place_pointers gap, \c2_offset
    \twiddles call_radix4
    add_constant y_pointer, -gap - (N / 4 / (\times)) * (\advance)
    ret
8:  sweep strided_group, \times, \step, \unroll, \advance
    ret
end_function \name
.endm

.macro radix2_butterfly
    load_here c0, Y
    load_here c2, Z
    multiply_c2
    shrink c0
    add_and_subtract c2, product, spare + 1, spare_byte
    st Y+, spare + 1
    st Y+, spare_byte
    store_next Z, c2
.endm

.macro call_radix2 w
    load_factor twiddle1, \w * SHRINK
    rcall 8f
.endm

// One layer, whose operands are \distance bytes apart. The rest is as in `radix4_pass`.
.macro radix2_pass name, twiddles, distance, times, step, advance
local_function \name
    place_pointers 0, \distance
    \twiddles call_radix2
    add_constant y_pointer, -(N / 2 / (\times)) * (\advance)
    ret
8:  sweep radix2_butterfly, \times, \step, 8, \advance
    ret
end_function \name
.endm
