#include <stdint.h>

#include "avrct.h"

/* Gives 1 if the tags are equal. To see avrct catch a leak, return at the first difference. */
uint8_t verify_tag(const uint8_t *expected, const uint8_t *received, uint8_t length)
{
    uint8_t difference = 0;
    for (uint8_t i = 0; i < length; i++)
        difference |= expected[i] ^ received[i];

    difference |= difference >> 4;
    difference |= difference >> 2;
    difference |= difference >> 1;
    uint8_t equal = ~difference & 1;

    AVRCT_DECLASSIFY(equal, "the sender learns whether the tag was accepted");
    return equal;
}
