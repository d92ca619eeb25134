// The random stream that aes_engine.inc describes. Constant time, with no secret addresses.
#include "aes_engine.inc"

.section .bss.stream_counter, "aw", @nobits
.global stream_counter
.type stream_counter, @object
stream_counter:
    .skip 4
.size stream_counter, 4

.macro load_from_x register
    ld \register, X+
.endm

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

// In AUTO mode the sixteenth byte starts the engine.
.macro start_block
    .irp offset, 0, 1, 2, 3
        st Z, counter + \offset
    .endr
    .rept 12
        st Z, r1
    .endr
    subi counter, 0xFF
    .irp offset, 1, 2, 3
        sbci counter + \offset, 0xFF
    .endr
.endm

function stream_open
    .irp offset, 0, 1, 2, 3
        lds counter + \offset, stream_counter + \offset
    .endr
    ldi z_pointer, AES_AUTO
    sts AES_CTRL, z_pointer
    stage_key
    for_each_block_register write_key
    start_block
    ret
end_function stream_open

function stream_next
    stage_key
1:  lds r0, AES_STATUS
    sbrs r0, AES_READY_BIT
    rjmp 1b
    for_each_block_register write_key
    for_each_block_register read_state
    brts 2f
    start_block
    ret
    // The reset wipes the key from the engine.
2:  ldi z_pointer, AES_RESET
    sts AES_CTRL, z_pointer
    .irp offset, 0, 1, 2, 3
        sts stream_counter + \offset, counter + \offset
    .endr
    ret
end_function stream_next

.set blocks_left, 24

.macro store_to_y register
    st Y+, \register
.endm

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
