// The random stream that aes_engine.inc describes. Constant time, with no secret addresses.
#include "aes_engine.inc"

variable stream_counter, 4

.macro write_key register
    st X, \register
.endm

.macro read_state register
    ld \register, Z
.endm

// A run leaves the last round key behind, so every block needs the key again. It waits in
// the registers that will take the output, which keeps the engine idle for only 48 cycles.
.macro stage_key
    movw x_pointer, seed_pointer
    for_each_block_register load_from_x
    load_constant x_pointer, AES_KEY
    load_constant z_pointer, AES_STATE
.endm

function stream_open
    load_counter stream_counter
    ldi z_pointer, AES_AUTO
    sts AES_CTRL, z_pointer
    stage_key
    for_each_block_register write_key
    start_block
    ret
end_function stream_open

function stream_next
    stage_key
    wait_for_engine
    for_each_block_register write_key
    for_each_block_register read_state
    brts 2f
    start_block
    ret
2:  reset_engine
    store_counter stream_counter
    ret
end_function stream_next

.set blocks_left, 24

// random_blocks(out, seed, blocks): writes the stream's next 1 to 255 blocks.
function random_blocks
    save_registers
    movw y_pointer, arg1
    mov blocks_left, arg3
    call stream_open
    clt
1:  dec blocks_left
    brne 2f
    set
2:  call stream_next
    for_each_block_register store_to_y
    brtc 1b
    restore_and_return
end_function random_blocks
