// Keccak-f[1600] (FIPS 202) on one static state. Constant time, with no secret addresses.
//
// The state is interleaved: byte z of a lane holds its bits z, z + 8, z + 16 and so on. A lane's
// rotation then only renumbers its bytes and rotates each by itself. So a slice, which is byte z
// of all 25 lanes, can go through rho, pi, chi, iota and the next round's theta in registers,
// and a round loads and stores each byte once. Byte z of lane (x, y) is at 25 z + 5 x + y.
#include "abi.inc"

.set ROUNDS, 24
.set SLICE_BYTES, 25

// Lane (x, y) of the slice at hand is in register x + 5 y.
.set temp0, 25
.set temp1, 26
.set temp2, 27

.global keccak_state
variable keccak_state, 8 * SLICE_BYTES
variable keccak_other_state, 8 * SLICE_BYTES
// The column parities of the slice before, which theta needs.
variable keccak_parities, 5

// The shift register of FIPS 202, 3.2.5. Only bits 2^j - 1 of a constant can be set.
flash_table keccak_round_constants
    .set shift_register, 1
    .rept ROUNDS
        .set bits, 0
        .irp j, 0, 1, 2, 3, 4, 5, 6
            .set bits, bits | ((shift_register & 1) << \j)
            .set shift_register, (shift_register << 1) ^ ((shift_register >> 7) * 0x171)
        .endr
        .byte bits & 1, (bits >> 1) & 1, 0, (bits >> 2) & 1, 0, 0, 0
        .byte ((bits >> 3) & 3) | ((bits >> 2) & 8) | ((bits << 1) & 128)
    .endr
end_table keccak_round_constants

// Needs temp1 = 0.
.macro rotate_left register, distance
    .if (\distance) >= 3 && (\distance) <= 6
        swap \register
    .endif
    .if (\distance) % 4 == 3
        mov temp0, \register
        lsr temp0
        ror \register
    .else
        .rept (\distance) % 4
            lsl \register
            adc \register, temp1
        .endr
    .endif
.endm

// Rho and pi. Both follow one walk over the lanes, in which each moves to the place of the next.
.macro gather_slice from, slice
    clr temp1
    lds r0, \from + SLICE_BYTES * \slice
    .set column, 1
    .set row, 0
    .set walked, 0
    .rept 24
        .set walked, walked + 1
        .set offset, (walked * (walked + 1) / 2) % 64
        .set source, SLICE_BYTES * ((\slice - offset) & 7) + 5 * column + row
        .set turn, ((offset + 7 - \slice) / 8) % 8
        .set next_row, (2 * column + 3 * row) % 5
        .set column, row
        .set row, next_row
        .set lane, column + 5 * row
        lds lane, \from + source
        rotate_left lane, turn
    .endr
.endm

// Lanes x + 5 y whose bit is set here are kept inverted between rounds, so that AND or OR can
// mostly do without the NOT of chi. Any set would work; a search found this one, which leaves
// 6 of the 25. `inverted` follows which registers are inverted at each point.
.set KEPT_INVERTED, 0xB36CD3

// Theta spreads the inversions by column, and pi moves them.
.macro find_inversions_before_chi
    .set odd_columns, 0
    .irp y, 0, 1, 2, 3, 4
        .set odd_columns, odd_columns ^ ((KEPT_INVERTED >> (5 * \y)) & 31)
    .endr
    .set odd_columns, odd_columns * 33
    .set inverted, 0
    .irp y, 0, 1, 2, 3, 4
        .irp x, 0, 1, 2, 3, 4
            .set flipped, (odd_columns >> (\x + 4)) ^ (odd_columns >> (\x + 1))
            .set flipped, flipped ^ (KEPT_INVERTED >> (\x + 5 * \y))
            .set inverted, inverted | ((flipped & 1) << (\y + 5 * ((2 * \x + 3 * \y) % 5)))
        .endr
    .endr
.endm

.macro and_or to, from, use_or
    .if \use_or
        or \to, \from
    .else
        and \to, \from
    .endif
.endm

// \to = what chi adds to lane (\x, \y), inverted if that leaves the lane as it is kept.
.macro chi_term to, x, y
    .set near, (\x + 1) % 5 + 5 * \y
    .set far, (\x + 2) % 5 + 5 * \y
    .set near_inverted, (inverted >> near) & 1
    .set far_inverted, (inverted >> far) & 1
    .set wanted, ((inverted ^ KEPT_INVERTED) >> (\x + 5 * \y)) & 1
    .if near_inverted != far_inverted
        mov \to, near
        and_or \to, far, far_inverted
        .if wanted != far_inverted
            com \to
        .endif
    .elseif near_inverted == wanted
        mov \to, near
        com \to
        and_or \to, far, wanted
    .else
        mov \to, far
        com \to
        and_or \to, near, wanted
    .endif
.endm

// A lane's term is the same whether or not its nearer neighbour has changed already, so in this
// order only one term has to be put aside.
.macro chi y
    chi_term temp1, 3, \y
    .irp x, 0, 2, 4, 1
        chi_term temp0, \x, \y
        eor \x + 5 * \y, temp0
        .set inverted, inverted ^ (wanted << (\x + 5 * \y))
    .endr
    eor 3 + 5 * \y, temp1
.endm

.macro invert_if_kept_so register
    .if (KEPT_INVERTED >> (\register)) & 1
        com \register
    .endif
.endm

