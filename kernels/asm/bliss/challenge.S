// bliss_is_repeat(indices, count): cuts indices[count] to nine bits, and says whether it equals
// one of the `count` before it. Releases that answer. Constant time, with no secret addresses.
#include "bliss.inc"
#include "avrct.h"

.set count, arg2
.set candidate, 18
.set earlier, 20
.set repeated, 24

function bliss_is_repeat
    movw x_pointer, arg1
    movw z_pointer, arg1
    .rept 2
        add z_pointer, count
        adc z_pointer + 1, r1
    .endr
    load_here candidate, Z
    andi candidate + 1, (N - 1) >> 8
    std Z + 1, candidate + 1
    clr repeated
    rjmp 2f
1:  load_next earlier, X
    eor earlier, candidate
    eor earlier + 1, candidate + 1
    or earlier, earlier + 1
    cpi earlier, 1
    adc repeated, r1
2:  subi count, 1
    brsh 1b
    andi repeated, 1
    avrct_declassify r24, "whether GenerateC drew an index twice says nothing about the indices it keeps"
    ret
end_function bliss_is_repeat
