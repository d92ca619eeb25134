// Our sampler: the 16-bit cumulative table of Liu et al. (2017), at a fixed 17 bits a sample,
// computed while the AES engine makes the next block.
//
//   sample_noise(bytes, seed)   Out: N signed bytes in [-NOISE_MAX, NOISE_MAX].
//   sample_poly(poly, seed)     Out: the same values as N coefficients in [0, Q).
//
// One block gives the signs of 128 samples, lowest bit first, and the next sixteen give their
// little-endian 16-bit draws. A magnitude is the number of thresholds at or below its draw.
// Constant time. The look-ups have secret addresses, unless SCAN_THRESHOLDS replaces them.
#include "../random/aes_engine.inc"
#include "../../tables/cdt_low.inc"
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
        sbc magnitude, r1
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

// Three pages. Every high byte but 255 has at most one threshold, so the first two settle
// it; the third adds what the low byte gives when the high byte is 255.
flash_table magnitude_pages, 256
    cdt_low_page_magnitudes plain_bytes
    cdt_low_page_thresholds plain_bytes
    cdt_low_page_tail plain_bytes
end_table magnitude_pages

.macro find_magnitude draw
    mov z_pointer, \draw + 1
    ldi z_pointer + 1, hi8(magnitude_pages)
    lpm magnitude, Z
    inc z_pointer + 1
    lpm
    cp \draw, r0
    sbc magnitude, r1
    subi z_pointer, 255
    sbc z_pointer, z_pointer
    com z_pointer
    and z_pointer, \draw
    inc z_pointer + 1
    lpm
    add magnitude, r0
.endm

#endif

.macro store_byte
    st Y+, magnitude
.endm

.macro sampler name, store
function \name
    save_registers
    movw y_pointer, arg1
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
    .irp offset, 0, 2, 4, 6, 8, 10, 12, 14
        find_magnitude block + \offset
        apply_sign
        \store
    .endr
    mov mask, blocks_left
    andi mask, 15
    breq 4f
    rjmp 2b
4:  brts 5f
    rjmp 1b
5:  restore_and_return
end_function \name
.endm

sampler sample_noise, store_byte
sampler sample_poly, store_coefficient
