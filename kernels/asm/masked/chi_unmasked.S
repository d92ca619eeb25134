// void chi(uint8_t out[5], const uint8_t key[5], const uint8_t message[5])
//
// Keccak's chi (FIPS 202, 3.2.4) on key ^ message, for one byte of each lane of a plane:
// out[i] = a[i] ^ (~a[i + 1] & a[i + 2]). Constant time, with no defence against power analysis.
#include "../common/abi.inc"

.set LANES, 5

// The lanes twice over, so that indices need not wrap.
variable lanes, 2 * LANES

function chi
    push r28
    push r29
    movw z_pointer, arg2
    movw x_pointer, arg3
    load_address y_pointer, lanes
    ldi r22, LANES
1:  ld r18, X+
    ld r20, Z+
    eor r18, r20
    st Y+, r18
    std Y+LANES-1, r18
    dec r22
    brne 1b

    movw z_pointer, arg1
    sbiw y_pointer, LANES
    ldi r22, LANES
2:  ldd r18, Y+1
    ldd r20, Y+2
    com r18
    and r18, r20
    ld r20, Y+
    eor r18, r20
    st Z+, r18
    dec r22
    brne 2b
    pop r29
    pop r28
    ret
end_function chi
