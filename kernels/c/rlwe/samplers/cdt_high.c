/* The high-precision cumulative table of Liu et al. (2017), 4.2.1. It draws only as many of its
 * 96 bits as the comparisons need and stops at the first larger row, so its time leaks. */
#include "../../../tables/sampler_sizes.h"
#include "sampler.h"

/* Big-endian thresholds. */
extern const __flash uint8_t cdt_high_rows[CDT_HIGH_ROWS][CDT_HIGH_BYTES];

void draw_noise(poly *out) {
    uint8_t block[16], draw[CDT_HIGH_BYTES];
    random_reader reader = random_start(block);
    for (uint16_t i = 0; i < RING_N; i++) {
        uint8_t drawn = 1, magnitude = 0, first = random_byte(&reader);
        const __flash uint8_t *row = cdt_high_rows[0];
        for (; magnitude < CDT_HIGH_ROWS; magnitude++, row += CDT_HIGH_BYTES) {
            uint8_t ours = first, theirs = row[0];
            for (uint8_t k = 1; ours == theirs && k < CDT_HIGH_BYTES; k++) {
                if (k == drawn)
                    draw[drawn++] = random_byte(&reader);
                ours = draw[k];
                theirs = row[k];
            }
            if (ours < theirs)
                break;
        }
        out->coefficients[i] = with_sign(magnitude, random_bit(&reader));
    }
}
