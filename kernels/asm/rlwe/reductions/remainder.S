// Multiplication with C's % operator, from c/remainder.c. Its time depends on the operands.
// In: both in [0, Q).   Out: in [0, Q).
#include "../papers/modular.inc"

.set RADIX, 1

.macro multiply_inline
    call remainder_of_product
.endm

.macro finish_reduction
.endm

#include "../papers/kernels.inc"
