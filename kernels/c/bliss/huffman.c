/* The Huffman form of a BLISS-I response, with the code of Poeppelmann, Ducas and Gueneysu (2014).
 * First come the low bytes of |z1|. Then, highest bit first, each two coefficients have a code word
 * for what is left of |z1| and |hints|, and a sign for each of those four values that is not zero.
 * A response has at most one encoding. The time depends on the values, which are public. */
#include <string.h>

#include "../../tables/bliss_huffman.h"
#include "parts.h"

#define INLINE static inline __attribute__((always_inline))

/* Neither pointer passes `end`; `overrun` records the attempt. */
typedef struct {
    uint8_t *next, *end;
    /* The bits of an unfinished byte, below a marker bit. */
    uint8_t bits, overrun;
} bit_writer;

typedef struct {
    const uint8_t *next, *end;
    /* The unread bits of a byte, above a marker bit. */
    uint8_t bits, overrun;
} bit_reader;

INLINE void write_bit(bit_writer *writer, uint8_t bit) {
    uint8_t is_full = writer->bits & 0x80;
    writer->bits = writer->bits << 1 | bit;
    if (is_full) {
        if (writer->next == writer->end)
            writer->overrun = 1;
        else
            *writer->next++ = writer->bits;
        writer->bits = 1;
    }
}

INLINE uint8_t read_bit(bit_reader *reader) {
    uint8_t bits = reader->bits, marker = 0;
    if (bits == 0x80) {
        if (reader->next == reader->end)
            reader->overrun = 1;
        else
            bits = *reader->next++;
        marker = 1;
    }
    reader->bits = bits << 1 | marker;
    return bits & 0x80;
}

uint16_t bliss_encode(uint8_t *bytes, const bliss_response *response) {
    bit_writer writer = {.next = bytes + BLISS_N, .end = bytes + 2 * BLISS_N, .bits = 1};
    for (uint16_t i = 0; i < BLISS_N; i += 2) {
        int16_t values[4] = {response->z1[i], response->z1[i + 1], response->hints[i], response->hints[i + 1]};
        uint8_t symbol = 0;
        for (uint8_t j = 0; j < 2; j++) {
            uint16_t size = values[j] < 0 ? -values[j] : values[j];
            /* The code has no escape for these. */
            if (size >= 1024 || values[2 + j] < -1 || values[2 + j] > 1)
                return 0;
            bytes[i + j] = size;
            symbol = symbol << 2 | size >> 8;
        }
        symbol = symbol << 2 | (values[2] & 1) << 1 | (values[3] & 1);
        for (uint32_t word = huffman_words[symbol]; word != 1; word >>= 1)
            write_bit(&writer, word & 1);
        for (uint8_t j = 0; j < 4; j++)
            if (values[j])
                write_bit(&writer, values[j] < 0);
    }
    while (writer.bits != 1)
        write_bit(&writer, 0);
    memset(writer.next, 0, writer.end - writer.next);
    return writer.overrun ? 0 : writer.next - bytes;
}

INLINE int16_t with_sign(bit_reader *reader, uint16_t size) {
    return size && read_bit(reader) ? -size : size;
}

uint8_t bliss_decode(bliss_response *response, const uint8_t *bytes, uint16_t length) {
    if (length < BLISS_N || length > 2 * BLISS_N)
        return 0;
    bit_reader reader = {.next = bytes + BLISS_N, .end = bytes + length, .bits = 0x80};
    int16_t *z1 = response->z1;
    for (int8_t *hints = response->hints; hints != response->hints + BLISS_N;) {
        uint8_t node = 0;
        do {
            if (read_bit(&reader))
                node++;
            node = huffman_tree[node];
        } while (!(node & HUFFMAN_LEAF));
        *z1++ = with_sign(&reader, (node >> 4 & 3) << 8 | *bytes++);
        *z1++ = with_sign(&reader, (node >> 2 & 3) << 8 | *bytes++);
        *hints++ = with_sign(&reader, node >> 1 & 1);
        *hints++ = with_sign(&reader, node & 1);
    }
    /* With only zeros for padding, the marker is the one bit left. */
    return !reader.overrun && reader.next == reader.end && !(reader.bits & (reader.bits - 1));
}
