// Keccak-f[1600] (FIPS 202) on one static state. Constant time, with no secret addresses.
//
// A slice (see keccak.inc) goes through rho, pi, chi, iota and the next round's theta in registers,
// so a round loads and stores each byte once. The rounds go to and fro between two pages.
#include "keccak.inc"
#include "keccak_lanes.inc"

.set ROUNDS, 24

// All 32 registers are in use: 25 for the slice, five for the column parities of the slice before,
// and Z, which is the only pointer and, between loading and storing, the only two temporaries.
.set parity_0, 26
.set parity_1, 27
.set parity_2, 25
.set parity_3, 28
.set parity_4, 29
.set temp0, 30
.set temp1, 31

// Columns 0 and 1 are in pairs, for MOVW.
.macro find_register name, x, y
    .if (\x) % 5 < 2
        .set \name, 2 * (\y) + (\x) % 5
    .else
        .set \name, 8 + 3 * (\y) + (\x) % 5
    .endif
.endm

.macro field name, bytes
    .global \name
    .type \name, @object
    .size \name, \bytes
\name:
    .skip \bytes
.endm

// The small variables use what the first page has to spare.
.section .bss.keccak_state, "aw", @nobits
.balign 256
field keccak_state, STATE_BYTES
field shake_rate, 1
field shake_position, 1
.balign 256
field keccak_scratch, STATE_BYTES

// The shift register of FIPS 202, 3.2.5. Only bits 2^j - 1 of a constant can be set, which lie in
// slices 0, 1, 3 and 7.
flash_table keccak_round_constants
    .set shift_register, 1
    .rept ROUNDS
        .set bits, 0
        .irp j, 0, 1, 2, 3, 4, 5, 6
            .set bits, bits | ((shift_register & 1) << \j)
            .set shift_register, (shift_register << 1) ^ ((shift_register >> 7) * 0x171)
        .endr
        .byte bits & 1, (bits >> 1) & 1, (bits >> 2) & 1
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

// Pi, and the part of rho that renumbers bytes, for the lanes whose offset is `group` modulo 8.
.macro gather_lane x, y, offset
    .if \offset % 8 == group
        .set source, SLICE_BYTES * (7 - ((slice - \offset) & 7)) + place
        .if source != pointed_at
            ldi z_pointer, source
        .endif
        find_register lane, \y, (2*\x+3*\y)%5
        ld lane, Z+
        .set pointed_at, source + 1
    .endif
.endm

.macro rotate_lane x, y, offset
    find_register lane, \y, (2*\x+3*\y)%5
    .set turn, ((\offset + 7 - slice) / 8) % 8
    rotate_left lane, turn
.endm

.macro rho_and_pi from
    ldi z_pointer + 1, hi8(\from)
    .set pointed_at, -1
    // Group 0 lies just after group 7.
    .irp next_group, 1, 2, 3, 4, 5, 6, 7, 0
        .set group, \next_group
        for_each_lane gather_lane
    .endr
    clr temp1
    for_each_lane rotate_lane
.endm

// Sets `inverted` to the lanes that reach chi inverted: theta spreads KEPT_INVERTED by column, and
// pi moves it.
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
// `copied` is the register that \to equals already, if any.
.macro chi_term to, x, y, copied=-1
    find_register near, \x+1, \y
    find_register far, \x+2, \y
    .set near_inverted, (inverted >> ((\x + 1) % 5 + 5 * \y)) & 1
    .set far_inverted, (inverted >> ((\x + 2) % 5 + 5 * \y)) & 1
    .set wanted, ((inverted ^ KEPT_INVERTED) >> (\x + 5 * \y)) & 1
    .if near_inverted != far_inverted
        .if \copied == far
            and_or \to, near, far_inverted
        .else
            copy_unless \to, near, \copied
            and_or \to, far, far_inverted
        .endif
        .if wanted != far_inverted
            com \to
        .endif
    .elseif near_inverted == wanted
        copy_unless \to, near, \copied
        com \to
        and_or \to, far, wanted
    .else
        copy_unless \to, far, \copied
        com \to
        and_or \to, near, wanted
    .endif
.endm

.macro copy_unless to, from, copied
    .if \from != \copied
        mov \to, \from
    .endif
.endm

.macro add_term x, y, term
    find_register lane, \x, \y
    eor lane, \term
    .set inverted, inverted ^ ((inverted ^ KEPT_INVERTED) & (1 << (\x + 5 * \y)))
.endm

