// Runs of butterflies that share a twiddle: name(first, distance, twiddle, count, step).
// A run starts at `first`, with partners `distance` bytes on, and moves `step` bytes at a time.
// `count` is a byte, and 0 stands for 256.
#include "modular.inc"

.set distance, 2
.set twiddle, 4
.set held, 6
.set runs_left, 8
.set step, 16                   // the fifth argument
.set sum, 20
.set difference, 22

.macro butterfly_run name, body, holds=0
function \name
    .irp register, distance, distance + 1, twiddle, twiddle + 1, runs_left, 28, 29
        push \register
    .endr
    .if \holds
        push held
        push held + 1
    .endif
    movw y_pointer, arg1
    movw distance, arg2
    movw twiddle, arg3
    mov runs_left, arg4
1:  \body
    add_pair y_pointer, step
    repeat_from 1b, runs_left
    .if \holds
        pop held + 1
        pop held
    .endif
    .irp register, 29, 28, runs_left, twiddle + 1, twiddle, distance + 1, distance
        pop \register
    .endr
    ret
end_function \name
.endm

.macro point_at_partner
    movw z_pointer, y_pointer
    add_pair z_pointer, distance
.endm

.macro load_at pair, pointer, index
    ldd \pair, \pointer+2*\index
    ldd \pair + 1, \pointer+2*\index+1
.endm

.macro store_at pointer, index, pair
    std \pointer+2*\index, \pair
    std \pointer+2*\index+1, \pair + 1
.endm

.macro times_twiddle
    movw arg2, twiddle
    multiply_inline
    finish_reduction
.endm

// sum, difference = sum + arg1, sum - arg1
.macro add_and_subtract
    movw difference, sum
    add_modular sum, arg1
    sub_modular difference, arg1
.endm

// Cooley-Tukey: a, b = a + w b, a - w b.
.macro cooley_tukey
    point_at_partner
    load_next arg1, Z
    times_twiddle
    load_here sum, Y
    add_and_subtract
    store_at Y, 0, sum
    point_at_partner
    store_next Z, difference
.endm

// Gentleman-Sande: a, b = a + b, w (a - b). Takes a in `sum` and b in arg1, stores the first
// result at \pointer and leaves the second in arg1.
.macro split pointer
    add_and_subtract
    store_at \pointer, 0, sum
    movw arg1, difference
    times_twiddle
.endm

.macro gentleman_sande
    point_at_partner
    load_next arg1, Z
    load_here sum, Y
    split Y
    point_at_partner
    store_next Z, arg1
.endm

// The layout of de Clercq et al. (2015), algorithm 4: a butterfly's operands are neighbours.
// Two butterflies run together, and store their sums side by side for the next layer.
.macro paired_cooley_tukey
    load_at arg1, Y, 1
    times_twiddle
    load_here sum, Y
    add_and_subtract
    store_at Y, 0, sum
    movw held, difference
    point_at_partner
    load_at arg1, Z, 1
    times_twiddle
    point_at_partner
    load_here sum, Z
    add_and_subtract
    store_at Y, 1, sum
    store_next Z, held
    store_next Z, difference
.endm

// Undoes paired_cooley_tukey, but for a factor 2, given the inverse twiddle.
.macro paired_gentleman_sande
    point_at_partner
    load_at held, Y, 1
    load_here sum, Y
    load_next arg1, Z
    split Y
    store_at Y, 1, arg1
    point_at_partner
    movw sum, held
    load_at arg1, Z, 1
    split Z
    point_at_partner
    store_at Z, 1, arg1
.endm

butterfly_run cooley_tukey_run, cooley_tukey
butterfly_run gentleman_sande_run, gentleman_sande
butterfly_run paired_cooley_tukey_run, paired_cooley_tukey, 1
butterfly_run paired_gentleman_sande_run, paired_gentleman_sande, 1
