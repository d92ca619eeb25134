// The fixed-length form of a response: for each coefficient a little-endian word, with z1 above
// the BLISS_HINT_BITS bits of its hint, both in two's complement. Every string decodes.
#include "bliss.inc"

.set HINT_MASK, (1 << BLISS_HINT_BITS) - 1
.set HINT_SIGN, 1 << (BLISS_HINT_BITS - 1)

.set word, 18
.set hint, 20
.set pairs_left, 21

// Puts Z on z1, X on the hints and Y on the bytes.
.macro start_coding response, bytes
    push y_pointer
    push y_pointer + 1
    movw y_pointer, \bytes
    movw z_pointer, \response
    movw x_pointer, \response
    add_constant x_pointer, POLY_BYTES
    clr pairs_left
.endm

.macro finish_coding result
    dec pairs_left
    brne 1b
    load_constant arg1, \result
    pop y_pointer + 1
    pop y_pointer
    ret
.endm

// bliss_encode(bytes, response): returns the length. In: a response within BLISS_MAX_NORM.
function bliss_encode
    start_coding arg2, arg1
1:  .rept 2
        load_next word, Z
        .rept BLISS_HINT_BITS
            add_pair word, word
        .endr
        ld hint, X+
        andi hint, HINT_MASK
        or word, hint
        store_next Y, word
    .endr
    finish_coding POLY_BYTES
end_function bliss_encode

// bliss_decode(response, bytes, length): returns 1, or 0 for a wrong length, without reading.
function bliss_decode
    add_constant arg3, -POLY_BYTES
    or arg3, arg3 + 1
    breq 2f
    clr arg1
    ret
2:  start_coding arg1, arg2
1:  .rept 2
        load_next word, Y
        mov hint, word
        subi hint, 256 - HINT_SIGN
        andi hint, HINT_MASK
        subi hint, HINT_SIGN
        st X+, hint
        .rept BLISS_HINT_BITS
            asr word + 1
            ror word
        .endr
        store_next Z, word
    .endr
    finish_coding 1
end_function bliss_decode
