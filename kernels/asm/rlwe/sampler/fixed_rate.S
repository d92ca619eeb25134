// A polynomial of noise from the sampler of fixed_rate.inc.
//
//   sample_noise(bytes, seed)   Out: N signed bytes in [-NOISE_MAX, NOISE_MAX].
//   sample_poly(poly, seed)     Out: the same values as N coefficients in [0, Q).
#include "fixed_rate.inc"

.global magnitude_pages
flash_table magnitude_pages, 256
    cdt_low_page_magnitudes plain_bytes
    cdt_low_page_thresholds plain_bytes
    cdt_low_page_tail plain_bytes
end_table magnitude_pages

.macro store_byte
    st Y+, magnitude
.endm

.macro sample_and_store store
    .irp offset, 0, 2, 4, 6, 8, 10, 12, 14
        next_sample block + \offset
        \store
    .endr
.endm

.macro sampler name, store
function \name
    save_registers
    movw y_pointer, arg1
    for_each_block_of_draws sample_and_store, \store
    restore_and_return
end_function \name
.endm

sampler sample_noise, store_byte
sampler sample_poly, store_coefficient
