// Stands in for bliss_is_short, through the linker's --wrap: says no twice, then asks it.
#include "../../../kernels/asm/common/ring.inc"

variable refusals, 1

function __wrap_bliss_is_short
    lds r18, refusals
    cpi r18, 2
    brne 1f
    jmp __real_bliss_is_short
1:  inc r18
    sts refusals, r18
    clr arg1
    ret
end_function __wrap_bliss_is_short
