/* The random stream a byte or a bit at a time, for samplers that use a varying amount.
 * asm/random/aes_background.S or aes256.S makes its blocks. */
#pragma once
#include <stdint.h>

void generator_open(const uint8_t *seed);
void generator_read(uint8_t block[16]);
void generator_close(void);

typedef struct {
    uint8_t next;
    /* Unused bits of an earlier byte, below a marker bit. */
    uint8_t bits;
    uint8_t *block;
} random_reader;

/* `block` is room for 16 bytes. It lies outside the reader, which can then stay in registers. */
static inline random_reader random_start(uint8_t *block) {
    return (random_reader){.next = 16, .bits = 1, .block = block};
}

static inline __attribute__((always_inline)) uint8_t random_byte(random_reader *reader) {
    if (reader->next == 16) {
        generator_read(reader->block);
        reader->next = 0;
    }
    return reader->block[reader->next++];
}

static inline __attribute__((always_inline)) uint8_t random_bit(random_reader *reader) {
    uint8_t bits = reader->bits, marker = 0;
    if (bits == 1) {
        bits = random_byte(reader);
        marker = 0x80;
    }
    reader->bits = bits >> 1 | marker;
    return bits & 1;
}
