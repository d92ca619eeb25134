// ntt_inverse(poly): undoes ntt_forward in place, the factor 1/N included.
// In:  N coefficients in [0, Q), in bit-reversed order.   Out: in [0, Q), in natural order.
// Constant time, with no secret addresses.
#include "inverse.inc"

twist_table ntt_inverse_twist, 0

.macro load_plain pair
    load_next \pair, Y
.endm

function ntt_inverse
    save_registers
    movw y_pointer, arg1
    movw z_pointer, arg1
    inverse_first_layers load_plain
    inverse_later_layers
    load_address z_pointer, ntt_inverse_twist
    movw x_pointer, y_pointer
    ldi groups_left, N / 4
1:  .rept 4
        load_next c2, X
        twist in0
        make_positive in0, spare
        store_next Y, in0
    .endr
    repeat_from 1b, groups_left
    restore_and_return
end_function ntt_inverse
