// bliss_sample(poly): the alias sampler of alias.S, from 32 random bits a sample in place of 80.
// Out: signed coefficients in (-ALIAS_BUCKETS, ALIAS_BUCKETS). Uses N / 4 + POOL_BLOCKS blocks.
// Constant time. The addresses in the table and in the pool are secret.
//
// The low 48 bits of the uniform number matter only when its top 16 tie with the threshold's. So
// they come from a pool, whose entry is read every time and used up only by a tie. An entry serves
// twice only after more than POOL_ENTRIES ties among N samples, which has a probability below 2^-81.
#include "bliss.inc"
#include "../common/random/aes_engine.inc"
#include "../../tables/bliss_alias.inc"

flash_table bliss_alias_table
    alias_buckets wide_entries
end_table bliss_alias_table

// An entry takes eight bytes, of which it uses six.
.set POOL_ENTRIES, 8
.set POOL_BLOCKS, POOL_ENTRIES * 8 / 16
variable bliss_pool, POOL_ENTRIES * 8

.set pool_offset, 24
.set temp, 25
.set blocks_left, temp

// Stores a sample at Y. The pair \head has its bucket and sign, and the pair \uniform the top 16 bits.
.macro choose head, uniform
    movw x_pointer, \head
    andi x_pointer + 1, (ALIAS_BUCKETS - 1) >> 8
    ldi temp, ENTRY_BYTES
    mul x_pointer, temp
    movw z_pointer, product
    mul x_pointer + 1, temp
    add z_pointer + 1, r0
    subi z_pointer, lo8(-(bliss_alias_table))
    sbci z_pointer + 1, hi8(-(bliss_alias_table))
    mov x_pointer, pool_offset
    andi x_pointer, 8 * (POOL_ENTRIES - 1)
    clr x_pointer + 1
    subi x_pointer, lo8(-(bliss_pool))
    sbci x_pointer + 1, hi8(-(bliss_pool))
    .irp compare, cp, cpc, cpc, cpc, cpc, cpc
        lpm r0, Z+
        ld r1, X+
        \compare r1, r0
    .endr
    load_next_flash product
    cpc \uniform, r0
    cpc \uniform + 1, r1
    sbc temp, temp

    eor r0, \uniform
    eor r1, \uniform + 1
    or r0, r1
    mov x_pointer, r0
    cpi x_pointer, 1
    sbc x_pointer, x_pointer
    andi x_pointer, 8
    add pool_offset, x_pointer

    movw x_pointer, \head
    andi x_pointer + 1, (ALIAS_BUCKETS - 1) >> 8
    .irp half, x_pointer, x_pointer + 1
        lpm r0, Z+
        eor \half, r0
        and \half, temp
        eor \half, r0
    .endr
    lsl \head + 1
    sbc temp, temp
    negate_if x_pointer, temp
    store_next Y, x_pointer
.endm

function bliss_sample
    save_registers
    push arg1 + 1
    push arg1
    load_counter generator_counter
    lds seed_pointer, generator_seed
    lds seed_pointer + 1, generator_seed + 1
    clt
    load_address y_pointer, bliss_pool
    ldi blocks_left, POOL_BLOCKS
1:  call stream_next
    for_each_block_register store_to_y
    dec blocks_left
    brne 1b
    pop y_pointer
    pop y_pointer + 1
    clr pool_offset
    ldi blocks_left, N / 4
2:  push blocks_left
    call stream_next
    .irp offset, 0, 4, 8, 12
        choose block+\offset, block+\offset+2
    .endr
    clr r1
    pop blocks_left
    repeat_from 2b, blocks_left
    store_counter generator_counter
    restore_and_return
end_function bliss_sample
