// Sums of squares for the two norm checks. Their time depends on the values, which are public.
#include "bliss.inc"

.set value, 18
.set zero, 20
.set pairs_left, 21
.set sum, 22                    // four registers, where a 32-bit result returns

// bliss_square_sum(z1): of any N signed words, or 2^32 - 1 if one is beyond BLISS_MAX_NORM.
// N BLISS_MAX_NORM^2 is less than that.
function bliss_square_sum
    movw z_pointer, arg1
    load_constant x_pointer, BLISS_MAX_NORM
    .irp register, zero, pairs_left, sum, sum + 1, sum + 2, sum + 3
        clr \register
    .endr
1:  .rept 2
        load_next value, Z
        tst value + 1
        brpl 2f
        neg value + 1
        neg value
        sbc value + 1, zero
2:      cp x_pointer, value
        cpc x_pointer + 1, value + 1
        brlo 4f
        mul value, value
        add_pair sum, product
        adc sum + 2, zero
        adc sum + 3, zero
        mul value + 1, value + 1
        add_pair sum + 2, product
        lsl value + 1
        mul value, value + 1
        add_pair sum + 1, product
        adc sum + 3, zero
    .endr
    dec pairs_left
    brne 1b
3:  clr r1
    ret
4:  load_constant sum, -1
    movw sum + 2, sum
    rjmp 3b
end_function bliss_square_sum

.set MAX_HINT, BLISS_MAX_NORM >> BLISS_DROPPED_BITS

// bliss_hint_square_sum(hints): of any N signed bytes, or 2^16 - 1 if one is beyond MAX_HINT.
function bliss_hint_square_sum
    movw z_pointer, arg1
    load_constant arg1, 0
    clr pairs_left
1:  .rept 2
        ld value, Z+
        muls value, value
        add_pair arg1, product
        subi value, 256 - MAX_HINT
        cpi value, 2 * MAX_HINT + 1
        brsh 3f
    .endr
    dec pairs_left
    brne 1b
2:  clr r1
    ret
3:  load_constant arg1, -1
    rjmp 2b
end_function bliss_hint_square_sum
