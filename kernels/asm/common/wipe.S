// Erasing secrets; see c/common/wipe.h. Constant time, with no secret addresses.
#include "keccak.inc"

// The stack that a scheme may use below its work space, a multiple of 8. The tests hold both
// compilers to it, at each level of optimization.
#ifndef WIPED_STACK_BYTES
#define WIPED_STACK_BYTES 192
#endif

// wipe(bytes, length): any length.
function wipe
    movw z_pointer, arg1
    movw arg1, arg2
    rjmp 2f
1:  .rept 16
        st Z+, r1
    .endr
2:  sbiw arg1, 16
    brsh 1b
    adiw arg1, 16
    rjmp 4f
3:  st Z+, r1
4:  subi arg1, 1
    brsh 3b
    ret
end_function wipe

// Pushes and pops, because SP cannot be written in one step, and so that a measure of the stack
// includes what is wiped.
.macro sweep_stack instruction, register
    ldi arg1, WIPED_STACK_BYTES / 8
5:  .rept 8
        \instruction \register
    .endr
    dec arg1
    brne 5b
.endm

// wipe_traces(work, length)
function wipe_traces
    call wipe
    call keccak_clear
    load_address arg1, keccak_scratch
    load_constant arg2, STATE_BYTES
    call wipe
    sweep_stack push, r1
    sweep_stack pop, r0
    .irp pair, 18, 20, 22, 24, 26, 30
        movw \pair, r0
    .endr
    ret
end_function wipe_traces
