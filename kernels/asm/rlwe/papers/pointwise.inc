// Coefficient-wise products: name(out, in, factor) gives out = in * factor / RADIX.
#include "modular.inc"

.set source, 2
.set factors, 4
.set pairs_left, 16

.macro pointwise name, next_factor
function \name
    save_registers
    movw y_pointer, arg1
    movw source, arg2
    movw factors, arg3
    ldi pairs_left, (N / 2) & 255
1:  .rept 2
        movw z_pointer, source
        load_next arg1, Z
        movw source, z_pointer
        \next_factor
        multiply_inline
        finish_reduction
        store_next Y, arg1
    .endr
    repeat_from 1b, pairs_left
    restore_and_return
end_function \name
.endm

.macro factor_from_flash
    movw z_pointer, factors
    load_next_flash arg2
    movw factors, z_pointer
.endm

.macro factor_from_ram
    movw z_pointer, factors
    load_next arg2, Z
    movw factors, z_pointer
.endm

.macro same_factor
    movw arg2, factors
.endm

pointwise multiply_by_flash, factor_from_flash
pointwise multiply_by_ram, factor_from_ram
pointwise multiply_by_constant, same_factor
