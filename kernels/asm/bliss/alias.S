// bliss_sample(poly): N Gaussian samples by Walker's alias method, from the open AES generator.
// Out: signed coefficients in (-ALIAS_BUCKETS, ALIAS_BUCKETS). Uses 5 N / 8 blocks.
// Constant time. The table address in flash is secret.
//
// A sample takes 16 bits for its bucket and sign, and 64 that choose between the bucket's own
// number and its alias. The engine sets the pace: the CPU waits for more than a third of the time.
#include "bliss.inc"
#include "../common/random/aes_engine.inc"
#include "../../tables/bliss_alias.inc"

flash_table bliss_alias_table
    alias_buckets wide_entries
end_table bliss_alias_table

.set sample, 24
.set temp, 26
.set sign, 27
.set blocks_left, 24

// Replaces the 16 random bits at Y by a sample. \uniform is eight registers.
.macro choose uniform
    load_here sample, Y
    mov sign, sample + 1
    lsl sign
    sbc sign, sign
    andi sample + 1, (ALIAS_BUCKETS - 1) >> 8
    ldi temp, ENTRY_BYTES
    mul sample, temp
    movw z_pointer, product
    mul sample + 1, temp
    add z_pointer + 1, r0
    subi z_pointer, lo8(-(bliss_alias_table))
    sbci z_pointer + 1, hi8(-(bliss_alias_table))
    lpm r0, Z+
    cp \uniform, r0
    .irp offset, 1, 2, 3, 4, 5, 6, 7
        lpm r0, Z+
        cpc \uniform + \offset, r0
    .endr
    sbc temp, temp
    .irp half, sample, sample + 1
        lpm r0, Z+
        eor \half, r0
        and \half, temp
        eor \half, r0
    .endr
    negate_if sample, sign
    store_next Y, sample
.endm

function bliss_sample
    save_registers
    movw y_pointer, arg1
    load_counter generator_counter
    lds seed_pointer, generator_seed
    lds seed_pointer + 1, generator_seed + 1
    clt
    ldi blocks_left, POLY_BYTES / 16
1:  call stream_next
    for_each_block_register store_to_y
    dec blocks_left
    brne 1b
    add_constant y_pointer, -POLY_BYTES
    ldi blocks_left, (N / 2) & 255
2:  push blocks_left
    call stream_next
    choose block
    choose block + 8
    clr r1
    pop blocks_left
    repeat_from 2b, blocks_left
    store_counter generator_counter
    restore_and_return
end_function bliss_sample
