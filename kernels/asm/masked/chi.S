// void chi(uint8_t out[2][5], const uint8_t key[2][5], const uint8_t message[5], const uint8_t masks[5])
//
// What chi_unmasked.S does, on two Boolean shares. No value that it computes depends on the key.
// REUSE_REGISTER and LOAD_SHARES_IN_TURN keep that true, and yet each lets two shares meet.
#include "../common/abi.inc"

.set LANES, 5
.set SHARE_1, 2 * LANES

// The lanes of each share twice over, so that indices need not wrap.
variable lanes, 2 * SHARE_1

// b and c are the two lanes after the one at hand. No pair of registers has both shares of a value.
.set b0, 18
.set c0, 19
.set b1, 20
.set c1, 21
.set out0, 22
.set term, 23
.set out1, 24
.set count, 25

function chi
    push r28
    push r29
    movw z_pointer, arg2
    movw x_pointer, arg3
    load_address y_pointer, lanes

    // The message goes into share 0 alone.
    ldi term, LANES
1:  ld b1, Z+
    ld c1, X+
    eor b1, c1
    st Y+, b1
    std Y+LANES-1, b1
    dec term
    brne 1b
    ldi term, LANES
2:  ld b1, Z+
    std Y+LANES, b1
    std Y+2*LANES, b1
    adiw y_pointer, 1
    dec term
    brne 2b

    movw z_pointer, arg1
    movw x_pointer, arg4
    sbiw y_pointer, 2 * LANES
    ldi count, LANES
    // Both output shares start as one fresh mask, which hides their sums of two products.
3:  ld out0, X+
    mov out1, out0
    ldd b0, Y+1
    ldd c0, Y+2
#ifdef LOAD_SHARES_IN_TURN
    ldd c1, Y+SHARE_1+2
    ldd b1, Y+SHARE_1+1
#else
    ldd b1, Y+SHARE_1+1
    ldd c1, Y+SHARE_1+2
#endif
    com b0
    mov term, b0
    and term, c0
    eor out0, term
    mov term, b0
    and term, c1
    eor out0, term
#ifndef REUSE_REGISTER
    clr term
#endif
    mov term, b1
    and term, c1
    eor out1, term
    mov term, b1
    and term, c0
    eor out1, term

    ld b0, Y+
    eor out0, b0
    st Z+, out0
    ldd b1, Y+SHARE_1-1
    eor out1, b1
    std Z+LANES-1, out1
    dec count
    brne 3b
    pop r29
    pop r28
    ret
end_function chi
