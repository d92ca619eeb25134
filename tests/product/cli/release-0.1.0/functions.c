#include <stdint.h>
#include "avrct.h"

#define PAY() __asm__ volatile("nop\n nop")

struct job { uint16_t addend; uint8_t *bytes; };
uint8_t counter[2] = {START, 0};
void randombytes(uint8_t *to, uint16_t length);

uint16_t add(const struct job *job)
{
    job->bytes[0] ^= counter[0]++;
    return job->addend + 1;
}

void draw(uint8_t *key)
{
    randombytes(key, 4);
    uint8_t accept = key[0] & 1;
    AVRCT_DECLASSIFY(accept, "a variable");
    if (accept) PAY();
    AVRCT_DECLASSIFY_BYTES(key + 3, 1, "the last byte");
    if (key[3] & 1) PAY();
}

int main(void) { return START; }
