// Stands in for the AES engine: the "seed" is the random stream itself, so that a test can
// choose every draw, and can run the samplers on a part that has no engine.
#include "../../../kernels/asm/common/ring.inc"
#include "../../../kernels/asm/common/random/aes_engine.inc"

function stream_open
    ret
end_function stream_open

function stream_next
    movw x_pointer, seed_pointer
    for_each_block_register load_from_x
    movw seed_pointer, x_pointer
    ret
end_function stream_next
