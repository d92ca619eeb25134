// Our two multiplications on their own, to stand beside the papers' reductions.
//
//   multiply_raw(a, b)   a * b / 2^16 in (-Q, Q), for a in [0, Q) and any unsigned b.
//                        With BY_CONSTANT, a * b in (-Q, 2Q), as a butterfly computes it.
//   modmul(a, b)         a * b in [0, Q).
//
// The labels leave out what a kernel does once or in advance: loading QH and zero, and
// preparing a constant. Constant time, with no secret addresses.
#include "arithmetic.inc"

.set factor, 18
.set scratch, 26
.set qh, 30
.set zero, 31

.macro label name
.global \name
\name:
.endm

// \to = \w * arg1 in [0, Q), for any unsigned arg1. Clobbers `factor`.
.macro times_constant to, w
    set_power radix, 256, 2
    load_constant factor, ((radix * \w) % Q)
    montgomery_product factor + 2, factor, arg1, scratch
    make_positive factor + 2, scratch
    .if \to != factor + 2
        movw \to, factor + 2
    .endif
.endm

#ifdef BY_CONSTANT
.set RAW_RADIX, 1
#else
set_power RAW_RADIX, 256, 2
#endif

// What load_factor does at assembly time, for the constant in arg1.
.macro prepare_factor
    times_constant arg1, 256
    times_constant factor + 2, 256
    movw factor, arg1
    neg factor + 2
    adc factor + 3, zero
.endm

function multiply_raw
    ldi qh, QH
    clr zero
#ifdef BY_CONSTANT
    prepare_factor
    label multiply_start
    multiply scratch, arg1 + 1, arg2, arg2 + 1, factor
    label multiply_end
    mov arg1, scratch + 1
#else
    label multiply_start
    montgomery_product factor, arg1, arg2, scratch
    label multiply_end
    movw arg1, factor
#endif
    clr r1
    ret
end_function multiply_raw

function modmul
    call multiply_raw
    add_constant arg1, Q
    times_constant arg1, RAW_RADIX
    clr r1
    ret
end_function modmul
