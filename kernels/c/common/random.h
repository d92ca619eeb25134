/* The random stream a byte or a bit at a time, for samplers that use a varying amount.
 * asm/random/aes_background.S or aes256.S makes its blocks. */
#pragma once
#include <stdint.h>

void generator_open(const uint8_t *seed);
void generator_read(uint8_t block[16]);
void generator_close(void);

typedef struct {
    uint8_t *next, *end;
    /* Unused bits of an earlier byte, below a marker bit. */
    uint16_t bits;
} random_reader;

/* The block lies outside the reader, which can then stay in registers. */
static inline random_reader random_start(uint8_t block[16]) {
    return (random_reader){.next = block + 16, .end = block + 16, .bits = 1};
}

static inline __attribute__((always_inline)) uint8_t random_byte(random_reader *reader) {
    if (__builtin_expect(reader->next == reader->end, 0)) {
        reader->next -= 16;
        generator_read(reader->next);
    }
    return *reader->next++;
}

static inline __attribute__((always_inline)) uint8_t random_bit(random_reader *reader) {
    uint16_t bits = reader->bits == 1 ? 0x100 | random_byte(reader) : reader->bits;
    reader->bits = bits >> 1;
    return bits & 1;
}