// A lane's term is the same whether or not its nearer neighbour has changed already, so in this
// order only one term has to be put aside.
.macro chi y
    movw temp0, 2 * \y
    chi_term temp0, 3, \y, 2*\y
    chi_term temp1, 0, \y, 2*\y+1
    add_term 0, \y, temp1
    .irp x, 2, 4, 1
        chi_term temp1, \x, \y
        add_term \x, \y, temp1
    .endr
    add_term 3, \y, temp0
.endm

.macro add_other_rows to, x
    .irp y, 1, 2, 3, 4
        find_register lane, \x, \y
        eor \to, lane
    .endr
.endm

.macro column_parity to, x
    find_register lane, \x, 0
    mov \to, lane
    add_other_rows \to, \x
.endm

// Uses up \right, which is a parity of the slice before. Slice 0 leaves that to `close_theta`.
.macro theta_column x, left, right
    .if slice
        eor \right, \left
        .set effect, \right
    .else
        .set effect, \left
    .endif
    .irp y, 0, 1, 2, 3, 4
        find_register lane, \x, \y
        eor lane, effect
    .endr
.endm

.macro theta
    movw temp0, 0
    add_other_rows temp0, 0
    add_other_rows temp1, 1
    theta_column 1, temp0, parity_2
    column_parity parity_2, 2
    theta_column 2, temp1, parity_3
    column_parity parity_3, 3
    theta_column 3, parity_2, parity_4
    column_parity parity_4, 4
    theta_column 4, parity_3, parity_0
    theta_column 0, parity_4, parity_1
    movw parity_0, temp0
.endm

.macro load_lane x, y, offset
    find_register lane, \x, \y
    ld lane, Z+
.endm

.macro store_lane x, y, offset
    find_register lane, \x, \y
    st Z+, lane
.endm

.macro close_lane x, y, offset
    ld r0, Z
    .irp column, 0, 1, 2, 3, 4
        .if \column == (\x + 1) % 5
            eor r0, parity_\column
        .endif
    .endr
    st Z+, r0
.endm

// Gives slice 0 its share of the parities of slice 7, which are known only now.
// The high byte of Z is on the page.
.macro close_theta
    clr r0
    .irp parity, parity_0, parity_1, parity_2, parity_3, parity_4
        lsl \parity
        adc \parity, r0
    .endr
    ldi z_pointer, 7 * SLICE_BYTES
    for_each_lane close_lane
.endm

// The first round's theta, in place. Zeros for the parities let slice 0 share the loop.
.macro first_theta
    .set slice, 1
    .irp parity, parity_0, parity_1, parity_2, parity_3, parity_4
        clr \parity
    .endr
    ldi z_pointer, 7 * SLICE_BYTES
    ldi z_pointer + 1, hi8(keccak_state)
1:  push z_pointer
    for_each_lane load_lane
    theta
    pop z_pointer
    ldi z_pointer + 1, hi8(keccak_state)
    for_each_lane store_lane
    subi z_pointer, 2 * SLICE_BYTES
    brlo 2f
    rjmp 1b
2:
.endm

// Pushes the constants of two rounds over the pointer to the next ones. Sets T if there are no more.
.macro push_constants
    pop z_pointer
    pop z_pointer + 1
    .irp constant, 0, 1, 2, 3, 4, 5, 6, 7
        lpm \constant, Z+
    .endr
    push z_pointer + 1
    push z_pointer
    .irp constant, 7, 6, 5, 4, 3, 2, 1, 0
        push \constant
    .endr
    cpi z_pointer, lo8(keccak_round_constants + 4 * ROUNDS)
    brne 3f
    set
3:
.endm

// No theta follows the last round.
.macro round from, to, may_be_last
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
        .set slice, \number
        rho_and_pi \from
        find_inversions_before_chi
        .irp y, 0, 1, 2, 3, 4
            chi \y
        .endr
        .if (slice & (slice + 1)) == 0
            pop temp0
            eor r0, temp0
        .endif
        .if \may_be_last
            brts 4f
        .endif
        theta
4:      ldi z_pointer, SLICE_BYTES * (7 - slice)
        ldi z_pointer + 1, hi8(\to)
        for_each_lane store_lane
    .endr
.endm

// keccak_permute(): all 24 rounds. Overwrites keccak_scratch.
function keccak_permute
    save_registers
    clt
    load_address z_pointer, keccak_round_constants
    push z_pointer + 1
    push z_pointer
    first_theta
.Ltwo_rounds:
    close_theta
    push_constants
    round keccak_state, keccak_scratch, 0
    close_theta
    round keccak_scratch, keccak_state, 1
    brts 5f
    jmp .Ltwo_rounds
5:  pop r0
    pop r0
    restore_and_return
end_function keccak_permute
