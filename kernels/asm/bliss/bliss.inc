// What the assembly of BLISS shares: the parameter set, and arithmetic modulo 2Q.
#pragma once
#include "../common/ring.inc"
#include "../../tables/bliss_parameters.h"

#if BLISS_GREEDY && BLISS_SET != 1
#error "BLISS_GREEDY is for BLISS-I"
#elif BLISS_GREEDY
// P_max of BLISS-B: |S|^2 is at most 5 BLISS_ONES + 5.
.set NORM_CEILING, BLISS_KAPPA * (5 * BLISS_ONES + 5)
#else
.set NORM_CEILING, BLISS_NORM_CEILING
#endif

// Adds 2Q to \pair if the carry is set. \mask is a pair in r16-r31.
.macro add_2q_on_carry pair, mask
    sbc \mask, \mask
    mov \mask + 1, \mask
    andi \mask, (2 * Q) & 255
    andi \mask + 1, (2 * Q) >> 8
    add_pair \pair, \mask
.endm

// From a signed value in [-2Q, 2^15) to [0, 2Q), in 16 cycles.
.macro reduce_mod_2q pair, mask
    mov \mask, \pair + 1
    lsl \mask
    add_2q_on_carry \pair, \mask
    add_constant \pair, -2 * Q
    add_2q_on_carry \pair, \mask
.endm

// Leaves a value in [0, 2Q), divided by 2^d and rounded, in the high byte: from 0 to p inclusive.
.macro drop_bits pair
    add_constant \pair, (1 << (BLISS_DROPPED_BITS - 1))
    .rept BLISS_DROPPED_BITS - 8
        lsr \pair + 1
    .endr
.endm

// Adds the byte \value, sign-extended, to \pair. Clobbers \value.
.macro add_signed_byte pair, value, zero
    add \pair, \value
    adc \pair + 1, \zero
    lsl \value
    sbc \pair + 1, \zero
.endm

// Negates \pair if \mask is 0xFF, and leaves it if \mask is 0.
.macro negate_if pair, mask
    eor \pair, \mask
    eor \pair + 1, \mask
    sub \pair, \mask
    sbc \pair + 1, \mask
.endm

// A row of a generated list: four times a number of 64 bits and one of 16.
.macro wide_entries wide0, word0, wide1, word1, wide2, word2, wide3, word3
    wide_entry \wide0, \word0
    wide_entry \wide1, \word1
    wide_entry \wide2, \word2
    wide_entry \wide3, \word3
.endm

.set ENTRY_BYTES, 10

.macro wide_entry wide, word
    .quad \wide
    .word \word
.endm
