/* The Knuth-Yao sampler of de Clercq et al. (2015), III-B and III-E: two look-up tables, then a scan
 * of the matrix with CLZ, on a pool of bits from the STM32F407's generator. A walk ends sooner for
 * likelier values, so its time leaks. */
#include "../../tables/sampler_sizes.h"
#include "hardware_rng.h"
#include "paper.h"

/* A table entry is a magnitude, or this flag and the walk's distance so far. */
#define UNFINISHED 0x80
#define FIRST_BITS 8
#define SECOND_BITS 5

extern const uint8_t knuth_yao_first[1 << FIRST_BITS], knuth_yao_second[];
/* The columns after the tables' 13: rows 32 and up, then rows 0 to 31, with row r in bit r % 32.
 * The short columns come first, and lack the first word because it is zero. */
extern const uint32_t knuth_yao_words[];
extern const uint8_t knuth_yao_short_columns;

/* The pool has its fresh bits below a marker bit, so CLZ counts them. Too few are thrown away. */
INLINE uint32_t take_bits(uint32_t *pool, uint32_t count) {
    if (__builtin_expect(31u - __builtin_clz(*pool) < count, 0))
        *pool = rng_word() | 1u << 31;
    uint32_t bits = *pool & ((1u << count) - 1);
    *pool >>= count;
    return bits;
}

INLINE uint32_t scan_columns(uint32_t *pool, uint32_t distance) {
    const uint32_t *next = knuth_yao_words;
    for (uint32_t column = 0; column < KNUTH_YAO_COLUMNS; column++) {
        distance = 2 * distance + take_bits(pool, 1);
        for (int top_row = column < knuth_yao_short_columns ? 31 : 63; top_row > 0; top_row -= 32) {
            uint32_t row = top_row;
            for (uint32_t bits = *next++; bits; bits <<= 1, row--) {
                uint32_t zeros = __builtin_clz(bits);
                bits <<= zeros;
                row -= zeros;
                if (distance-- == 0)
                    return row;
            }
        }
    }
    return 0;
}

/* The generator needs no seed. */
void sample_poly(poly *out, const uint8_t *seed) {
    (void)seed;
    rng_start();
    uint32_t pool = 1;
    for (uint32_t i = 0; i < RING_N; i++) {
        uint32_t entry = knuth_yao_first[take_bits(&pool, FIRST_BITS)];
        if (__builtin_expect(entry & UNFINISHED, 0)) {
            entry = knuth_yao_second[(entry - UNFINISHED) << SECOND_BITS | take_bits(&pool, SECOND_BITS)];
            if (entry & UNFINISHED)
                entry = scan_columns(&pool, entry - UNFINISHED);
        }
        /* The paper's algorithms would give q for a negative zero. */
        out->coefficients[i] = take_bits(&pool, 1) && entry ? RING_Q - entry : entry;
    }
}
