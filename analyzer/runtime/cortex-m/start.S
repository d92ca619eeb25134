/* The vectors and start-up code of a [build] for the STM32F407, and the `main` of sources that have none. */
#include "../function.inc"

#define CPACR 0xe000ed88
#define FPU_ACCESS (0xf << 20)

    .syntax unified
    .thumb

    .section .vectors, "a", %progbits
    .type __vectors, %object
__vectors:
    .word __stack, __start
.rept 14
    .word __halt
.endr
    .size __vectors, . - __vectors

function __start
    ldr  r0, =CPACR
    mov  r1, #FPU_ACCESS
    str  r1, [r0]

    ldr  r0, =__data_start
    ldr  r1, =__data_end
    ldr  r2, =__data_load_start
1:  cmp  r0, r1
    ittt lo
    ldrlo r3, [r2], #4
    strlo r3, [r0], #4
    blo  1b

    ldr  r0, =__bss_start
    ldr  r1, =__bss_end
    movs r3, #0
1:  cmp  r0, r1
    itt  lo
    strlo r3, [r0], #4
    blo  1b

    bl   main
    b    __halt
    .ltorg
end_function __start

function __halt
    b    __halt
end_function __halt

function main
    movs r0, #0
    bx   lr
end_function main
