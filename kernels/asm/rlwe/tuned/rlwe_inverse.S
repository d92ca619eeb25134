// The halves of encryption and decryption that run an inverse NTT. The pointwise product is
// part of its first pass, and the message coding part of its last.
// Both functions are constant time, with no secret addresses.
#include "inverse.inc"

.set message_byte, 25
.set message_pointer, 18
.set saved_pointer, 20
.set encoded_bit, 22            // a pair

.macro load_product pair
    load_next c2, Y
    load_next c3, X
    montgomery_product \pair, c3, c2, spare
    make_positive \pair, spare
.endm

// Z = the untwisted inverse NTT of X * Y / 2^16, with X in [0, Q) and Y any. Leaves Y on it.
local_function inverse_of_product
    inverse_first_layers load_product
    inverse_later_layers
    ret
end_function inverse_of_product

// The last reduction shrinks once more.
twist_table encrypt_twist, 1

// encrypt_message(c2, public_key, e3, message): c2 = INTT(p * e1) + e3 + encode(message).
// In:  c2 holds e1 from ntt_noise; the key in [0, Q); N signed bytes in [-NOISE_MAX, NOISE_MAX];
//      N bits, lowest first.   Out: c2 in [0, Q).
function encrypt_message
    save_registers
    .irp register, arg3, arg3 + 1, arg4, arg4 + 1
        push \register
    .endr
    movw y_pointer, arg1
    movw z_pointer, arg1
    movw x_pointer, arg2
    call inverse_of_product
    .irp register, message_pointer + 1, message_pointer, x_pointer + 1, x_pointer
        pop \register
    .endr
    load_address z_pointer, encrypt_twist
    load_constant encoded_bit, 2 * Q
    ldi groups_left, N / 8
1:  movw saved_pointer, x_pointer
    movw x_pointer, message_pointer
    ld message_byte, X+
    movw message_pointer, x_pointer
    movw x_pointer, saved_pointer
    .irp bit, 0, 1, 2, 3, 4, 5, 6, 7
        load_here c2, Y
        twist in0
        // Shrinking turns -256 e into e, and 128 into (Q - 1) / 2.
        ld spare, X+
        sub in0 + 1, spare
        bst message_byte, \bit
        bld encoded_bit, 7
        add_pair in0, encoded_bit
        shrink_fully in0, in0 + 1, spare
        store_next Y, product
    .endr
    repeat_from 1b, groups_left
    restore_and_return
end_function encrypt_message

// Neither c1 nor the key is in Montgomery form, so their product lacks 2^16.
twist_table decrypt_twist, 2

.set QUARTER, (Q - 1) / 4
.set half, 22                   // a pair

// decrypt_message(message, ciphertext, secret_key, scratch): decode(INTT(c1 * r2) + c2).
// In:  c1, c2 and the key in [0, Q); room for N coefficients.
// Out: N bits, each 1 when its coefficient is in [QUARTER, 3 QUARTER).
function decrypt_message
    save_registers
    .irp register, arg2, arg2 + 1, arg1, arg1 + 1
        push \register
    .endr
    movw x_pointer, arg2
    movw y_pointer, arg3
    movw z_pointer, arg4
    call inverse_of_product
    .irp register, message_pointer + 1, message_pointer, x_pointer + 1, x_pointer
        pop \register
    .endr
    add_constant x_pointer, POLY_BYTES
    load_address z_pointer, decrypt_twist
    load_constant half, 2 * QUARTER
    ldi groups_left, N / 8
1:  .rept 8
        load_next c2, Y
        twist in0
        make_positive in0, spare
        load_next c2, X
        add_pair in0, c2
        // Now into [-QUARTER, Q), where the ones are just [0, 2 QUARTER).
        add_constant in0, -Q - QUARTER
        add_q_on_carry in0, spare
        sub_pair in0, half
        ror message_byte
    .endr
    movw saved_pointer, x_pointer
    movw x_pointer, message_pointer
    st X+, message_byte
    movw message_pointer, x_pointer
    movw x_pointer, saved_pointer
    repeat_from 1b, groups_left
    restore_and_return
end_function decrypt_message
