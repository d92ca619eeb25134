// multiply(x, factor): the macro multiply_pair on every word. The factor is a fraction.
#include "../../../kernels/asm/m4/arithmetic.inc"

function multiply
    save_registers
    load_arithmetic_constants
    ldr r1, [r1]
    add r2, r0, #POLY_BYTES
1:  ldr r3, [r0]
    multiply_pair r3, r3, r1
    str r3, [r0], #4
    cmp r0, r2
    bne 1b
    restore_and_return
end multiply
