// The random stream: AES-128 in counter mode on the XMEGA's engine, keyed by the seed.
//
// Block i encrypts i as four little-endian bytes and twelve zeros. The counter only rises
// from reset on, so no two calls share a block; a seed is good for 2^32 of them.
//
// Assembly callers use it as a pipeline, and work on one block while the engine makes the next:
//   stream_open   starts the first block. In: `seed_pointer`.
//   stream_next   returns a block in `block` and starts another, or closes the stream if T is set.
// Both need r1 = 0 and clobber r0, `block`, X and Z. Leave `counter` and `seed_pointer` alone.
#pragma once
#include "../common.inc"

.set AES_CTRL, 0xC0
.set AES_STATUS, 0xC1
.set AES_STATE, 0xC2
.set AES_KEY, 0xC3
.set AES_AUTO, 0x40
.set AES_RESET, 0x20
.set AES_READY_BIT, 0

.set block, 2                   // sixteen registers
.set counter, 18                // four registers
.set seed_pointer, arg2

.macro for_each_block_register instruction
    .irp offset, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        \instruction block + \offset
    .endr
.endm
