// cdt_low(poly, signs, draws): the CDT-low sampler of Liu et al. (2017), 4.2.4.
// Out: N coefficients in [-NOISE_MAX, NOISE_MAX] modulo Q; returns the first unused draw.
//
// A guide table takes the first byte to the thresholds that may tie with it. The second byte is
// always compared, but used up only after a tie. That takes constant time, yet the guide table,
// the thresholds and the buffer itself are all read at secret addresses.
#include "../../common/ring.inc"
#include "../../../tables/cdt_low.inc"
#include "signs.inc"

.set sign_pointer, arg2
.set draw, 18
.set bound, 20
.set magnitude, 24
.set mask, 25
.set signs, 16
.set bytes_left, 17
.set bits_left, 15

// Stored less one, so that the padding is above every draw.
.macro last_draws thresholds:vararg
    .irp threshold, \thresholds
        .word \threshold - 1
    .endr
.endm

flash_table guide_and_bounds, 256
    cdt_low_guide plain_bytes
    cdt_low_thresholds last_draws
    .fill CDT_LOW_LONGEST_TIE, 2, 0xFFFF
end_table guide_and_bounds

.macro compare_with_next_bound
    load_next_flash bound
    cp bound, draw
    cpc bound + 1, draw + 1
    adc magnitude, r1
.endm

function cdt_low
    save_registers
    movw y_pointer, arg1
    movw x_pointer, arg3
    ldi bytes_left, N / 8
1:  movw z_pointer, sign_pointer
    ld signs, Z+
    movw sign_pointer, z_pointer
    ldi mask, 8
    mov bits_left, mask
2:  ld draw + 1, X+
    ld draw, X
    mov z_pointer, draw + 1
    ldi z_pointer + 1, hi8(guide_and_bounds)
    lpm magnitude, Z
    mov z_pointer, magnitude
    lsl z_pointer
    inc z_pointer + 1
    compare_with_next_bound
    sub bound + 1, draw + 1
    cpi bound + 1, 1
    clr mask
    rol mask
    add x_pointer, mask
    adc x_pointer + 1, r1
    .rept CDT_LOW_LONGEST_TIE - 1
        compare_with_next_bound
    .endr
    apply_sign
    store_coefficient
    repeat_from 2b, bits_left
    repeat_from 1b, bytes_left
    movw arg1, x_pointer
    restore_and_return
end_function cdt_low
