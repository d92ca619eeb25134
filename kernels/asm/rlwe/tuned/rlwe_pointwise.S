// The two products with the public polynomial a. Their inputs come from ntt_noise, whose
// Montgomery form cancels against the product's own 2^-16.
// Both functions are constant time, with no secret addresses.
#include "butterfly.inc"

.set a_value, 16
.set result, 18
.set modulus, 20
.set groups_left, 22
.set UNROLL, 4

.macro start_pointwise
    save_registers
    movw y_pointer, arg1
    movw x_pointer, arg2
    load_address z_pointer, public_polynomial
    load_constants
    clr zero
    ldi groups_left, N / UNROLL
.endm

// The coefficient at Y becomes a_value * c0 plus itself, in [0, Q).
.macro accumulate
    load_here c3, Y
    montgomery_product result, a_value, c0, spare, c3
    make_positive result, spare
    store_next Y, result
.endm

// finish_keys(r1, r2): turns r1 into the public key r1 - a * r2, and r2 into the secret key.
// In:  both from ntt_noise.   Out: both in [0, Q), unscaled.
function finish_keys
    start_pointwise
    load_constant modulus, Q
1:  .rept UNROLL
        load_next_flash c2
        movw a_value, modulus
        sub_pair a_value, c2
        load_next c0, X
        accumulate
        shrink c0
        mov spare, r1
        shrink_fully r0, spare, spare
        sbiw x_pointer, 2
        store_next X, product
    .endr
    repeat_from 1b, groups_left
    restore_and_return
end_function finish_keys

// add_public_product(e2, e1): turns e2 into c1 = a * e1 + e2.
// In:  both from ntt_noise.   Out: c1 in [0, Q), unscaled; e1 unchanged.
function add_public_product
    start_pointwise
1:  .rept UNROLL
        load_next_flash a_value
        load_next c0, X
        accumulate
    .endr
    repeat_from 1b, groups_left
    restore_and_return
end_function add_public_product
