// The rejection samplers of ML-DSA that see secrets. Each releases its accept bits, and is otherwise
// constant time, with no secret addresses.
#include "mldsa.inc"
#include "avrct.h"

.set random_byte, 24
.set candidate, 25
.set constant, 19

.macro keep_if_small
    andi candidate, 15
    cpi candidate, 16 - 16 % (2 * ETA + 1)
    avrct_declassify C, "a half byte that ExpandS rejects is independent of those that it keeps"
    brsh .Lrejected\@
    .if ETA == 2
        ldi constant, 52
        mul candidate, constant
        ldi constant, 5
        mul r1, constant
        sub candidate, r0
    .endif
    st Z+, candidate
.Lrejected\@:
.endm

// mldsa_sample_small(values, end, bytes, length): the loop of Algorithm 31 on 1 to 255 bytes. Writes
// ETA - s, one to a byte, until `end`, which it may pass by one. Returns how far it has come.
function mldsa_sample_small
    movw z_pointer, arg1
    movw x_pointer, arg3
1:  ld random_byte, X+
    mov candidate, random_byte
    keep_if_small
    mov candidate, random_byte
    swap candidate
    keep_if_small
    cp z_pointer, arg2
    cpc z_pointer + 1, arg2 + 1
    brsh 2f
    dec arg4
    brne 1b
2:  movw arg1, z_pointer
    clr r1
    ret
end_function mldsa_sample_small

.set terms_left, 25
.set bits_left, 18
.set sign, 19

// mldsa_sample_signs(c, bytes): gives each term its sign, from the first TAU bits.
function mldsa_sample_signs
    movw z_pointer, arg1
    movw x_pointer, arg2
    ldi terms_left, TAU
1:  ld random_byte, X+
    ldi bits_left, 8
2:  mov sign, random_byte
    andi sign, 1
    lsr random_byte
    st Z+, r1
    st Z+, sign
    dec terms_left
    breq 3f
    dec bits_left
    brne 2b
    rjmp 1b
3:  ret
end_function mldsa_sample_signs

.set placed, arg2
.set i, 23
.set j, 19
.set moves, 20
.set earlier_left, 21

// mldsa_sample_positions(c, placed, bytes, length): the loop of Algorithm 29 on 1 to 255 bytes, after
// fewer than TAU terms. Returns how many are placed now. A term that stands at j moves to i.
function mldsa_sample_positions
    movw x_pointer, arg3
1:  mov i, placed
    subi i, TAU
    ld j, X+
    cp i, j
    avrct_declassify C, "a position that SampleInBall rejects is independent of those that it keeps"
    brlo 4f
    movw z_pointer, arg1
    mov earlier_left, placed
    eor i, j
    rjmp 3f
2:  ld r0, Z
    mov moves, r0
    eor moves, j
    cpi moves, 1
    sbc moves, moves
    and moves, i
    eor r0, moves
    st Z, r0
    adiw z_pointer, 2
3:  subi earlier_left, 1
    brsh 2b
    st Z, j
    inc placed
    cpi placed, TAU
    breq 5f
4:  dec arg4
    brne 1b
5:  mov arg1, placed
    ret
end_function mldsa_sample_positions
