// The generator of c/random.h on the AES engine, which makes the next block while the CPU uses
// the last, as in Seo et al. (2020), 3.2.2. Its stream is that of aes_engine.inc.
// Closing it throws away the block under way.
#include "aes_engine.inc"

variable generator_seed, 2
variable generator_counter, 4

.macro copy_block from, to
    .rept 16
        ld r0, \from
        st \to, r0
    .endr
.endm

// generator_open(seed)
function generator_open
    sts generator_seed, arg1
    sts generator_seed + 1, arg1 + 1
    ldi z_pointer, AES_AUTO
    sts AES_CTRL, z_pointer
    jmp start_next_block
end_function generator_open

// generator_read(block)
function generator_read
    movw x_pointer, arg1
    load_constant z_pointer, AES_STATE
    wait_for_engine
    copy_block Z, X+
    jmp start_next_block
end_function generator_read

local_function start_next_block
    lds x_pointer, generator_seed
    lds x_pointer + 1, generator_seed + 1
    load_constant z_pointer, AES_KEY
    copy_block X+, Z
    ldi z_pointer, AES_STATE
    load_counter generator_counter
    start_block
    store_counter generator_counter
    ret
end_function start_next_block

function generator_close
    wait_for_engine
    reset_engine
    ret
end_function generator_close
