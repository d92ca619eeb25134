// Our sampler: the 16-bit cumulative table of Liu et al. (2017), at a fixed 17 bits a sample,
// computed while the AES engine makes the next block.
//
// One block gives the signs of 128 samples, lowest bit first, and the next sixteen give their
// little-endian 16-bit draws. A magnitude is the number of thresholds at or below its draw.
// Constant time. The look-ups have secret addresses, unless SCAN_THRESHOLDS replaces them.
#pragma once
#include "../../common/ring.inc"
#include "../../common/random/aes_engine.inc"
#include "../../../tables/cdt_low.inc"
#include "signs.inc"

.set blocks_left, 24
.set signs, 25
.set magnitude, 26
.set mask, 27

#ifdef SCAN_THRESHOLDS

.set draw_low, 30
.set bound_high, 31

// Thresholds that share a high byte load it once.
.macro count_below thresholds:vararg
    .irp threshold, \thresholds
        .if (\threshold >> 8) != loaded_high
            .set loaded_high, \threshold >> 8
            ldi bound_high, loaded_high
        .endif
        cpi draw_low, \threshold & 255
        cpc draw_high, bound_high
        sbci magnitude, 0
    .endr
.endm

.macro find_magnitude draw
    .set draw_high, \draw + 1
    .set loaded_high, -1
    mov draw_low, \draw
    ldi magnitude, NOISE_MAX
    cdt_low_thresholds count_below
.endm

#else

// `magnitude_pages` has three. Every high byte but 255 has at most one threshold, so the first
// two settle it. The third adds what the low byte gives when the high byte is 255; otherwise
// its last entry is read, which the first page allows for.
.macro find_magnitude draw
    mov z_pointer, \draw + 1
    ldi z_pointer + 1, hi8(magnitude_pages)
    lpm magnitude, Z
    inc z_pointer + 1
    lpm
    cp \draw, r0
    sbci magnitude, 0
    subi z_pointer, 255
    sbc z_pointer, z_pointer
    or z_pointer, \draw
    inc z_pointer + 1
    lpm
    add magnitude, r0
.endm

#endif

// `magnitude` = the sample of the pair \draw, in [-NOISE_MAX, NOISE_MAX]. Clobbers r0, `mask` and Z.
.macro next_sample draw
    find_magnitude \draw
    apply_sign
.endm

// Runs \body on each of the N/8 blocks of draws. It must take their eight samples in order and
// end with r1 = 0. Y is its own, and so is each register of `block` once sampled.
.macro for_each_block_of_draws body, argument
    call stream_open
    clt
    ldi blocks_left, N / 8
1:  call stream_next
    .irp offset, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
        push block + \offset
    .endr
2:  dec blocks_left
    brne 3f
    set
3:  call stream_next
    pop signs
    \body \argument
    mov mask, blocks_left
    andi mask, 15
    breq 4f
    rjmp 2b
4:  brts 5f
    rjmp 1b
5:
.endm