.macro column_parity to, x
    mov \to, \x
    .irp y, 1, 2, 3, 4
        eor \to, \x + 5 * \y
    .endr
.endm

.macro theta_column x, left_parity
    lds temp2, keccak_parities + (\x + 1) % 5
    eor temp2, \left_parity
    .irp y, 0, 1, 2, 3, 4
        eor \x + 5 * \y, temp2
        st Y+, \x + 5 * \y
    .endr
.endm

.macro theta
    column_parity temp0, 4
    column_parity temp1, 0
    theta_column 0, temp0
    // The stored column's registers take the other three parities.
    column_parity 0, 1
    column_parity 5, 2
    column_parity 10, 3
    theta_column 1, temp1
    theta_column 2, 0
    theta_column 3, 5
    theta_column 4, 10
    sts keccak_parities, temp1
    sts keccak_parities + 1, r0
    sts keccak_parities + 2, r5
    sts keccak_parities + 3, r10
    sts keccak_parities + 4, temp0
.endm

.macro for_each_lane instruction
    .irp x, 0, 1, 2, 3, 4
        .irp y, 0, 1, 2, 3, 4
            \instruction \x + 5 * \y
        .endr
    .endr
.endm

.macro store_lane register
    invert_if_kept_so \register
    st Y+, \register
.endm

.macro load_lane register
    ld \register, Z+
    invert_if_kept_so \register
.endm

.macro gather_and_finish from, to
    load_address y_pointer, \to
    .irp slice, 0, 1, 2, 3, 4, 5, 6, 7
        gather_slice \from, \slice
        call keccak_finish_slice
    .endr
.endm

// Chi, iota and theta on the slice in registers, which goes to Y.
local_function keccak_finish_slice
    find_inversions_before_chi
    .irp y, 0, 1, 2, 3, 4
        chi \y
    .endr
    lpm temp0, Z+
    eor r0, temp0
    brtc 1f
    for_each_lane store_lane
    ret
1:  theta
    ret
end_function keccak_finish_slice

local_function keccak_first_theta
    for_each_lane load_lane
    theta
    ret
end_function keccak_first_theta

// Slice 0 went through theta with zeros for the parities of slice 7, which are known only now.
local_function keccak_close_theta
    add_constant y_pointer, -8 * SLICE_BYTES
    clr temp1
    .irp x, 1, 2, 3, 4, 0
        lds temp2, keccak_parities + \x
        sts keccak_parities + \x, temp1
        rotate_left temp2, 1
        .rept 5
            ld r0, Y
            eor r0, temp2
            st Y+, r0
        .endr
    .endr
    ret
end_function keccak_close_theta

// keccak_permute(): all 24 rounds. T is set in the last, which no theta follows.
function keccak_permute
    save_registers
    clt
    load_address y_pointer, keccak_state
    movw z_pointer, y_pointer
1:  call keccak_first_theta
    cpi z_pointer, lo8(keccak_state + 8 * SLICE_BYTES)
    brne 1b
    load_address z_pointer, keccak_round_constants
.Ltwo_rounds:
    call keccak_close_theta
    gather_and_finish keccak_state, keccak_other_state
    call keccak_close_theta
    cpi z_pointer, lo8(keccak_round_constants + 8 * (ROUNDS - 1))
    brne 2f
    set
2:  gather_and_finish keccak_other_state, keccak_state
    brts 3f
    jmp .Ltwo_rounds
3:  restore_and_return
end_function keccak_permute

// keccak_clear(): the state of all zeros. Must come before the first permutation.
function keccak_clear
    load_address z_pointer, keccak_state
    ldi arg1, SLICE_BYTES
1:  .rept 8
        st Z+, r1
    .endr
    dec arg1
    brne 1b
    .irp x, 0, 1, 2, 3, 4
        sts keccak_parities + \x, r1
    .endr
    ret
end_function keccak_clear

.set bytes, 18                  // a lane in the standard's form, in eight registers

// Puts X on the caller's bytes, and Z on lane number arg1 = x + 5 y, where y = 52 arg1 / 256.
.macro find_lane
    movw x_pointer, arg2
    load_address z_pointer, keccak_state
    ldi arg2, 5
    mul arg1, arg2
    add_pair z_pointer, product
    ldi arg2, 52
    mul arg1, arg2
    ldi arg2, 24
    mul r1, arg2
    sub_pair z_pointer, product
.endm

// keccak_xor_lane(lane, bytes): adds eight bytes to lane 0 to 24.
function keccak_xor_lane
    find_lane
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7
        ld bytes + \k, X+
    .endr
    .rept 8
        .irp k, 0, 1, 2, 3, 4, 5, 6, 7
            lsr bytes + \k
            ror r1
        .endr
        ld r0, Z
        eor r0, r1
        st Z, r0
        adiw z_pointer, SLICE_BYTES
    .endr
    clr r1
    ret
end_function keccak_xor_lane

// keccak_read_lane(lane, bytes): copies out the eight bytes of lane 0 to 24.
function keccak_read_lane
    find_lane
    .rept 8
        ld r0, Z
        adiw z_pointer, SLICE_BYTES
        .irp k, 0, 1, 2, 3, 4, 5, 6, 7
            lsr r0
            ror bytes + \k
        .endr
    .endr
    .irp k, 0, 1, 2, 3, 4, 5, 6, 7
        st X+, bytes + \k
    .endr
    clr r1
    ret
end_function keccak_read_lane
