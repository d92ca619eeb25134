// A generator whose stream is the bytes that its "seed" points to.
#include "../../../kernels/asm/common/ring.inc"

variable script, 2

function generator_restart
    sts script, arg1
    sts script + 1, arg1 + 1
    ret
end_function generator_restart

function generator_read
    movw x_pointer, arg1
    lds z_pointer, script
    lds z_pointer + 1, script + 1
    .rept 16
        ld r0, Z+
        st X+, r0
    .endr
    movw arg1, z_pointer
    jmp generator_restart
end_function generator_read

function generator_close
    ret
end_function generator_close
