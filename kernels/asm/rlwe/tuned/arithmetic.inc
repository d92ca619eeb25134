// Arithmetic modulo Q = 256 * QH + 1, with no branch and no table.
//
// Since 256 * QH = -1, dividing by 256 takes one MUL: x / 256 = (x >> 8) - QH * (x & 255).
// Every macro here needs QH in the register `qh`, and clobbers r0 and r1.
#pragma once
#include "../../common/ring.inc"

// Each reduction multiplies a value by SHRINK = -1/256; GROW undoes that.
.set SHRINK, QH
.set GROW, Q - 256

// Puts the constant \w into four registers from \to, in r16-r31, as `multiply` wants it:
// W0 = 2^8 w and W1 = 2^16 w modulo Q, the latter written as 256 * high - low.
.macro load_factor to, w
    .set factor_w0, (((\w) % Q) * 256) % Q
    .set factor_w1, (factor_w0 * 256) % Q
    load_constant \to, factor_w0
    ldi \to + 2, (-factor_w1) & 255
    ldi \to + 3, (factor_w1 + 255) >> 8
.endm

// (\scratch + 1, \high) = w * b = (b_low * W0 + b_high * W1) / 256, in 20 cycles.
// In: any unsigned 16-bit b. Out: in (-Q, 2Q). \scratch is a pair; its low byte ends up free.
.macro multiply scratch, high, b_low, b_high, factor
    mul \b_low, \factor
    movw \scratch, product
    mul \b_high, \factor + 2
    sub_pair \scratch, product
    sbc \high, \high
    mul \b_low, \factor + 1
    add \scratch + 1, r0
    adc \high, r1
    mul \b_high, \factor + 3
    add \scratch + 1, r0
    adc \high, r1
    mul \scratch, qh
    sub \scratch + 1, r0
    sbc \high, r1
.endm

// \to = a * b / 2^16, or (a * b + \addend) / 2^16, in 25 or 28 cycles. All are pairs.
// In: a in [0, Q), any unsigned b and addend. Out: in (-Q, Q). Needs the register `zero`.
.macro montgomery_product to, a, b, scratch, addend
    mul \a, \b
    movw \scratch, product
    mul \a + 1, \b + 1
    movw \to, product
    mul \a, \b + 1
    .ifnb \addend
        // 255 * 255 + 255 + 1 still fits in r1:r0.
        add \scratch, \addend
        adc r0, \addend + 1
        adc r1, zero
    .endif
    add \scratch + 1, r0
    adc \to, r1
    adc \to + 1, zero
    mul \a + 1, \b
    add \scratch + 1, r0
    adc \to, r1
    adc \to + 1, zero
    mul \scratch, qh
    sub \scratch + 1, r0
    sbc \to, r1
    sbc \to + 1, zero
    mul \scratch + 1, qh
    sub_pair \to, product
.endm

// Adds Q to \pair if the carry is set, in 4 cycles. The carry itself is the low byte of Q.
.macro add_q_on_carry pair, mask
    sbc \mask, \mask
    and \mask, qh
    adc \pair, zero
    adc \pair + 1, \mask
.endm

// From (-Q, Q) to [0, Q), in 5 cycles.
.macro make_positive pair, mask
    cp qh, \pair + 1
    add_q_on_carry \pair, \mask
.endm

// r1:r0 = SHRINK * x in [0, Q), for any unsigned 16-bit x, in 8 cycles.
.macro shrink_fully low, high, mask
    mul \low, qh
    sub r0, \high
    sbc r1, zero
    add_q_on_carry product, \mask
.endm
