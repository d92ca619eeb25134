/* The firmware that fuzzed scenarios are resolved against, and the seed of the firmware reader. */
#include <stdint.h>

uint8_t table[16] = {1, 2, 3};

static inline uint8_t low(uint8_t byte) { return byte & 15; }

__attribute__((noinline)) void randombytes(uint8_t *out, unsigned length)
{
    while (length--)
        *out++ = table[low(length)];
}

int32_t mix(uint8_t *block, const uint8_t *key, uint32_t rounds)
{
    randombytes(block, 2);
    return block[0] ^ table[low(key[0])] ^ rounds;
}

int main(void) { return 0; }
