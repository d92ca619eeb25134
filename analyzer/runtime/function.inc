/* A weak function in a section of its own: user code may replace it, and the linker may drop it. */
.macro function name
    .section .text.\name, "ax", %progbits
    .weak \name
    .type \name, %function
\name:
.endm

.macro end_function name
    .size \name, . - \name
.endm
