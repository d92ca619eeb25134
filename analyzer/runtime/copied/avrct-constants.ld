/* Constants are copied to SRAM with the other data. */
__text_and_constants = SIZEOF(.text);
