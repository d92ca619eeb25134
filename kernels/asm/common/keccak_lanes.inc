// Moving lanes into and out of Keccak's state, as part of keccak.S. Constant time, with no secret
// addresses.
#pragma once
#include "keccak.inc"

.set INVERTED_BIT, 7

.macro list_lane x, y, offset
    .if \x + 5 * \y == listed
        .byte place | (((KEPT_INVERTED >> listed) & 1) << INVERTED_BIT)
    .endif
.endm

// For lane x + 5 y: its place in a slice, and whether it is kept inverted.
flash_table keccak_places
    .set listed, 0
    .rept 25
        for_each_lane list_lane
        .set listed, listed + 1
    .endr
    .byte 0
end_table keccak_places

.set lanes_left, 1              // r1, which so ends as 0
.set difference, 16             // a pair
.set bytes, 18                  // eight registers

.macro shift_by instruction, register, distance
    .if \distance == 4
        swap \register
    .else
        .rept \distance
            \instruction \register
        .endr
    .endif
.endm

// Exchanges the bits of \low under \mask << \distance with those under \mask in the register
// \distance further on. \copy must equal \low.
.macro exchange_bits copy, low, distance, mask
    shift_by lsr, \copy, \distance
    eor \copy, \low + \distance
    andi \copy, \mask
    eor \low + \distance, \copy
    shift_by lsl, \copy, \distance
    eor \low, \copy
.endm

.macro exchange_in_pair first, distance, mask
    movw difference, bytes + \first
    exchange_bits difference, bytes+\first, \distance, \mask
    exchange_bits difference+1, bytes+\first+1, \distance, \mask
.endm

// From the standard's bytes to interleaved ones, or back: an 8 by 8 matrix of bits, in 88 cycles.
.macro transpose
    exchange_in_pair 0, 4, 0x0F
    exchange_in_pair 2, 4, 0x0F
    exchange_in_pair 0, 2, 0x33
    exchange_in_pair 4, 2, 0x33
    .irp first, 0, 2, 4, 6
        mov difference, bytes + \first
        exchange_bits difference, bytes+\first, 1, 0x55
    .endr
.endm

.macro start_lanes
    .irp register, 16, 17, 28, 29
        push \register
    .endr
    movw x_pointer, arg2
    load_address z_pointer, keccak_places
    add z_pointer, arg1
    adc z_pointer + 1, r1
    mov lanes_left, arg3
    ldi y_pointer + 1, hi8(keccak_state)
.endm

.macro finish_lanes
    .irp register, 29, 28, 17, 16
        pop \register
    .endr
    ret
.endm

// keccak_xor_lanes(first, bytes, count): adds bytes to `count` lanes, at least one, from `first` on.
function keccak_xor_lanes
    start_lanes
1:  .irp k, 0, 1, 2, 3, 4, 5, 6, 7
        ld bytes + \k, X+
    .endr
    transpose
    lpm y_pointer, Z+
    andi y_pointer, (1 << INVERTED_BIT) - 1
    .irp k, 7, 6, 5, 4, 3, 2, 1, 0
        ld r0, Y
        eor r0, bytes + \k
        st Y, r0
        .if \k
            subi y_pointer, 256 - SLICE_BYTES
        .endif
    .endr
    repeat_from 1b, lanes_left
    finish_lanes
end_function keccak_xor_lanes

// keccak_read_lanes(first, bytes, count): copies out `count` lanes, at least one, from `first` on.
function keccak_read_lanes
    start_lanes
1:  lpm y_pointer, Z+
    bst y_pointer, INVERTED_BIT
    andi y_pointer, (1 << INVERTED_BIT) - 1
    .irp k, 7, 6, 5, 4, 3, 2, 1, 0
        ld bytes + \k, Y
        .if \k
            subi y_pointer, 256 - SLICE_BYTES
        .endif
    .endr
    brtc 2f
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7
        com bytes + \k
    .endr
2:  transpose
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7
        st X+, bytes + \k
    .endr
    repeat_from 1b, lanes_left
    finish_lanes
end_function keccak_read_lanes

.macro clear_lane x, y, offset
    .if (KEPT_INVERTED >> (\x + 5 * \y)) & 1
        st Z+, arg1
    .else
        st Z+, r1
    .endif
.endm

// keccak_clear(): the state of all zeros. Must come before the first permutation.
function keccak_clear
    load_address z_pointer, keccak_state
    ldi arg1, 0xFF
1:  for_each_lane clear_lane
    cpi z_pointer, STATE_BYTES
    brne 1b
    ret
end_function keccak_clear
