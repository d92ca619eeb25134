// Gives a sampler's magnitude its sign, without a branch. Needs r1 = 0, and `magnitude`,
// `mask` and `signs` to be named.
#pragma once

// Uses up the lowest bit of `signs`.
.macro apply_sign
    lsr signs
    sbc mask, mask
    eor magnitude, mask
    sub magnitude, mask
.endm

// Stores the signed byte at Y as a coefficient in [0, Q). A negative x stands for x - 256.
.macro store_coefficient
    mov mask, magnitude
    lsl mask
    sbc mask, mask
    andi mask, QH - 1
    adc magnitude, r1
    adc mask, r1
    st Y+, magnitude
    st Y+, mask
.endm
