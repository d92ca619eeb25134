// Lazy Cooley-Tukey butterflies, two layers at a time, for both directions of the NTT.
//
// Coefficients are unsigned 16-bit values that stay near BIAS * Q, so a + w * b and a - w * b
// need no correction. Only the operand a is ever reduced, and the factor SHRINK that this
// leaves on it goes into the layer's twiddles too. Q = 7681 has room for two layers between
// reductions, and Q = 12289 for one. "Lazy" below means in [256 * BIAS, 2^16); the test
// `bounds` proves that for the twiddles in use.
#pragma once
#include "arithmetic.inc"

.if Q < 8192
    .set BIAS, 4
    .set REDUCE_TWICE, 0
.else
    .set BIAS, 2
    .set REDUCE_TWICE, 1
.endif

// Both directions end with three radix-4 passes, and N = 512 has a radix-2 pass before them.
.set RADIX2_PASSES, N / 512
.set LATE_REDUCTIONS, RADIX2_PASSES + 3 * (1 + REDUCE_TWICE)

.set c0, 24                     // the four coefficients of a group; SUBI needs c0 and c1 high
.set c1, 26
.set c2, 2
.set c3, 4
.set spare, 6                   // a pair
.set spare_byte, 12
.set twiddle1, 16               // four registers each
.set twiddle2, 20
.set twiddle3, 8
.set qh, 13
.set minus_bias, 14             // -BIAS * QH
.set count, 15
.set zero, 15                   // in code that needs no `count`

.macro load_constants
    ldi twiddle1, QH
    mov qh, twiddle1
    ldi twiddle1, (-BIAS * QH) & 255
    mov minus_bias, twiddle1
.endm

// r1:r0 = SHRINK * a + BIAS * Q, in (BIAS * Q - 256, BIAS * Q + Q), for a lazy a whose high
// byte has already lost BIAS. That supplies the low byte of BIAS * Q.
.macro shrink_lowered low, high
    mul \low, qh
    sub r0, \high
    sbc r1, minus_bias
.endm

.macro shrink pair
    subi \pair + 1, BIAS
    shrink_lowered \pair, \pair + 1
.endm

// \difference = a - t and t = a + t, where a is a pair and t any two registers.
.macro add_and_subtract difference, a, t_low, t_high
    movw \difference, \a
    sub \difference, \t_low
    sbc \difference + 1, \t_high
    add \t_low, \a
    adc \t_high, \a + 1
.endm

// Loads a group's twiddles. \shrunk1 says whether its first layer reduces.
.macro load_twiddles w1, w2, w3, shrunk1=1, scale2=1
    set_power layer1_scale, SHRINK, \shrunk1
    set_power layer2_scale, SHRINK, REDUCE_TWICE
    .set layer2_scale, (layer2_scale * (\scale2)) % Q
    load_factor twiddle1, \w3 * layer2_scale
    movw twiddle3, twiddle1
    movw twiddle3 + 2, twiddle1 + 2
    load_factor twiddle1, \w1 * layer1_scale
    load_factor twiddle2, \w2 * layer2_scale
.endm

// The three stages of a radix-4 group, in 110 or 120 cycles with the two `shrink`s:
//   u, v = c0 +- w1 c2;  p, r = c1 +- w1 c3;  outputs u + w2 p, u - w2 p, v + w3 r, v - w3 r.
// Products take over the registers that earlier ones freed, which saves every move.

// Leaves w1 c2 in (spare + 1, spare_byte).
.macro multiply_c2
    multiply spare, spare_byte, c2, c2 + 1, twiddle1
.endm

// Leaves w3 r in (c1 + 1, c2) and w2 p in (c3 + 1, c1).
.macro multiply_odd_half shrunk=1
    multiply c2, spare, c3, c3 + 1, twiddle1
    .if \shrunk
        shrink c1
        add_and_subtract c3, product, c2 + 1, spare
    .else
        add_and_subtract c3, c1, c2 + 1, spare
    .endif
    multiply c1, c2, c3, c3 + 1, twiddle3
    multiply c3, c1, c2 + 1, spare, twiddle2
.endm

// Takes c0 in r1:r0, less 256 * BIAS if REDUCE_TWICE. Hands each two outputs to \store, with
// the pointer that they belong to. The register c3 is free by then.
.macro finish_group store
    .if REDUCE_TWICE
        add_and_subtract c0, product, spare + 1, spare_byte
        shrink_lowered spare + 1, spare_byte
    .else
        movw c0, product
        sub c0, spare + 1
        sbc c0 + 1, spare_byte
        add r0, spare + 1
        adc r1, spare_byte
    .endif
    add_and_subtract spare, product, c3 + 1, c1
    \store Y, y_pointer, c3 + 1, c1, spare
    .if REDUCE_TWICE
        shrink_lowered c0, c0 + 1
        add_and_subtract spare, product, c1 + 1, c2
    .else
        add_and_subtract spare, c0, c1 + 1, c2
    .endif
    \store Z, z_pointer, c1 + 1, c2, spare
.endm

.macro radix4_group load, store
    \load
    multiply_c2
    multiply_odd_half
    shrink c0
    .rept REDUCE_TWICE * BIAS
        dec r1
    .endr
    finish_group \store
.endm
