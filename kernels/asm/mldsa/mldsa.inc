// Arithmetic modulo Q = 2^23 - 2^13 + 1 for ML-DSA, with no branch and no table.
//
// A coefficient is three registers in a row. The user names the register `zero`, and the pair
// `mask` in r16-r31.
#pragma once
#include "../common/abi.inc"
#include "../../c/mldsa/parts.h"

.set Q, (1 << 23) - (1 << 13) + 1
.set BETA, TAU * ETA
.set GAMMA1, 1 << (Z_BITS - 1)
.set GAMMA2, (Q - 1) / (2 * HIGH_VALUES)

.macro three first, rest, to, from
    \first \to, \from
    \rest \to + 1, \from + 1
    \rest \to + 2, \from + 2
.endm

.macro three_constant first, rest, to, value
    \first \to, (\value) & 255
    \rest \to + 1, ((\value) >> 8) & 255
    \rest \to + 2, ((\value) >> 16) & 255
.endm

.macro add_three to, from
    three add, adc, \to, \from
.endm

.macro sub_three to, from
    three sub, sbc, \to, \from
.endm

// For r16-r31 only. Sets the carry on a borrow.
.macro sub_constant to, value
    three_constant subi, sbci, \to, \value
.endm

.macro load_next_three to, pointer
    load_next \to, \pointer
    ld \to + 2, \pointer+
.endm

.macro load_three_here to, pointer
    load_here \to, \pointer
    ldd \to + 2, \pointer+2
.endm

.macro store_next_three pointer, from
    store_next \pointer, \from
    st \pointer+, \from + 2
.endm

// Adds Q if the carry is set, in 7 cycles. The carry itself is the low byte of Q.
.macro add_q_on_carry to
    sbc mask, mask
    sbc mask + 1, mask + 1
    andi mask, (Q >> 8) & 255
    andi mask + 1, Q >> 16
    adc \to, zero
    adc \to + 1, mask
    adc \to + 2, mask + 1
.endm

// From [0, 2Q) to [0, Q).
.macro reduce_once value
    sub_constant \value, Q
    add_q_on_carry \value
.endm

// Adds \left * \right to the pair \to, and the carry to the register after it.
.macro add_product to, left, right
    mul \left, \right
    add_pair \to, product
    adc \to + 2, zero
.endm

// The same where no carry can leave the pair.
.macro add_small_product to, left, right
    mul \left, \right
    add_pair \to, product
.endm
