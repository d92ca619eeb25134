// The constants of the ring that RING_N and RING_Q select.
#pragma once
#include "abi.inc"
#include "../../tables/parameters.h"

.set N, RING_N
.set Q, RING_Q
.set QH, Q >> 8                 // both moduli are 256 * QH + 1
.set POLY_BYTES, 2 * N

// A row of a generated list as 16-bit words, each times table_scale modulo Q.
.macro scaled_words values:vararg
    .irp value, \values
        .word (\value * table_scale) % Q
    .endr
.endm

// Sets \symbol to \base to the power \exponent modulo Q, at assembly time.
.macro set_power symbol, base, exponent
    .set \symbol, 1
    .rept \exponent
        .set \symbol, (\symbol * (\base)) % Q
    .endr
.endm
