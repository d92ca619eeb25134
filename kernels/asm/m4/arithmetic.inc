// Arithmetic modulo Q on two signed 16-bit coefficients to a word. It is Plantard's method, which
// Huang et al. (2022) brought to signed values and to this core.
//
// A constant w is kept as the 32-bit fraction w / Q. SMULW then gives the fractional part of
// x w / Q in 16 bits, which is the product's place on the circle of residues, and one more
// multiplication by Q reads the residue off. Neighbouring residues are 2^16 / Q > 5 apart.
// For any 16-bit x, a place is too low by less than 1.25 or too high by at most 0.25.
#pragma once
#include "common.inc"

#define FRACTION(w) (((((w) % Q) << 32) + HALF_Q) / Q)

// Half a turn, so that the signed places run from residue 0 to Q - 1, and 3 for the error of two
// places. It is also near enough to 2^15 to round a signed residue.
.set HALF_TURN, 0x8000 + 3

// How many centred residues can be summed in a signed halfword: 8 or 5.
.set MOST_TERMS, 0x7FFF / HALF_Q

temporary .req r7
modulus .req r8
half_turn .req r9
one .req r10

.macro load_arithmetic_constants
    load_constant modulus, Q
    load_constant half_turn, HALF_TURN
    load_constant one, FRACTION(1)
.endm

.macro fractions values:vararg
    .irp value, \values
        .word FRACTION(\value)
    .endr
.endm

// \to = both halves of \pair times \factor, each in [-HALF_Q, HALF_Q]. Clobbers \pair and `temporary`.
.macro multiply_pair to, pair, factor
    smulwb temporary, \factor, \pair
    smulwt \pair, \factor, \pair
    smlabb temporary, temporary, modulus, half_turn
    smlabb \pair, \pair, modulus, half_turn
    pkhtb \to, \pair, temporary, asr #16
.endm

.macro centre_pair pair
    multiply_pair \pair, \pair, one
.endm

// \high = the residues in [0, Q) of two places that include HALF_TURN. \origin holds Q << 15.
.macro read_pair low, high, origin
    smlabb \low, \low, modulus, \origin
    smlabb \high, \high, modulus, \origin
    pkhtb \high, \high, \low, asr #16
.endm
