// bliss_choose_signs(shifts, indices, gram): GreedySC of BLISS-B (Ducas 2014). Gives each rotation of
// S the sign that does not lengthen the sum so far, so that |S c|^2 <= BLISS_KAPPA |S|^2.
// In:  BLISS_KAPPA distinct indices below N; `gram` from the secret key.
// Out: the indices, plus N where the sign is negative, since x^N = -1.
// Constant time. The addresses in `gram` are secret.
//
// The inner product of two rotations e apart is T(e), where T(-e) = T(e) and T(e + N) = -T(e).
// `gram` has T(1) to T(N / 2 - 1), after a zero that stands for T(N / 2).
#include "bliss.inc"

.set mask, 16
.set earlier_left, 17
.set index, 18                  // a pair
.set gram, arg3
.set sum, 22                    // a pair
.set shifts, arg1
.set chosen, 15
.set distance, 2                // a pair
.set term, 4                    // a pair

function bliss_choose_signs
    save_registers
    movw y_pointer, arg2
    clr chosen
1:  load_next index, Y
    load_constant sum, 0
    movw z_pointer, shifts
    mov earlier_left, chosen
    rjmp 3f
2:  load_next distance, Z
    sub_pair distance, index
    // Negating an e whose bit 8 is set leaves e mod N at most N / 2, and the sign in bit 9.
    mov mask, distance + 1
    lsr mask
    sbc mask, mask
    negate_if distance, mask
    mov x_pointer, distance
    clr x_pointer + 1
    add_pair x_pointer, x_pointer
    add_pair x_pointer, gram
    load_next term, X
    lsr distance + 1
    lsr distance + 1
    sbc mask, mask
    negate_if term, mask
    add_pair sum, term
3:  subi earlier_left, 1
    brsh 2b
    cpi sum + 1, 0x80
    sbc mask, mask
    andi mask, N >> 8
    or index + 1, mask
    store_next Z, index
    inc chosen
    ldi mask, BLISS_KAPPA
    cp chosen, mask
    brne 1b
    restore_and_return
end_function bliss_choose_signs
