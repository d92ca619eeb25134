// Barrett multiplication: the quotient is (t >> 12) * floor(2^28 / Q) >> 16, at most 1 short.
// In: both in [0, Q).   Out: in [0, Q).   Constant time, with no secret addresses.
#include "../papers/modular.inc"

.set RADIX, 1

.macro multiply_inline
    wide_product
    movw z_pointer, wide
    shift_wide_left 4
    movw arg1, wide + 2
    load_constant arg2, (1 << 28) / Q
    wide_product
    movw arg1, z_pointer
    subtract_multiple wide + 2
    reduce_once arg1
.endm

.macro finish_reduction
.endm

#include "../papers/kernels.inc"
