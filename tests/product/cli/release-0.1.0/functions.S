#include "avrct.h"

; uint8_t matches(const uint8_t *tag, const uint8_t *guess, uint8_t length) stops at the first difference.
.global matches
matches:
    movw r30, r24
    movw r26, r22
1:  ld   r18, Z+
    ld   r19, X+
    cp   r18, r19
    brne 2f
    dec  r20
    brne 1b
2:  mov  r24, r20
    ret

; uint8_t look_up(const uint8_t *flash, uint8_t index)
.global look_up, look_up_start, look_up_end
look_up:
    movw r30, r24
look_up_start:
    add  r30, r22
    adc  r31, r1
    lpm  r24, Z
look_up_end:
    ret

; void publish(uint8_t *bytes) branches on a register, a flag and a byte, each after its marker.
.global publish
publish:
    movw r30, r24
    ldd  r18, Z+2
    andi r18, 1
    avrct_declassify r18, "a register"
    sbrc r18, 0
    rjmp .+0
    ldd  r18, Z+3
    lsr  r18
    avrct_declassify C, "a flag"
    brcc .+2
    rjmp .+0
    nop
    avrct_declassify_bytes r30, 2, "two bytes"
    ldd  r18, Z+1
    sbrc r18, 0
    rjmp .+0
    ret

; void by_function(uint8_t x) and by_line(uint8_t x) branch on its low bit.
.global by_function, by_line
by_function:
    sbrc r24, 0
    rjmp .+0
    ret
by_line:
    sbrc r24, 0
    rjmp .+0
    ret

.global randombytes
randombytes:
    ret
