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
#include "block.inc"

.set AES_CTRL, 0xC0
.set AES_STATUS, 0xC1
.set AES_STATE, 0xC2
.set AES_KEY, 0xC3
.set AES_AUTO, 0x40
.set AES_RESET, 0x20
.set AES_READY_BIT, 0

.set seed_pointer, arg2

.macro wait_for_engine
.Lwait\@:
    lds r0, AES_STATUS
    sbrs r0, AES_READY_BIT
    rjmp .Lwait\@
.endm

// Z is on AES_STATE. In AUTO mode the sixteenth byte starts the engine.
.macro start_block
    .irp offset, 0, 1, 2, 3
        st Z, counter + \offset
    .endr
    .rept 12
        st Z, r1
    .endr
    increment_counter
.endm

// Also wipes the key from the engine.
.macro reset_engine
    ldi z_pointer, AES_RESET
    sts AES_CTRL, z_pointer
.endm
