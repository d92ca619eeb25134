// public_polynomial: the NTT of the scheme's fixed polynomial a, in bit-reversed order.
#include "common.inc"
#include "../tables/public_polynomial.inc"

.global public_polynomial
flash_table public_polynomial
    .set table_scale, 1
    public_coefficients scaled_words
end_table public_polynomial
