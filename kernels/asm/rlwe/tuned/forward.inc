// The forward NTT after its first two layers, for any input and for noise alike.
#pragma once
#include "passes.inc"

.if RADIX2_PASSES
    radix2_pass forward_stride_64, forward_twiddles_64, 128, 64, 2, 256
.endif
radix4_pass forward_stride_16, forward_twiddles_16, 32, 64, 16, 2, 128, 4
radix4_pass forward_stride_4, forward_twiddles_4, 8, 16, 4, 2, 32, 4

// In the last pass a group is contiguous, so Y only reads and Z only writes.
.macro load_adjacent
    .irp pair, c0, c1, c2, c3
        load_next \pair, Y
    .endr
.endm

.macro call_last_group w1, w2, w3
    load_twiddles \w1, \w2, \w3, 1, odd_scale
    rcall 8f
.endm

// Odd-numbered coefficients take the factor \scale on the way.
.macro last_forward_pass name, store, scale
local_function \name
    .set odd_scale, \scale
    clr zero
    movw z_pointer, y_pointer
    forward_twiddles_1 call_last_group
    ret
8:  radix4_group load_adjacent, \store
    ret
end_function \name
.endm

.macro middle_forward_passes
    .if RADIX2_PASSES
        call forward_stride_64
    .endif
    call forward_stride_16
    call forward_stride_4
.endm
