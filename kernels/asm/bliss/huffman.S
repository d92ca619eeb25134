// The Huffman form of a BLISS-I response, with the code of Poeppelmann, Ducas and Gueneysu (2014).
//
// First come the low bytes of |z1|. Then, highest bit first, each two coefficients have a code word
// for what is left of |z1| and |hints|, and a sign for each of those four values that is not zero.
// A response has at most one encoding. The time depends on the values, which are public.
#include "bliss.inc"
#include "../../tables/bliss_huffman.inc"

flash_table bliss_huffman_words
    huffman_words plain_bytes
end_table bliss_huffman_words

flash_table bliss_huffman_tree, 256
    huffman_tree plain_bytes
end_table bliss_huffman_tree

// Y is on z1 and X on the bit stream. Z serves the tables and these two in turn.
.set next_hint, 2
.set next_low, 4
.set stream_end, 6
.set start, 8
.set pairs_left, 10
.set word, 11                   // three registers
.set first, 16                  // a pair
.set second, 18                 // a pair
.set first_hint, 20
.set second_hint, 21
.set bits, 22                   // an unfinished byte of the stream, with a marker bit
.set symbol, 23
.set size, 24                   // a pair

// T will be set if the stream runs into its end.
.macro start_coding response, bytes, length
    save_registers
    movw y_pointer, \response
    movw z_pointer, \response
    add_constant z_pointer, POLY_BYTES
    movw next_hint, z_pointer
    movw next_low, \bytes
    movw start, \bytes
    movw stream_end, \bytes
    add_pair stream_end, \length
    movw x_pointer, \bytes
    add_constant x_pointer, N
    clr pairs_left
    clt
.endm

.macro compare_with_end
    cp x_pointer, stream_end
    cpc x_pointer + 1, stream_end + 1
.endm

.macro write_carry
    rol bits
    brcc .Lwritten\@
    call bliss_huffman_flush
.Lwritten\@:
.endm

local_function bliss_huffman_flush
    compare_with_end
    brlo 1f
    set
    rjmp 2f
1:  st X+, bits
2:  ldi bits, 1
    ret
end_function bliss_huffman_flush

// Loads a value, stores the low byte of its magnitude at Z, and appends the rest to the symbol.
.macro split_value value
    load_next \value, Y
    movw size, \value
    mov r0, \value + 1
    lsl r0
    sbc r0, r0
    negate_if size, r0
    cpi size + 1, 4
    brsh .Lno_code
    st Z+, size
    lsl symbol
    lsl symbol
    or symbol, size + 1
.endm

.macro split_hint hint
    ld \hint, Z+
    mov size, \hint
    inc size
    cpi size, 3
    brsh .Lno_code
    cp r1, \hint
    rol symbol
.endm

.macro write_sign low, high
    mov r0, \low
    or r0, \high
    breq .Lno_sign\@
    lsl \high
    write_carry
.Lno_sign\@:
.endm

// bliss_encode(bytes, response): returns the length, and pads to 2 N bytes with zeros.
// Returns 0 if that is too short, or if |z1| > 1023 or |hint| > 1: the code has no escape.
function bliss_encode
    load_constant arg3, POLY_BYTES
    start_coding arg2, arg1, arg3
    ldi bits, 1
    rjmp 1f
.Lno_code:
    set
    rjmp 5f
1:  clr symbol
    movw z_pointer, next_low
    split_value first
    split_value second
    movw next_low, z_pointer
    movw z_pointer, next_hint
    split_hint first_hint
    split_hint second_hint
    movw next_hint, z_pointer
    lsl symbol
    lsl symbol
    load_address z_pointer, bliss_huffman_words
    add z_pointer, symbol
    adc z_pointer + 1, r1
    .irp register, size, word, word + 1, word + 2
        lpm \register, Z+
    .endr
2:  lsl word
    rol word + 1
    rol word + 2
    write_carry
    dec size
    brne 2b
    write_sign first, first + 1
    write_sign second, second + 1
    write_sign first_hint, first_hint
    write_sign second_hint, second_hint
    repeat_from 1b, pairs_left

3:  cpi bits, 1
    breq 5f
    clc
    write_carry
    rjmp 3b
5:  movw arg1, x_pointer
    sub_pair arg1, start
    rjmp 7f
6:  st X+, r1
7:  compare_with_end
    brlo 6b
    brtc 8f
    load_constant arg1, 0
8:  restore_and_return
end_function bliss_encode

.macro read_carry
    lsl bits
    brne .Lread\@
    call bliss_huffman_refill
.Lread\@:
.endm

// Past the end it gives zeros.
local_function bliss_huffman_refill
    compare_with_end
    brlo 1f
    set
    rjmp 2f
1:  ld bits, X+
2:  sec
    rol bits
    ret
end_function bliss_huffman_refill

// Reads a low byte at Z, and takes the rest of the magnitude from bits 4 and 5 of the symbol.
.macro join_value
    ld size, Z+
    mov size + 1, symbol
    swap size + 1
    andi size + 1, 3
    sbiw size, 0
    breq .Lsigned\@
    read_carry
    sbc r0, r0
    negate_if size, r0
.Lsigned\@:
    store_next Y, size
    lsl symbol
    lsl symbol
.endm

.macro join_hint bit
    clr size
    sbrs symbol, \bit
    rjmp .Lsigned\@
    read_carry
    sbc size, size
    ori size, 1
.Lsigned\@:
    st Z+, size
.endm

// bliss_decode(response, bytes, length): returns 1 if these are exactly a response's bytes, else 0.
// Reads only `length` bytes.
function bliss_decode
    // The length must be above N and at most 2 N.
    movw z_pointer, arg3
    add_constant z_pointer, -(N + 1)
    cpi z_pointer + 1, N >> 8
    brlo 1f
    clr arg1
    ret
1:  start_coding arg1, arg2, arg3
    ldi bits, 0x80
2:  load_address z_pointer, bliss_huffman_tree
3:  read_carry
    adc z_pointer, r1
    lpm r0, Z
    mov z_pointer, r0
    sbrs r0, HUFFMAN_LEAF_BIT
    rjmp 3b
    mov symbol, r0
    movw z_pointer, next_low
    join_value
    join_value
    movw next_low, z_pointer
    movw z_pointer, next_hint
    join_hint 5
    join_hint 4
    movw next_hint, z_pointer
    repeat_from 2b, pairs_left

    // With only zeros for padding, the marker is the one bit left.
    clr arg1
    brts 4f
    compare_with_end
    brne 4f
    mov r0, bits
    dec r0
    and r0, bits
    brne 4f
    inc arg1
4:  restore_and_return
end_function bliss_decode
