// The byte formats of ML-DSA's keys and of z. Constant time, with no secret addresses.
#include "fields.inc"

// \to = \top - \from modulo Q.
.macro subtract_from top, to, from
    three_constant ldi, ldi, \to, \top
    sub_three \to, \from
    add_q_on_carry \to
.endm

.macro encode_small width
    ld field, Z+
    write_field field, \width
.endm

.macro encode_t0 width
    load_next_three value, Z
    load_constant field, (1 << (T0_BITS - 1))
    sub_pair field, value
    andi field + 1, (1 << (T0_BITS - 8)) - 1
    write_field field, \width
.endm

.macro encode_t1 width
    load_next_three value, Z
    sub_constant value, 1 - (1 << (T0_BITS - 1))
    ldi shifter, 1 << (16 - T0_BITS)
    mul value + 2, shifter
    movw field, product
    mul value + 1, shifter
    or field, r1
    write_field field, \width
.endm

.macro encode_z width
    load_next_three value, Z
    subtract_from GAMMA1, field, value
    write_field field, \width
.endm

// mldsa_encode_small(bytes, values): In: N bytes from mldsa_sample_small.
packing_function mldsa_encode_small, encode_small, ETA_BITS
// mldsa_encode_t0(bytes, t) and mldsa_encode_t1(bytes, t): the two halves of Power2Round.
packing_function mldsa_encode_t0, encode_t0, T0_BITS
packing_function mldsa_encode_t1, encode_t1, T1_BITS
// mldsa_encode_z(bytes, z): In: in (-GAMMA1, GAMMA1] modulo Q.
packing_function mldsa_encode_z, encode_z, Z_BITS

.macro decode_small width
    read_field field, \width
    clr field + 1
    clr field + 2
    subtract_from ETA, value, field
    store_next_three Z, value
.endm

.macro decode_z width
    read_field field, \width
    subtract_from GAMMA1, value, field
    store_next_three Z, value
.endm

// \name(polynomial, bytes): In: any bytes, which may be the last ones of the polynomial.
.macro unpacking_function name, action, width
    function \name
    save_registers
    for_each_field \action, \width, arg2, arg1
    restore_and_return
    end_function \name
.endm

unpacking_function mldsa_decode_small, decode_small, ETA_BITS
unpacking_function mldsa_decode_z, decode_z, Z_BITS
