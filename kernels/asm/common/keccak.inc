// How the state of Keccak lies in RAM.
//
// It is interleaved: byte z of a lane holds its bits z, z + 8, z + 16 and so on. A lane's rotation
// then only renumbers its bytes and rotates each by itself. A slice is byte z of all 25 lanes.
// The slices lie in falling order within one 256-byte page, so that a pointer's low byte finds any.
#pragma once
#include "abi.inc"

.set SLICE_BYTES, 25
.set STATE_BYTES, 8 * SLICE_BYTES

// Lanes x + 5 y whose bit is set here are kept inverted, so that AND or OR can mostly do without
// the NOT of chi. Any set would work; a search found this one.
.set KEPT_INVERTED, 0x1D21A06

// Calls \action with x, y and the offset of rho (FIPS 202, Table 2), in the order of a slice's
// bytes. Lanes whose offsets agree modulo 8 move to the same slice, and so are neighbours.
.macro for_each_lane action
    .set place, 0
    three_lanes \action, 0, 0, 0,     4, 3, 8,     3, 4, 56
    three_lanes \action, 1, 0, 1,     3, 2, 25,    0, 3, 41
    three_lanes \action, 1, 2, 10,    0, 4, 18,    1, 4, 2
    three_lanes \action, 4, 0, 27,    0, 2, 3,     2, 2, 43
    three_lanes \action, 3, 0, 28,    0, 1, 36,    1, 1, 44
    one_lane \action, 4, 1, 20
    three_lanes \action, 1, 3, 45,    3, 3, 21,    2, 4, 61
    three_lanes \action, 2, 0, 62,    2, 1, 6,     4, 4, 14
    three_lanes \action, 3, 1, 55,    4, 2, 39,    2, 3, 15
.endm

.macro three_lanes action, x0, y0, offset0, x1, y1, offset1, x2, y2, offset2
    one_lane \action, \x0, \y0, \offset0
    one_lane \action, \x1, \y1, \offset1
    one_lane \action, \x2, \y2, \offset2
.endm

.macro one_lane action, x, y, offset
    \action \x, \y, \offset
    .set place, place + 1
.endm
