// MOV-and-ADD multiplication with the SAMS2 reduction of Liu et al. (2017), section 4.1:
// shift and add for a quotient, multiply, subtract, and subtract again.
// In: both in [0, Q).   Out: in [0, Q).   Constant time, with no secret addresses.
#include "../papers/modular.inc"

.set RADIX, 1
.set quotient, wide + 2

.if Q == 7681
// (t >> 13) + (t >> 17) + (t >> 21) is up to 3 short, one more than the paper allows for.
.macro estimate_quotient
    movw arg2, quotient
    shift_pair_right arg2, 1
    shift_wide_left 3
    add quotient, quotient + 1
    adc quotient + 1, wide_zero
    add_pair quotient, arg2
.endm
.else
// The paper gives no series for 12289. This one is 1/Q ~ 2^-14 (1 + 2^-2)(1 + 2^-4)(1 + 2^-8),
// with two guard bits. It can be 1 over, so the remainder gets Q more.
.macro estimate_quotient
    shift_wide_left 4
    .irp bits, 2, 4
        movw arg2, quotient
        shift_pair_right arg2, \bits
        add_pair quotient, arg2
    .endr
    add quotient, quotient + 1
    adc quotient + 1, wide_zero
    shift_pair_right quotient, 2
    add_constant arg1, Q
.endm
.endif

.macro multiply_inline
    wide_product
    movw arg1, wide
    estimate_quotient
    subtract_multiple quotient
    reduce_twice arg1
.endm

.macro finish_reduction
.endm

#include "../papers/kernels.inc"
