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

/* The smallest AVR parts reach all of flash with relative jumps, and the oldest move one register at a time. */
#ifdef AVRCT_LACKS_CALL
#define call rcall
#define jmp rjmp
#endif
#ifdef AVRCT_LACKS_MOVW
.macro move_pair to, from
    mov \to, \from
    mov \to + 1, \from + 1
.endm
#elif defined(__AVR__)
#define move_pair movw
#endif
