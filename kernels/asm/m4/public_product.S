// add_public_product(x, y): x = x + a y, pointwise, where a is the NTT of the scheme's fixed polynomial.
// subtract_public_product(x, y): x = x - a y.
// In: any signed 16-bit values, in bit-reversed order.   Out: values in [0, Q).
// Both are constant time, with no secret addresses, and keep the registers that the AAPCS saves.
#include "arithmetic.inc"
#include "../../tables/public_polynomial.inc"

table public_fractions
    public_values_reversed fractions
end public_fractions

sums .req r0
factors .req r1
constants .req r2
sum .req r3
factor .req r4
low_constant .req r5
high_constant .req r6
counter .req r11
origin .req r12

function add_public_product
    save_registers
    load_arithmetic_constants
    b accumulate
end add_public_product

// This finds the place of a y - x and reads it backwards. That turns the errors round too,
// so 1 is enough to cover them.
function subtract_public_product
    save_registers
    load_constant modulus, -Q
    load_constant half_turn, 0x8000 - 1
    load_constant one, -FRACTION(1)
    b accumulate
end subtract_public_product

local_function accumulate
    load_address constants, public_fractions
    load_constant origin, Q << 15
    mov counter, #N / 16
    loop 1
    .rept 8
        ldr.w sum, [sums]
        ldr low_constant, [constants], #8
        ldr factor, [factors], #4
        ldr high_constant, [constants, #-4]
        smlawb temporary, one, sum, half_turn
        smlawt sum, one, sum, half_turn
        smlawb temporary, low_constant, factor, temporary
        smlawt sum, high_constant, factor, sum
        read_pair temporary, sum, origin
        str sum, [sums], #4
    .endr
    subs counter, #1
    bne 1b
    restore_and_return
end accumulate
