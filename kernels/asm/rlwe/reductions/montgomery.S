// The "tiny Montgomery" multiplication of Liu et al. (2017), algorithm 7.
// In: both below R, which is 2^13 or 2^14.   Out: their product over R, in [0, Q).
// Constant time, with no secret addresses.
#include "../papers/modular.inc"

.set RADIX_BITS, 13 + Q / 8192
.set RADIX, (1 << RADIX_BITS) % Q
.set multiple, arg1

.macro multiply_inline
    wide_product
    // -1/Q is Q - 2 modulo R, because R divides (Q - 1)^2.
    load_constant arg2, Q - 2
    mul wide, arg2
    movw multiple, product
    .irp byte, 0, 1
        mul wide + \byte, arg2 + 1 - \byte
        add multiple + 1, r0
    .endr
    andi multiple + 1, (1 << (RADIX_BITS - 8)) - 1
    // wide += multiple * Q, which clears its low bits.
    add_pair wide, multiple
    adc wide + 2, wide_zero
    adc wide + 3, wide_zero
    ldi mask, QH
    mul multiple, mask
    add_pair wide + 1, product
    adc wide + 3, wide_zero
    mul multiple + 1, mask
    add_pair wide + 2, product
    clr r1
    shift_wide_left 16 - RADIX_BITS
    movw arg1, wide + 2
    reduce_once arg1
    reduce_once arg1
.endm

.macro finish_reduction
.endm

#include "../papers/kernels.inc"
