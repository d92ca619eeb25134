// The shared AES generator, with a way to start its stream anew.
#include "../common/random/aes_background.S"

// The alias sampler takes over the open stream through these.
.global generator_seed
.global generator_counter

// generator_restart(seed): generator_open from block 0. The generator must be closed.
function generator_restart
    .irp offset, 0, 1, 2, 3
        sts generator_counter + \offset, r1
    .endr
    jmp generator_open
end_function generator_restart
