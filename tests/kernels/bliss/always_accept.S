// Takes the place of accept.S, to make a signer with no rejection step.
#include "../../../kernels/asm/common/ring.inc"

function bliss_accept
    ldi arg1, 1
    ret
end_function bliss_accept
