// Building blocks of the papers' arithmetic, which keeps every coefficient in [0, Q).
//
// A file in reductions/ defines the following, then includes kernels.inc to get every kernel
// of the papers built on them:
//   multiply_inline   arg1 = arg1 * arg2 / RADIX modulo Q, perhaps not fully reduced. It is
//                     what the papers time, and clobbers what a C function may.
//   finish_reduction  brings that result into [0, Q).
//   RADIX             the Montgomery radix modulo Q, or 1.
#pragma once
#include "../../common/ring.inc"

.set wide, 18                   // four registers
.set wide_zero, 26
.set mask, 27

// wide = arg1 * arg2. The outer products go first, so that they are moved and not added:
// the "MOV-and-ADD" order of Liu et al. (2017).
.macro wide_product
    clr wide_zero
    .irp byte, 0, 1
        mul arg1 + \byte, arg2 + \byte
        movw wide + 2 * \byte, product
    .endr
    .irp byte, 0, 1
        mul arg1 + \byte, arg2 + 1 - \byte
        add_pair wide + 1, product
        adc wide + 3, wide_zero
    .endr
.endm

// Shifts the top three bytes of wide, whose top two then hold wide >> (16 - \bits).
.macro shift_wide_left bits
    .rept \bits
        lsl wide + 1
        rol wide + 2
        rol wide + 3
    .endr
.endm

.macro shift_pair_right pair, bits
    .rept \bits
        lsr \pair + 1
        ror \pair
    .endr
.endm

// arg1 -= \quotient * Q modulo 2^16, which is all that a small remainder needs.
.macro subtract_multiple quotient
    ldi mask, QH
    mul \quotient, mask
    sub_pair arg1, \quotient
    sub arg1 + 1, r0
    clr r1
.endm

// The rest need r1 = 0. The carry itself is the low byte of Q.
.macro add_q_on_borrow pair
    sbc mask, mask
    andi mask, QH
    adc \pair, r1
    adc \pair + 1, mask
.endm

// From [0, 2Q) to [0, Q).
.macro reduce_once pair
    add_constant \pair, -Q
    add_q_on_borrow \pair
.endm

// From [0, 4Q) to [0, Q).
.macro reduce_twice pair
    add_constant \pair, -2 * Q
    sbc mask, mask
    mov wide_zero, mask
    andi wide_zero, 2
    andi mask, 2 * QH
    add_pair \pair, wide_zero
    reduce_once \pair
.endm

.macro add_modular to, from
    add_pair \to, \from
    reduce_once \to
.endm

.macro sub_modular to, from
    sub_pair \to, \from
    add_q_on_borrow \to
.endm
