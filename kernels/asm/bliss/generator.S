// The shared AES generator, with a way to start its stream anew.
#include "../common/random/aes_background.S"

// The alias sampler takes over the open stream through these.
.global generator_seed
.global generator_counter

// generator_restart(seed): generator_open from block 0. The generator must be closed.
function generator_restart
    sts generator_counter + 3, r1
    jmp restart_low_bytes
end_function generator_restart

// generator_restart_for_signing(seed): the same from block 2^31, which key generation never reaches.
// So a seed that is given to both does not draw the masks from the bytes that made the key.
function generator_restart_for_signing
    ldi z_pointer, 0x80
    sts generator_counter + 3, z_pointer
    jmp restart_low_bytes
end_function generator_restart_for_signing

local_function restart_low_bytes
    .irp offset, 0, 1, 2
        sts generator_counter + \offset, r1
    .endr
    jmp generator_open
end_function restart_low_bytes
