// Arithmetic modulo Q = 256 * QH + 1 for ML-KEM, with no branch and no table.
//
// Since 256 * QH = -1, dividing by 256 takes one MUL: x / 256 = (x >> 8) - QH * (x & 255).
// The macros need QH in the register `qh`, and clobber r0 and r1.
#pragma once
#include "../common/abi.inc"
#include "../../c/mlkem/parts.h"

.set QH, 13
.set Q, 256 * QH + 1

.set qh, 25

// A constant factor w is four bytes: W0 = 2^8 w and W1 = 2^16 w modulo Q, the latter written as
// 256 * high - low.
.macro find_factor w
    .set factor_w0, (((\w) % Q) * 256) % Q
    .set factor_w1, (factor_w0 * 256) % Q
.endm

.macro factor_bytes values:vararg
    .irp w, \values
        find_factor \w
        .byte factor_w0 & 255, factor_w0 >> 8, (-factor_w1) & 255, (factor_w1 + 255) >> 8
    .endr
.endm

// From Z in flash.
.macro load_factor to
    load_next_flash \to
    load_next_flash \to + 2
.endm

// (\to + 1, \to + 2) = w * b = (b_low * W0 + b_high * W1) / 256, in 20 cycles. \to is even.
// In: any unsigned b. Out: in (-Q, 2Q), and below Q + 200 if b is below 4096.
.macro multiply to, b, factor
    mul \b, \factor
    movw \to, product
    mul \b + 1, \factor + 2
    sub_pair \to, product
    sbc \to + 2, \to + 2
    mul \b, \factor + 1
    add_pair \to + 1, product
    mul \b + 1, \factor + 3
    add_pair \to + 1, product
    mul \to, qh
    sub_pair \to + 1, product
.endm

// From any unsigned value to [0, 2Q), in 8 cycles. 19 / 256 is just below 256 / Q.
.macro reduce pair, temp
    ldi \temp, 19
    mul \pair + 1, \temp
    mov \temp, r1
    mul \temp, qh
    sub \pair, \temp
    sbc \pair + 1, r0
.endm
