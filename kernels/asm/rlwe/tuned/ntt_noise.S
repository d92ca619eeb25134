// ntt_noise(poly, seed): the forward NTT of fresh noise, lazy and in Montgomery form.
// Sample 4j + r of sampler/fixed_rate.inc is coefficient j + r N/4, so that the first two layers
// can take the samples as they come, while the AES engine runs.
// Out: 2^16 times the transform, in bit-reversed order, each in [256 * BIAS, 2^16).
// Constant time, with no secret addresses but the sampler's.
#include "forward.inc"
#include "../sampler/fixed_rate.inc"

// With x0..x3 a quarter apart, the first two layers give A +- B +- (U +- V), where A = x0,
// B = ZETA_1 x2, and U and V are multiples of x1 + x3 and x1 - x3. That is four products of
// one byte each, which also bring in the scale.
set_power NOISE_SCALE, GROW, LATE_REDUCTIONS + 2
.set HALF_SCALE, (NOISE_SCALE * ((Q + 1) / 2)) % Q
.set QUARTER_BYTES, POLY_BYTES / 4

.set factor_byte, z_pointer

// \to = w x, in (-Q - |x| Q/512, |x| Q/512], for a signed byte x in r16-r31.
.macro multiply_small to, x, w
    .set centred, ((((\w) % Q) * 256 + Q / 2) % Q) - Q / 2
    ldi factor_byte, centred & 255
    muls \x, factor_byte
    sbc \to + 1, \to + 1
    mov \to, r1
    ldi factor_byte, QH
    mul r0, factor_byte
    sub_pair \to, product
    ldi factor_byte, ((centred + 128) >> 8) & 255
    muls \x, factor_byte
    add_pair \to, product
.endm

// \sum, \difference = \sum + \other, \sum - \other
.macro mix sum, difference, other
    movw \difference, \sum
    add_pair \sum, \other
    sub_pair \difference, \other
.endm

.macro store_and_move pair, distance
    store_next Y, \pair
    add_constant y_pointer, (\distance) - 2
.endm

// Each term takes over the registers of a draw that has been used.
.macro noise_group draws
    .set term_a, \draws
    .set term_v, \draws + 2
    .set term_b, \draws + 4
    .set term_u, \draws + 6
    next_sample term_a
    multiply_small term_a, magnitude, NOISE_SCALE
    next_sample term_v
    mov term_v, magnitude
    next_sample term_b
    multiply_small term_b, magnitude, ZETA_1 * NOISE_SCALE
    next_sample term_u
    mov mask, magnitude
    add magnitude, term_v
    sub mask, term_v
    multiply_small term_u, magnitude, (ZETA_2 + ZETA_3) * HALF_SCALE
    multiply_small term_v, mask, (ZETA_3 + Q - ZETA_2) * HALF_SCALE
    movw x_pointer, term_a
    add_constant x_pointer, (5 - 2 * REDUCE_TWICE) * Q
    mix x_pointer, term_a, term_b
    mix term_u, term_b, term_v
    mix x_pointer, term_v, term_u
    // Only this output adds all four terms, which puts it 2Q below the others.
    add_constant x_pointer, 2 * REDUCE_TWICE * Q
    store_and_move x_pointer, QUARTER_BYTES
    store_and_move term_v, QUARTER_BYTES
    mix term_a, term_v, term_b
    store_and_move term_a, QUARTER_BYTES
    store_and_move term_v, 2 - 3 * QUARTER_BYTES
.endm

.macro two_noise_groups
    noise_group block
    noise_group block + 8
    clr r1
.endm

local_function sample_first_layers
    for_each_block_of_draws two_noise_groups
    add_constant y_pointer, -QUARTER_BYTES
    ret
end_function sample_first_layers

.macro store_lazy pointer, pair, earlier_low, earlier_high, later
    st Z+, \earlier_low
    st Z+, \earlier_high
    store_next Z, \later
.endm

last_forward_pass noise_stride_1, store_lazy, 1

function ntt_noise
    save_registers
    movw y_pointer, arg1
    call sample_first_layers
    load_constants
    middle_forward_passes
    call noise_stride_1
    restore_and_return
end_function ntt_noise
