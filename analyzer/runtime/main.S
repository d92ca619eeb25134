; The `main` of sources that have none. Steps are called from its first instruction.
#include "function.inc"

function main
    clr  r24
    clr  r25
    ret
end_function main
