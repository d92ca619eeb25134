/* All of flash shows in the data space, so constants stay there, as they do with avr-gcc. */
.rodata (AVRCT_WINDOW_START + SIZEOF(.text)) : AT(SIZEOF(.text)) { *(.rodata .rodata.*) } > window
__text_and_constants = SIZEOF(.text) + SIZEOF(.rodata);
