// The product S c, and what the rejection step needs to know of it. Both are constant time.
#include "bliss.inc"

.set BLOCK, 16
// This many nibbles of the key add up to at most 15.
.set GROUP, 15 / (2 * BLISS_KEY_BIAS)
.set MIDDLE_GROUPS, (BLISS_KAPPA - 1) / GROUP - 1

.set sums, 2                    // BLOCK registers
.set origin, 18                 // a pair: where the key is read for index 0
.set temp, 20                   // a pair
.set sign, 22                   // 1 or -1
.set indices_left, 23
.set groups_left, 24
.set blocks_left, 25

.macro for_each_sum action
    .irp offset, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        \action sums + \offset
    .endr
.endm

.macro load_from_key sum
    ld \sum, X+
.endm

.macro add_from_key sum
    ld r0, X+
    add \sum, r0
.endm

.macro find_rotation
    load_next temp, Z
#if BLISS_GREEDY
    // The place wraps modulo 2N, so `origin` stays on the key, and the block is at -BLOCK blocks_left.
    ldi x_pointer, 256 - BLOCK
    mul blocks_left, x_pointer
    movw x_pointer, product
    sub x_pointer + 1, blocks_left
    sub_pair x_pointer, temp
    andi x_pointer + 1, (2 * N - 1) >> 8
    add_pair x_pointer, origin
#else
    movw x_pointer, origin
    sub_pair x_pointer, temp
#endif
.endm

// Y holds F + 16 G and G + 16 F modulo 256, where F and G are the sums of the two nibbles so far.
.macro store_first sum
    st Y+, \sum
    swap \sum
    st Y+, \sum
.endm

.macro add_middle sum
    ld r0, Y
    add r0, \sum
    st Y+, r0
    swap \sum
    ld r0, Y
    add r0, \sum
    st Y+, r0
.endm

// Stores \factor (\own - 16 \other - bias). Since 16 * 16 = 0, the difference is F or G alone.
.macro store_separated own, other, factor
    mov indices_left, \other
    swap indices_left
    andi indices_left, 0xF0
    subi indices_left, -BLISS_KAPPA * BLISS_KEY_BIAS
    mov r0, \own
    sub r0, indices_left
    mul r0, \factor
    st Y+, r0
.endm

.macro add_last sum
    load_here temp, Y
    add temp, \sum
    swap \sum
    add temp + 1, \sum
    store_separated temp, temp + 1, sign
    store_separated temp + 1, temp, groups_left
.endm

// bliss_sparse_multiply(v, secret_key, indices, negate): v = S c, negated if bit 0 of `negate` is set.
// In:  a key from bliss_keygen; BLISS_KAPPA distinct indices below N, or those of bliss_choose_signs.
// Out: N pairs of signed bytes, from s1 c and s2 c. The addresses in the key and in v are secret.
function bliss_sparse_multiply
    save_registers
    movw y_pointer, arg1
    movw z_pointer, arg3
    mov temp, arg4
    movw origin, arg2
#if !BLISS_GREEDY
    add_constant origin, N
#endif
    lsr temp
    sbc sign, sign
    ori sign, 1
    ldi blocks_left, N / BLOCK
1:  ldi indices_left, GROUP
    call bliss_sum_rotations
    for_each_sum store_first
    ldi groups_left, MIDDLE_GROUPS
2:  ldi indices_left, GROUP
    call bliss_sum_rotations
    sbiw y_pointer, 2 * BLOCK
    for_each_sum add_middle
    repeat_from 2b, groups_left
    ldi indices_left, BLISS_KAPPA - GROUP * (MIDDLE_GROUPS + 1)
    call bliss_sum_rotations
    sbiw y_pointer, 2 * BLOCK
    // s2 = 2 g + 1.
    mov groups_left, sign
    lsl groups_left
    for_each_sum add_last
    add_constant z_pointer, -2 * BLISS_KAPPA
#if !BLISS_GREEDY
    add_constant origin, BLOCK
#endif
    repeat_from 1b, blocks_left

    add_constant y_pointer, 1 - 2 * N
    ldi indices_left, BLISS_KAPPA
3:  load_next x_pointer, Z
    mov temp, sign
#if BLISS_GREEDY
    // An index from N on turns 1 into -1, and back.
    cpi x_pointer + 1, N >> 8
    sbc r0, r0
    com r0
    lsl r0
    eor temp, r0
    andi x_pointer + 1, (N - 1) >> 8
#endif
    add_pair x_pointer, x_pointer
    add_pair x_pointer, y_pointer
    ld r0, X
    add r0, temp
    st X, r0
    dec indices_left
    brne 3b
    restore_and_return
end_function bliss_sparse_multiply

local_function bliss_sum_rotations
    find_rotation
    for_each_sum load_from_key
    rjmp 5f
4:  find_rotation
    for_each_sum add_from_key
5:  dec indices_left
    brne 4b
    ret
end_function bliss_sum_rotations

.set norm, 2                    // three registers
.set zero, 5
.set dot, 6                     // four registers
.set extension, 10
.set small, 16
.set large, 18                  // a pair

.macro accumulate pointer
    ld small, Y+
    load_next large, \pointer
    mulsu small, large
    sbc extension, extension
    add_pair dot, product
    adc dot + 2, extension
    adc dot + 3, extension
    muls small, large + 1
    sbc dot + 3, zero
    add_pair dot + 1, product
    adc dot + 3, zero
    muls small, small
    add_pair norm, product
    adc norm + 2, zero
.endm

// bliss_products(totals, y, v): |v|^2 and <y + v, v>, each in 32 bits.
// In:  y1 and y2 in a row, in (-4096, 4096); v from bliss_sparse_multiply. No secret addresses.
function bliss_products
    save_registers
    movw x_pointer, arg2
    movw z_pointer, arg2
    add_constant z_pointer, POLY_BYTES
    movw y_pointer, arg3
    .irp register, norm, norm + 1, norm + 2, zero, dot, dot + 1, dot + 2, dot + 3
        clr \register
    .endr
    ldi indices_left, N / 4
1:  .rept 4
        accumulate X
        accumulate Z
    .endr
    repeat_from 1b, indices_left
    add_pair dot, norm
    adc dot + 2, norm + 2
    adc dot + 3, zero
    movw z_pointer, arg1
    .irp pair, norm, norm + 2, dot, dot + 2
        store_next Z, \pair
    .endr
    restore_and_return
end_function bliss_products
