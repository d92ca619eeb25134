// bliss_sample(poly): N Gaussian samples x1 + k x2, with x1 and x2 from a narrower table, as in
// Poeppelmann, Ducas and Gueneysu (2014), section 3. Reads the open generator.
// Out: signed coefficients of magnitude below (k + 1) CDT_ENTRIES, which is less than 4096.
// NOT constant time: the search and the number of random bytes depend on the sample.
//
// A magnitude is the last i whose threshold T[i] is above a uniform r. The first byte of r picks
// a short-cut interval, and more are drawn only while r ties with a threshold.
#include "bliss.inc"
#include "../../tables/bliss_cdt.inc"

.set SEARCH_BIT, 7

flash_table bliss_cdt_guide, 256
    cdt_interval_starts plain_bytes
    cdt_interval_widths plain_bytes
end_table bliss_cdt_guide

flash_table bliss_cdt_exponents
    cdt_exponents plain_bytes
end_table bliss_cdt_exponents

flash_table bliss_cdt_mantissas
    cdt_mantissas plain_bytes
end_table bliss_cdt_mantissas

// Each column of mantissa bytes has a length and an address. One of length 0 ends the list.
.macro cdt_column length, start
    .word \length, bliss_cdt_mantissas + \start
.endm

flash_table bliss_cdt_columns
    cdt_columns cdt_column
    .word 0
end_table bliss_cdt_columns

variable cdt_block, 16
variable cdt_uniform, CDT_LONGEST_THRESHOLD

// All of these outlast generator_read. Y is on the next random byte.
.set first, 2                   // a pair
.set out, 4                     // a pair
.set signs, 6
.set multiplier, 7
.set middle, 8                  // a pair
.set width, 10
.set half, 11
.set drawn, 12                  // bytes of r after the first
.set depth, 13
.set column, 14                 // negative within the threshold's leading zeros
.set groups_left, 15
.set magnitude, 16              // a pair
.set digit, 18
.set temp, 20                   // a pair

.macro next_byte to
    cpi y_pointer, lo8(cdt_block + 16)
    brne .Lready\@
    call bliss_cdt_refill
.Lready\@:
    ld \to, Y+
.endm

.macro find_uniform
    load_address x_pointer, cdt_uniform
    add x_pointer, depth
    adc x_pointer + 1, r1
.endm

.macro base_sample
    next_byte z_pointer
    ldi z_pointer + 1, hi8(bliss_cdt_guide)
    lpm magnitude, Z
    clr magnitude + 1
    sbrc magnitude, SEARCH_BIT
    call bliss_cdt_search
    lsr signs
    sbc temp, temp
    negate_if magnitude, temp
.endm

function bliss_sample
    save_registers
    movw out, arg1
    load_address y_pointer, cdt_block + 16
    ldi temp, CDT_MULTIPLIER
    mov multiplier, temp
    ldi temp, N / 4
    mov groups_left, temp
1:  next_byte signs
    .rept 4
        base_sample
        movw first, magnitude
        base_sample
        mul magnitude, multiplier
        add_pair first, product
        mul magnitude + 1, multiplier
        add first + 1, r0
        movw x_pointer, out
        store_next X, first
        movw out, x_pointer
    .endr
    repeat_from 1b, groups_left
    restore_and_return
end_function bliss_sample

local_function bliss_cdt_refill
    clr r1
    load_address y_pointer, cdt_block
    movw arg1, y_pointer
    jmp generator_read
end_function bliss_cdt_refill

// Bisects the `width` thresholds after `magnitude`, which all share their first byte with r.
local_function bliss_cdt_search
    andi magnitude, (1 << SEARCH_BIT) - 1
    inc z_pointer + 1
    lpm width, Z
    next_byte digit
    // Most intervals hold one threshold, with no leading zero, and its second byte decides.
    ldi temp, 1
    cpse width, temp
    rjmp 1f
    movw z_pointer, magnitude
    subi z_pointer, lo8(-(bliss_cdt_mantissas + CDT_ENTRIES + 1))
    sbci z_pointer + 1, hi8(-(bliss_cdt_mantissas + CDT_ENTRIES + 1))
    lpm r0, Z
    cp digit, r0
    breq 1f
    adc magnitude, magnitude + 1
    ret
1:  sts cdt_uniform, digit
    mov drawn, temp
    clr r1
.Lbisect:
    mov half, width
    lsr half
    adc half, r1
    movw middle, magnitude
    add middle, half
    adc middle + 1, r1
    load_address z_pointer, bliss_cdt_exponents
    add_pair z_pointer, middle
    lpm column, Z
    neg column
    clr depth
.Lnext_digit:
    cp depth, drawn
    brne 2f
    next_byte temp
    find_uniform
    st X, temp
    inc drawn
2:  clr digit
    inc column
    brmi 3f
    ldi temp, 4
    mul column, temp
    movw z_pointer, product
    clr r1
    subi z_pointer, lo8(-(bliss_cdt_columns))
    sbci z_pointer + 1, hi8(-(bliss_cdt_columns))
    load_next_flash temp
    cp middle, temp
    cpc middle + 1, temp + 1
    brsh .Lnot_below
    load_next_flash temp
    movw z_pointer, temp
    add_pair z_pointer, middle
    lpm digit, Z
3:  find_uniform
    ld temp, X
    inc depth
    cp temp, digit
    breq .Lnext_digit
    brsh .Lnot_below
    movw magnitude, middle
    sub width, half
    brne .Lagain
    ret
.Lnot_below:
    mov width, half
    dec width
    brne .Lagain
    ret
.Lagain:
    rjmp .Lbisect
end_function bliss_cdt_search
