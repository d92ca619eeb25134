// bliss_accept(norm, dot, random): the rejection step. Returns 1 with probability
//     exp(-(K - norm) / 2 sigma^2) / cosh(dot / sigma^2),   K = sigma^2 / alpha^2,
// and releases that bit. A norm above floor(K) counts as floor(K). BLISS-B lowers floor(K) to its P_max.
// In:  norm = |S c|^2; dot = <z, S c> in (-2^26, 2^26); 72 random bytes, which it overwrites.
// Constant time. The table addresses in flash are secret.
//
// With e(x) = exp(-x / 2 sigma^2), the probability is e(K - norm + 2 |dot|) / ((1 + e(4 |dot|)) / 2).
// Each e is a product of table entries, one for each nibble of x. The numerator is kept as m / 2^k,
// so that it loses no precision however small it is, and nothing is divided: the attempt stands if
// k random bits are zero and a uniform number times the denominator is below m.
// For k >= 512 it never stands.
#include "bliss.inc"
#include "../../tables/bliss_exponentials.inc"
#include "avrct.h"

.set ROW_BYTES, 16 * ENTRY_BYTES
.set ZERO_TEST_BYTES, 64

flash_table bliss_numerator_factors
    numerator_factors wide_entries
end_table bliss_numerator_factors

flash_table bliss_denominator_factors
    denominator_factors wide_entries
end_table bliss_denominator_factors

// Two ways to write 1: as it is, and with a factor 1/2 moved from the exponent to the mantissa.
flash_table bliss_unit_factors
    wide_entry -1, 0
    wide_entry 0x8000000000000000, -1
end_table bliss_unit_factors

.set mantissa, 2                // eight registers: a fraction of 64 bits
.set partial, 10                // eight registers
.set digit, 18
.set carry, 19
.set zero, 20
.set count, 21
.set argument, 22               // four registers; `norm` arrives here
.set exponent, 26               // a pair
.set dot, 18                    // four registers, on entry
.set slack, 26                  // four registers, on entry
.set random_argument, 16

.macro four_bytes first, rest, to, from
    \first \to, \from
    .irp offset, 1, 2, 3
        \rest \to + \offset, \from + \offset
    .endr
.endm

.macro multiply_by_entry table
    load_address z_pointer, \table
    call bliss_multiply_by_entry
.endm

// mantissa / 2^exponent = e(argument), for an argument below 2^28.
.macro exponential table
    ldi digit, 255
    ldi digit + 1, 255
    .irp offset, 0, 2, 4, 6
        movw mantissa + \offset, digit
    .endr
    load_constant exponent, 0
    .irp nibble, 0, 1, 2, 3, 4, 5, 6
        mov digit, argument + \nibble / 2
        .if \nibble % 2
            swap digit
        .endif
        andi digit, 15
        multiply_by_entry \table + \nibble * ROW_BYTES
    .endr
.endm

function bliss_accept
    save_registers
    // dot becomes 2 |dot|.
    mov r0, dot + 3
    lsl r0
    sbc r0, r0
    .irp offset, 0, 1, 2, 3
        eor dot + \offset, r0
    .endr
    sub dot, r0
    .irp offset, 1, 2, 3
        sbc dot + \offset, r0
    .endr
    four_bytes add, adc, dot, dot
    // The numerator's argument waits on the stack. The fraction of K is in its table.
    load_constant slack, NORM_CEILING
    load_constant slack + 2, (NORM_CEILING >> 16)
    four_bytes sub, sbc, slack, argument
    sbc r0, r0
    com r0
    .irp offset, 0, 1, 2, 3
        and slack + \offset, r0
    .endr
    four_bytes add, adc, slack, dot
    .irp offset, 3, 2, 1, 0
        push slack + \offset
    .endr
    four_bytes add, adc, dot, dot
    movw argument, dot
    movw argument + 2, dot + 2
    movw y_pointer, random_argument
    clr zero

    clt
    exponential bliss_denominator_factors
    sec
    .irp offset, 7, 6, 5, 4, 3, 2, 1, 0
        ror mantissa + \offset
    .endr
    set
    call bliss_multiply_fraction
    sbiw y_pointer, 8
    .irp offset, 0, 1, 2, 3, 4, 5, 6, 7
        std Y + \offset, mantissa + \offset
    .endr

    .irp offset, 0, 1, 2, 3
        pop argument + \offset
    .endr
    clt
    exponential bliss_numerator_factors
    // m over the denominator must be a probability. With k = 0 it is; otherwise m / 2 is.
    clr digit
    cp zero, exponent
    cpc zero, exponent + 1
    rol digit
    multiply_by_entry bliss_unit_factors

    .set failed, 24
    .set whole_bytes, 25
    .set last_bits, 22
    .set mask, 23
    clc
    .irp offset, 0, 1, 2, 3, 4, 5, 6, 7
        ld r0, Y+
        cpc r0, mantissa + \offset
    .endr
    sbc failed, failed
    com failed
    mov digit, exponent
    andi digit, 7
    .irp bit, 0, 1, 2, 3, 4, 5, 6, 7
        cpi digit, \bit + 1
        ror last_bits
    .endr
    com last_bits
    .rept 3
        lsr exponent + 1
        ror exponent
    .endr
    mov whole_bytes, exponent
    andi exponent, 256 - ZERO_TEST_BYTES
    or failed, exponent
    or failed, exponent + 1
    clr count
1:  cp whole_bytes, count
    sbc mask, mask
    com mask
    and mask, last_bits
    cp count, whole_bytes
    sbc r0, r0
    or mask, r0
    ld r0, Y+
    and mask, r0
    or failed, mask
    inc count
    cpi count, ZERO_TEST_BYTES
    brne 1b
    cpi failed, 1
    ldi arg1, 0
    rol arg1
    avrct_declassify r24, "an attempt is accepted with probability 1/M, whatever the key"
    restore_and_return
end_function bliss_accept

// Multiplies by entry `digit` of the row at Z.
local_function bliss_multiply_by_entry
    ldi carry, ENTRY_BYTES
    mul digit, carry
    add_pair z_pointer, product
    call bliss_multiply_fraction
    load_next_flash product
    add_pair exponent, product
    ret
end_function bliss_multiply_by_entry

// Multiplies the mantissa by the fraction at Z in flash, or at Y if T is set. Rounds down.
local_function bliss_multiply_fraction
    .irp offset, 0, 1, 2, 3, 4, 5, 6, 7
        clr partial + \offset
    .endr
    ldi count, 8
2:  brts 3f
    lpm digit, Z+
    rjmp 4f
3:  ld digit, Y+
4:  clr carry
    .irp offset, 0, 1, 2, 3, 4, 5, 6, 7
        mul mantissa + \offset, digit
        add r0, carry
        adc r1, zero
        add r0, partial + \offset
        adc r1, zero
        .if \offset
            mov partial + \offset - 1, r0
        .endif
        mov carry, r1
    .endr
    mov partial + 7, carry
    repeat_from 2b, count
    .irp offset, 0, 2, 4, 6
        movw mantissa + \offset, partial + \offset
    .endr
    ret
end_function bliss_multiply_fraction
