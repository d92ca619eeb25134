// The commitment u and its rounding. Both functions are constant time, with no secret addresses.
//
// The inverse NTT's passes are private to the file that includes them. Taking key generation's
// ntt_inverse from here too keeps one copy of them in flash.
#include "../rlwe/tuned/ntt_inverse.S"
#include "../rlwe/tuned/rlwe_inverse.S"
#include "bliss.inc"

.set sum, 18
.set masks, 20

.macro push_pair pair
    push \pair
    push \pair + 1
.endm

.macro pop_pair pair
    pop \pair + 1
    pop \pair
.endm

// T = whether the pointer in \pair is not null.
.macro note_presence pair
    clt
    sbiw \pair, 0
    breq .Labsent\@
    set
.Labsent\@:
.endm

// bliss_commit(u, public_key, y1, y2): u = zeta a1 y1 + y2 modulo 2Q, where a1 = 2 a_q.
// In:  NTT(a_q) in [0, Q); signed y1 and y2 in (-4096, 4096). y1 may be u, and y2 may be null.
// Out: u in [0, 2Q).
function bliss_commit
    save_registers
    push_pair arg4
    push_pair arg2
    movw y_pointer, arg1
    movw z_pointer, arg1
    movw x_pointer, arg3
    load_constants
    clr zero
    ldi groups_left, N / 4
1:  .rept 4
        load_next sum, X
        make_positive sum, spare
        store_next Z, sum
    .endr
    dec groups_left
    brne 1b
    movw arg1, y_pointer
    call ntt_forward
    pop_pair x_pointer
    movw z_pointer, y_pointer
    call inverse_of_product
    pop_pair x_pointer
    note_presence x_pointer
    load_address z_pointer, decrypt_twist
    ldi groups_left, N / 4
2:  .rept 4
        load_here c2, Y
        twist in0
        clr sum
        clr sum + 1
        brtc 3f
        load_next sum, X
        // As zeta = -1/2 modulo Q, zeta 2 r is whichever of -r and Q - r is even.
3:      sub_pair sum, in0
        lsr in0
        add_q_on_carry sum, spare
        reduce_mod_2q sum, masks
        store_next Y, sum
    .endr
    repeat_from 2b, groups_left
    restore_and_return
end_function bliss_commit

.set value, 18
.set mask, 20
.set pending, 21
.set octets_left, 22

.macro add_p_on_carry
    sbc mask, mask
    andi mask, BLISS_P
    add value + 1, mask
.endm

// bliss_drop_bits(packed, u, hints): round(u / 2^d) + hints modulo p, lowest bit first.
// In:  u in [0, 2Q); N signed bytes in (-p / 2, p / 2), or null.
// Out: N values of BLISS_P_BITS bits.
function bliss_drop_bits
    push_pair y_pointer
    movw y_pointer, arg1
    movw z_pointer, arg2
    movw x_pointer, arg3
    note_presence x_pointer
    ldi octets_left, N / 8
1:  clr pending
    .set filled, 0
    .rept 8
        load_next value, Z
        drop_bits value
        brtc 2f
        ld value, X+
        add value + 1, value
        // A sum below 2p may not fit a signed byte, but the negative ones all lie above that.
        ldi mask, 2 * BLISS_P - 1
        cp mask, value + 1
        add_p_on_carry
2:      subi value + 1, BLISS_P
        add_p_on_carry
        ldi mask, 1 << filled
        mul value + 1, mask
        or pending, r0
        .set filled, filled + BLISS_P_BITS
        .if filled >= 8
            st Y+, pending
            mov pending, r1
            .set filled, filled - 8
        .endif
    .endr
    repeat_from 1b, octets_left
    pop_pair y_pointer
    clr r1
    ret
end_function bliss_drop_bits
