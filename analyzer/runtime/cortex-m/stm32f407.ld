/* The memory layout of a [build] for the STM32F407. The build defines the AVRCT_ symbols. */
ENTRY(__start)

MEMORY
{
    flash (rx) : ORIGIN = 0x08000000, LENGTH = AVRCT_FLASH_BYTES
    ram (rw)   : ORIGIN = AVRCT_RAM_START, LENGTH = AVRCT_RAM_BYTES
}

SECTIONS
{
    .text :
    {
        KEEP(*(.vectors))
        *(.text .text.*)
        *(.rodata .rodata.*)
        . = ALIGN(4);
    } > flash

    .data : ALIGN(4)
    {
        __data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        __data_end = .;
    } > ram AT> flash
    __data_load_start = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4)
    {
        __bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        __bss_end = .;
        *(.noinit .noinit.*)
    } > ram

    .constructors (INFO) : { KEEP(*(.ctors* .init_array*)) }
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
}

__stack = (AVRCT_RAM_START + AVRCT_RAM_BYTES) & ~7;

ASSERT(SIZEOF(.constructors) == 0, "constructors do not run in a [build]")
