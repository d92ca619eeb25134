// bliss_respond(y, v, u): turns an accepted attempt into z1 and the hints z2-dagger.
// In:  y1 and y2 in a row, in (-3968, 3968); v from bliss_sparse_multiply; u in [0, 2Q).
// Out: z1 in place of y1, followed by N signed bytes in [-p / 2, p / 2).
// Constant time, with no secret addresses.
#include "bliss.inc"

.set value, 18
.set commitment, 20
.set masks, 22
.set left, 24
.set small, 25

.macro add_product pointer
    load_here value, \pointer
    ld small, X+
    add_signed_byte value, small, r1
    store_next \pointer, value
.endm

function bliss_respond
    push y_pointer
    push y_pointer + 1
    movw y_pointer, arg1
    movw z_pointer, arg1
    add_constant z_pointer, POLY_BYTES
    movw x_pointer, arg2
    ldi left, (N / 2) & 255
1:  .rept 2
        add_product Y
        add_product Z
    .endr
    dec left
    brne 1b

    movw z_pointer, y_pointer
    movw x_pointer, arg3
2:  .rept 2
        load_next commitment, X
        load_next masks, Z
        movw value, commitment
        sub_pair value, masks
        // 2Q is not a multiple of 2^d, so reducing modulo p alone would not do.
        reduce_mod_2q value, masks
        drop_bits value
        drop_bits commitment
        // Centres the difference. Its unsigned form has the extra p / 2 until the end.
        subi commitment + 1, -BLISS_P / 2
        sub commitment + 1, value + 1
        sbc masks, masks
        andi masks, BLISS_P
        add commitment + 1, masks
        subi commitment + 1, BLISS_P
        sbc masks, masks
        andi masks, BLISS_P
        add commitment + 1, masks
        subi commitment + 1, BLISS_P / 2
        st Y+, commitment + 1
    .endr
    repeat_from 2b, left
    pop y_pointer + 1
    pop y_pointer
    ret
end_function bliss_respond
