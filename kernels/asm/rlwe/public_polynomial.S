// public_polynomial: the NTT of the scheme's fixed polynomial a. It is in bit-reversed order
// unless NATURAL_ORDER is defined, and times the Montgomery radix 2^RADIX_SHIFT if that is.
#include "../common/ring.inc"
#include "../../tables/public_polynomial.inc"

.global public_polynomial
flash_table public_polynomial
#ifdef RADIX_SHIFT
    set_power table_scale, 2, RADIX_SHIFT
#else
    .set table_scale, 1
#endif
#ifdef NATURAL_ORDER
    public_values_natural scaled_words
#else
    public_values_reversed scaled_words
#endif
end_table public_polynomial
