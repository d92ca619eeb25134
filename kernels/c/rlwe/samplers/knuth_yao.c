/* The Knuth-Yao sampler of de Clercq et al. (2015), with the two look-up tables and the byte
 * scanning of Liu et al. (2017), 4.2.2. A walk ends sooner for likelier values, so its time leaks.
 *
 * SHUFFLE adds the countermeasure of Seo et al. (2020), 3.2.1. It hides which coefficient took
 * how long, but not the total. */
#include "../../../tables/sampler_sizes.h"
#include "sampler.h"

/* A table entry is a magnitude, or this flag and the walk's distance so far. */
#define UNFINISHED 0x80
#define SECOND_BITS 5

extern const __flash uint8_t knuth_yao_first[256], knuth_yao_second[];
/* The columns after the tables' 13. Each starts with its last rows, in the high bits. */
extern const __flash uint8_t knuth_yao_columns[KNUTH_YAO_COLUMNS][KNUTH_YAO_COLUMN_BYTES];

static __attribute__((noinline)) uint8_t scan_columns(random_reader *reader, uint8_t distance) {
    const __flash uint8_t *next = knuth_yao_columns[0];
    for (uint8_t column = 0; column < KNUTH_YAO_COLUMNS; column++) {
        distance = 2 * distance + random_bit(reader);
        for (uint8_t rows = 8 * KNUTH_YAO_COLUMN_BYTES; rows; rows -= 8) {
            uint8_t row = rows - 1;
            for (uint8_t bits = *next++; bits; bits <<= 1, row--) {
                if (bits & 0x80 && distance-- == 0)
                    return row;
            }
        }
    }
    return 0;
}

#ifdef SHUFFLE
/* Fisher-Yates, redrawing an index that is out of range. */
static inline void shuffle(poly *a, random_reader *reader) {
    uint16_t mask = RING_N - 1;
    for (uint16_t last = RING_N - 1; last; last--) {
        if (last == mask / 2)
            mask = last;
        uint16_t index;
        do {
            index = random_byte(reader);
            if (mask > 255)
                index |= random_bit(reader) << 8;
            index &= mask;
        } while (index > last);
        uint16_t moved = a->coefficients[index];
        a->coefficients[index] = a->coefficients[last];
        a->coefficients[last] = moved;
    }
}
#endif

void draw_noise(poly *out) {
    uint8_t block[16];
    random_reader reader = random_start(block);
    for (uint16_t i = 0; i < RING_N; i++) {
        uint8_t entry = knuth_yao_first[random_byte(&reader)];
        if (entry & UNFINISHED) {
            uint8_t bits = random_byte(&reader) % (1 << SECOND_BITS);
            entry = knuth_yao_second[(entry - UNFINISHED) << SECOND_BITS | bits];
            if (entry & UNFINISHED) {
                /* Only a copy has its address taken, so the common path stays in registers. */
                random_reader lent = reader;
                entry = scan_columns(&lent, entry - UNFINISHED);
                reader = lent;
            }
        }
        out->coefficients[i] = with_sign(entry, random_bit(&reader));
    }
#ifdef SHUFFLE
    shuffle(out, &reader);
#endif
}
