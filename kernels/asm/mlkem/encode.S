// The byte formats of ML-KEM, and the choice of the shared secret. Constant time, with no secret
// addresses and no division.
#include "mlkem.inc"
#include "../common/bits.inc"

.set value, 18                  // a pair
.set temp, 20                   // a pair
.set shifter, 22
.set groups_left, 24
.set held, 23

// \name(bytes, coefficients), where \action writes one field.
.macro packing_function name, action, width, fields
    function \name
    movw x_pointer, arg1
    movw z_pointer, arg2
    ldi qh, QH
    for_whole_bytes \action, \width, groups_left, \fields
    clr r1
    ret
    end_function \name
.endm

// \name(coefficients, bytes), where \action reads one field.
.macro unpacking_function name, action, width, fields
    function \name
    movw z_pointer, arg1
    movw x_pointer, arg2
    ldi qh, QH
    for_whole_bytes \action, \width, groups_left, \fields
    clr r1
    ret
    end_function \name
.endm

.macro encode_one width
    load_next value, Z
    reduce value, temp
    add_constant value, -Q
    // Adds Q again after a borrow. The carry itself is the low byte of Q.
    sbc temp, temp
    andi temp, QH
    ldi temp + 1, 0
    adc value, temp + 1
    adc value + 1, temp
    write_field value, \width
.endm

.macro decode_one width
    read_field value, \width
    store_next Z, value
.endm

// mlkem_encode(bytes, f): ByteEncode12 of any coefficients, modulo Q.
packing_function mlkem_encode, encode_one, 12, N
// mlkem_decode(part, bytes): ByteDecode12 of PART coefficients. Out: below 4096, not reduced.
unpacking_function mlkem_decode, decode_one, 12, PART

.macro check_one width
    read_field value, \width
    add_constant value, -Q
    and temp, value + 1
.endm

// mlkem_is_reduced(bytes): 1 if all N fields of 12 bits are below Q, else 0.
function mlkem_is_reduced
    movw x_pointer, arg1
    ldi temp, 0x80
    for_whole_bytes check_one, 12, groups_left
    lsl temp
    rol arg1
    clr r1
    ret
end_function mlkem_is_reduced

.set ratio, 2                   // four registers: 2^(32 + d) / Q
.set zero, 6
.set rounding, 14               // a pair
.set fraction, 16               // a pair
.set quotient, temp

.macro add_to_fraction left, right
    mul \left, \right
    add_pair fraction, product
    adc quotient, zero
.endm

.macro add_to_middle left, right
    mul \left, \right
    add fraction + 1, r0
    adc quotient, r1
    adc quotient + 1, zero
.endm

// value * 2^d / Q is at least 1 / 2Q from a half, which is over 9 / 2^16. What this leaves out of
// the product, and the error of the ratio, come to less than 4 / 2^16.
.macro compress_one width
    load_next value, Z
    movw fraction, rounding
    mul value, ratio + 1
    mov fraction, r1
    mul value + 1, ratio
    add fraction, r1
    adc fraction + 1, zero
    clr quotient
    add_to_fraction value, ratio + 2
    add_to_fraction value + 1, ratio + 1
    mul value + 1, ratio + 3
    add r0, quotient
    adc r1, zero
    movw quotient, product
    add_to_middle value, ratio + 3
    add_to_middle value + 1, ratio + 2
    andi quotient + \width / 8, (1 << (\width % 8)) - 1
    write_field quotient, \width
.endm

// \name(bytes, coefficients): ByteEncode and Compress. In: any coefficients.
.macro compressing_function name, width, fields
    function \name
    save_registers
    movw x_pointer, arg1
    movw z_pointer, arg2
    .set scaled, 1 << (16 + \width)
    load_constant temp, ((((scaled % Q) << 16) + Q / 2) / Q)
    movw ratio, temp
    load_constant temp, (scaled / Q)
    movw ratio + 2, temp
    load_constant temp, 0x8000
    movw rounding, temp
    clr zero
    for_whole_bytes compress_one, \width, groups_left, \fields
    restore_and_return
    end_function \name
.endm

compressing_function mlkem_compress_u, MLKEM_DU, PART
compressing_function mlkem_compress_v, MLKEM_DV, PART
compressing_function mlkem_compress_message, 1, N

// value = Decompress of the next field, below Q. With the field at the top of 16 bits, that is
// (field * Q + 2^15) >> 16.
.macro decompress width
    read_field value, \width
    ldi shifter, 1 << (8 - \width % 8)
    mul value, shifter
    .if \width > 8
        movw temp, product
        mul value + 1, shifter
        or temp + 1, r0
        mul temp, qh
        movw value, product
        add_constant value, 128
        mul temp + 1, qh
        add value, temp + 1
        ldi temp, 0
        adc value + 1, temp
    .else
        mov value + 1, r0
        mul value + 1, qh
        lsl value + 1
        ldi temp, 0
        ldi value + 1, 0
        rol value + 1
    .endif
    add r0, value + 1
    adc r1, temp
    movw value, product
.endm

.macro decompress_one width
    decompress \width
    store_next Z, value
.endm

.macro subtract_one width
    decompress \width
    load_here temp, Z
    sub_pair temp, value
    add_constant temp, Q
    store_next Z, temp
.endm

.macro add_bit width
    .if bit_position == 0
        ld held, X+
    .endif
    .set bit_position, (bit_position + 1) % 8
    lsr held
    sbc temp, temp
    mov temp + 1, temp
    andi temp, ((Q + 1) / 2) & 255
    andi temp + 1, ((Q + 1) / 2) >> 8
    load_here value, Z
    add_pair value, temp
    store_next Z, value
.endm

// mlkem_decompress_u(f, bytes): Out: below Q.
unpacking_function mlkem_decompress_u, decompress_one, MLKEM_DU, N
// mlkem_subtract_v(f, bytes) and mlkem_add_message(f, bytes): In: below 18Q. Each grows by at most Q.
unpacking_function mlkem_subtract_v, subtract_one, MLKEM_DV, N
unpacking_function mlkem_add_message, add_bit, 1, N

// mlkem_compare(a, b, length): 0 if the 1 to 255 bytes are equal, else any other byte.
function mlkem_compare
    movw x_pointer, arg1
    movw z_pointer, arg2
    clr arg1
1:  ld r0, X+
    ld value, Z+
    eor r0, value
    or arg1, r0
    dec arg3
    brne 1b
    ret
end_function mlkem_compare

// mlkem_keep_if_equal(shared, key, difference): copies `key` over `shared` if `difference` is 0.
function mlkem_keep_if_equal
    movw z_pointer, arg1
    movw x_pointer, arg2
    cpi arg3, 1
    sbc temp, temp
    ldi groups_left, MLKEM_SHARED_BYTES
1:  ld r0, Z
    ld value, X+
    eor value, r0
    and value, temp
    eor r0, value
    st Z+, r0
    dec groups_left
    brne 1b
    ret
end_function mlkem_keep_if_equal
