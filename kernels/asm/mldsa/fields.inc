// The registers and the loop of ML-DSA's routines that pack or unpack a polynomial.
#pragma once
#include "mldsa.inc"
#include "../common/bits.inc"

.set zero, 13
.set groups_left, 16
.set held, 17
.set value, 18                  // three registers
.set shifter, 21
.set field, 22                  // three registers
.set mask, 28                   // a pair

// Calls \action for N fields, with X on the packed bytes and Z on the rest.
.macro for_each_field action, width, packed, unpacked
    movw x_pointer, \packed
    movw z_pointer, \unpacked
    clr zero
    for_whole_bytes \action, \width, groups_left
.endm

// \name(bytes, polynomial)
.macro packing_function name, action, width
    function \name
    save_registers
    for_each_field \action, \width, arg1, arg2
    restore_and_return
    end_function \name
.endm
