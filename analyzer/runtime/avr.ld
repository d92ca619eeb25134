/* The memory layout of a [build] with LLVM. The build defines the AVRCT_ symbols. */
ENTRY(__vectors)

MEMORY
{
    flash (rx) : ORIGIN = 0, LENGTH = AVRCT_FLASH_BYTES
    ram (rw)   : ORIGIN = 0x800000 + AVRCT_RAM_START, LENGTH = AVRCT_RAM_BYTES
    window (r) : ORIGIN = AVRCT_WINDOW_START, LENGTH = AVRCT_FLASH_BYTES
    eeprom (rw): ORIGIN = 0x810000, LENGTH = 0x10000
}

SECTIONS
{
    /* Tables come first, because LPM reaches only the first 64 KB. */
    .text :
    {
        KEEP(*(.vectors))
        *(SORT_BY_ALIGNMENT(.progmem*))
        __progmem_end = ABSOLUTE(.);
        . = ALIGN(2);
        *(.text .text.*)
        . = ALIGN(2);
    } > flash

    INCLUDE avrct-constants.ld

    .data : AT(__text_and_constants)
    {
        __data_start = .;
        *(.data .data.* .rodata .rodata.*)
        __data_end = .;
    } > ram
    __data_load_start = LOADADDR(.data);

    .bss (NOLOAD) :
    {
        __bss_start = .;
        *(.bss .bss.* COMMON)
        __bss_end = .;
        *(.noinit .noinit.*)
    } > ram

    .eeprom : { KEEP(*(.eeprom*)) } > eeprom

    .constructors (INFO) : { KEEP(*(.ctors* .init_array*)) }
    .note.gnu.avr.deviceinfo 0 (INFO) : { KEEP(*(.note.gnu.avr.deviceinfo)) }
}

__stack = AVRCT_RAM_START + AVRCT_RAM_BYTES - 1;

ASSERT(__text_and_constants + SIZEOF(.data) <= AVRCT_FLASH_BYTES, "code and data do not fit in flash")
ASSERT(__progmem_end <= 0x10000, "tables in flash reach past 64 KB, where LPM cannot read them")
ASSERT(SIZEOF(.constructors) == 0, "constructors do not run with the llvm toolchain; use gcc")
