; The vectors and start-up code of a [build] with LLVM. The build defines the AVRCT_ macros.
#include "function.inc"

#define RAMPZ 0x3b
#define SPL 0x3d
#define SPH 0x3e
#define SREG 0x3f

    .section .vectors, "ax", @progbits
    .global __vectors
    .type __vectors, @function
__vectors:
    jmp  __start
.irp number, AVRCT_VECTOR_NUMBERS
    .weak __vector_\number
    .set __vector_\number, __bad_interrupt
    jmp  __vector_\number
.endr
    .size __vectors, . - __vectors

; An interrupt with no handler restarts the program, as it does with avr-libc.
    .section .text.__bad_interrupt, "ax", @progbits
    .type __bad_interrupt, @function
__bad_interrupt:
    jmp  __vectors
end_function __bad_interrupt

function __start
    clr  r1
    out  SREG, r1
    ldi  r28, lo8(__stack)
    ldi  r29, hi8(__stack)
    out  SPL, r28
#if AVRCT_RAM_START + AVRCT_RAM_BYTES > 0x100
    out  SPH, r29
#endif

    ; Compilers refer to these two labels from every file that has data.
    .global __do_copy_data, __do_clear_bss
__do_copy_data:
    ldi  r26, lo8(__data_start)
    ldi  r27, hi8(__data_start)
    ldi  r30, lo8(__data_load_start)
    ldi  r31, hi8(__data_load_start)
#if AVRCT_FLASH_BYTES > 0x10000
    ldi  r24, hh8(__data_load_start)
    out  RAMPZ, r24
#endif
    ldi  r25, hi8(__data_end)
1:  cpi  r26, lo8(__data_end)
    cpc  r27, r25
    breq 2f
#if AVRCT_FLASH_BYTES > 0x10000
    elpm r0, Z+
#elif defined(AVRCT_LACKS_MOVW)
    lpm
    adiw r30, 1
#else
    lpm  r0, Z+
#endif
    st   X+, r0
    rjmp 1b
2:
#if AVRCT_FLASH_BYTES > 0x10000
    out  RAMPZ, r1
#endif

__do_clear_bss:
    ldi  r26, lo8(__bss_start)
    ldi  r27, hi8(__bss_start)
    ldi  r25, hi8(__bss_end)
1:  cpi  r26, lo8(__bss_end)
    cpc  r27, r25
    breq 2f
    st   X+, r1
    rjmp 1b

2:  call main
    cli
3:  rjmp 3b
end_function __start

; Names the device in the layout of avr-libc's note, so that the ELF needs no scenario to say it.
    .section .note.gnu.avr.deviceinfo, "", @note
    .long 4, 2f - 1f, 1
    .asciz "AVR"
1:  .long 0, AVRCT_FLASH_BYTES, AVRCT_RAM_START, AVRCT_RAM_BYTES, 0, 0
    .long 8, 1
    .byte 0
    .asciz AVRCT_DEVICE
2:  .balign 4
