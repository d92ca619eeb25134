// ntt_noise(poly, noise): the forward NTT of a small polynomial, lazy and in Montgomery form.
// In:  N signed bytes in [-NOISE_MAX, NOISE_MAX]; byte 4j + r is coefficient j + r N/4.
// Out: 2^16 times the transform, in bit-reversed order, each in [256 * BIAS, 2^16).
// Constant time, with no secret addresses.
#include "forward.inc"

// With x0..x3 a quarter apart, the first two layers give A +- B +- (U +- V), where A = x0,
// B = ZETA_1 x2, and U and V are multiples of x1 + x3 and x1 - x3. That is four products of
// one byte each, which also bring in the scale.
set_power NOISE_SCALE, GROW, LATE_REDUCTIONS + 2
.set HALF_SCALE, (NOISE_SCALE * ((Q + 1) / 2)) % Q

.set factor_a, 16
.set factor_b, 18
.set factor_u, 20
.set factor_v, 22
.set sample, 24                 // two bytes, and later a pair
.set term_a, 2
.set term_b, 4
.set term_u, 6
.set term_v, 8
.set noise_bias, 10

// 256 w modulo Q, centred, as two signed bytes.
.macro load_small_factor pair, w
    .set centred, ((((\w) % Q) * 256 + Q / 2) % Q) - Q / 2
    ldi \pair, centred & 255
    ldi \pair + 1, ((centred + 128) >> 8) & 255
.endm

// \to = w x, in (-Q - |x| Q/512, |x| Q/512], for a signed byte x, in 12 cycles.
.macro multiply_small to, x, factor
    muls \x, \factor
    sbc \to + 1, \to + 1
    mov \to, r1
    mul r0, qh
    sub_pair \to, product
    muls \x, \factor + 1
    add_pair \to, product
.endm

// \sum, \difference = \sum + \other, \sum - \other
.macro mix sum, difference, other
    movw \difference, \sum
    add_pair \sum, \other
    sub_pair \difference, \other
.endm

.macro store_two pointer, pair, earlier, later
    store_strided \pointer, \pair, \earlier, \earlier + 1, \later
    add_constant \pair, -gap
.endm

.macro noise_group
    ld sample, X+
    multiply_small term_a, sample, factor_a
    load_next sample, X
    multiply_small term_b, sample + 1, factor_b
    ld sample + 1, X+
    sub sample, sample + 1
    lsl sample + 1
    add sample + 1, sample
    multiply_small term_v, sample, factor_v
    multiply_small term_u, sample + 1, factor_u
    add_pair term_a, noise_bias
    movw sample, term_a
    add_pair sample, term_b
    sub_pair term_a, term_b
    mix term_u, term_b, term_v
    mix sample, term_v, term_u
    .if REDUCE_TWICE
        // This output alone adds all four terms, so it lies 2Q below the others.
        add_constant sample, 2 * Q
    .endif
    store_two Y, y_pointer, sample, term_v
    mix term_a, term_v, term_b
    store_two Z, z_pointer, term_a, term_v
.endm

local_function noise_first_layers
    .set gap, POLY_BYTES / 4
    place_pointers 0, 2 * gap
    load_constant sample, (5 - 2 * REDUCE_TWICE) * Q
    movw noise_bias, sample
    load_small_factor factor_a, NOISE_SCALE
    load_small_factor factor_b, ZETA_1 * NOISE_SCALE
    load_small_factor factor_u, (ZETA_2 + ZETA_3) * HALF_SCALE
    load_small_factor factor_v, (ZETA_2 + Q - ZETA_3) * HALF_SCALE
    sweep noise_group, N / 4, 2, 2, 0
    ret
end_function noise_first_layers

.macro store_lazy pointer, pair, earlier_low, earlier_high, later
    st Z+, \earlier_low
    st Z+, \earlier_high
    store_next Z, \later
.endm

last_forward_pass noise_stride_1, store_lazy, 1

function ntt_noise
    save_registers
    movw y_pointer, arg1
    movw x_pointer, arg2
    load_constants
    call noise_first_layers
    middle_forward_passes
    call noise_stride_1
    restore_and_return
end_function ntt_noise
