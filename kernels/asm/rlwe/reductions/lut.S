// The table reduction of Seo et al. (2020), section 3.2: one look-up folds the product's third
// byte into the low two, and another folds everything that is left above 13 or 14 bits.
// In: a product below 2^28 (7681) or 2^30 (12289).   Out: below 2^13 + Q or 2^14 + Q.
// Constant time on an AVR, but both look-ups have secret addresses.
#include "../papers/modular.inc"
#include "../../../tables/reduction.inc"

.set RADIX, 1
.set KEPT_BITS, 13 + Q / 8192
.set SECOND_PAGES, KEPT_BITS - 12
.set overflow, wide + 2

.macro low_bytes values:vararg
    .irp value, \values
        .byte \value & 255
    .endr
.endm

.macro high_bytes values:vararg
    .irp value, \values
        .byte \value >> 8
    .endr
.endm

// Low and high bytes have their own pages, so that an index needs no address arithmetic.
flash_table fold_pages, 256
    first_fold low_bytes
    first_fold high_bytes
    second_fold low_bytes
    second_fold high_bytes
end_table fold_pages

// Reads an entry of the table of \pages pages that starts at \page. The index is in ZL, with
// its ninth bit in `overflow`.
.macro look_up to, page, pages
    .irp byte, 0, 1
        ldi z_pointer + 1, hi8(fold_pages + 256 * (\page + \byte * \pages))
        .if \pages > 1
            add z_pointer + 1, overflow
        .endif
        lpm \to + \byte, Z
    .endr
.endm

.macro multiply_inline
    wide_product
    mov z_pointer, wide + 2
    look_up arg2, 0, 1
    add_pair wide, arg2
    rol overflow
    // The next index is the 17-bit sum's top bits over the product's fourth byte.
    mov z_pointer, wide + 1
    .if SECOND_PAGES == 1
        lsr overflow
        ror z_pointer
        andi z_pointer, 0xF0
    .else
        andi overflow, 1
        andi z_pointer, 0xC0
    .endif
    or z_pointer, wide + 3
    look_up arg1, 2, SECOND_PAGES
    andi wide + 1, (1 << (KEPT_BITS - 8)) - 1
    add_pair arg1, wide
    clr r1
.endm

.macro finish_reduction
    reduce_twice arg1
.endm

#include "../papers/kernels.inc"
