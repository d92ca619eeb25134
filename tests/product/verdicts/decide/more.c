/* More functions that taint alone does not decide. The first word of each name is its truth. */
#include <stdint.h>
#include "avrct.h"

#define ALARM() (*(volatile uint8_t *)out = 1, *(volatile uint8_t *)out = 2)
#define OPAQUE(x) __asm__ volatile("" : "+r"(x))
#define U16(p, i) (((const uint16_t *)(p))[i])
#define U32(p, i) (((const uint32_t *)(p))[i])
#define CASE(name) void name(uint8_t *out, const uint8_t *secret, const uint8_t *public)

CASE(constant_three_wide_shares)
{
    volatile uint32_t a = U32(secret, 0), b = U32(secret, 1), c = (public[0] & 15) - a - b;
    for (uint8_t i = 2; i < 4; i++) {
        a += U32(secret, i);
        b -= U32(secret, i ^ 1);
        c += U32(secret, i ^ 1) - U32(secret, i);
    }
    for (uint32_t n = a + b + c; n; n--)
        ALARM();
}

/* The last refresh is off by one, for one secret in 2^32. */
CASE(leak_in_a_refresh)
{
    volatile uint32_t a = U32(secret, 0), b = 3 - a;
    uint32_t mixed = U32(secret, 1) * 0x01000193 ^ 0x5ca1ab1e;
    uint8_t any = mixed | mixed >> 8 | mixed >> 16 | mixed >> 24;
    OPAQUE(any);
    a += U32(secret, 2);
    b -= U32(secret, 2) - ((any - 1u) >> 8 & 1);
    for (uint32_t n = a + b; n; n--)
        ALARM();
}

CASE(constant_masked_and)
{
    uint8_t a0 = secret[0], a1 = public[0] ^ a0, b0 = secret[1], b1 = public[1] ^ b0;
    OPAQUE(a1);
    OPAQUE(b1);
    uint8_t c0 = (a0 & b0) ^ secret[2], c1 = secret[2] ^ (a0 & b1);
    OPAQUE(c1);
    c1 ^= (a1 & b0) ^ (a1 & b1);
    OPAQUE(c0);
    OPAQUE(c1);
    for (uint8_t n = (c0 ^ c1) & 7; n; n--)
        ALARM();
}

static __attribute__((noinline)) uint32_t stir(const uint8_t *key)
{
    uint32_t x = 1, y = 2;
    for (uint8_t i = 0; i < 40; i++) {
        x = ((x >> 8 | x << 24) + y) ^ U32(key, i & 1);
        y = (y << 1 | y >> 31) ^ x;
    }
    return x ^ y;
}

CASE(constant_computed_twice)
{
    uint32_t first = stir(secret);
    __asm__ volatile("" ::: "memory");
    if (first != stir(secret))
        ALARM();
}

/* The loop is long and its check is the same in each round, so it is asked once. */
CASE(constant_many_reductions)
{
    uint16_t x = U16(secret, 0);
    for (uint16_t i = 0; i < 2000; i++) {
        x = x * 31 + secret[i & 15];
        uint16_t r = (x & 0x1fff) - 7681;
        r += (int16_t)r >> 15 & 7681;
        OPAQUE(r);
        if (r >= 7681)
            ALARM();
        x ^= r;
    }
}

/* A CRC with a branch for each public bit has 2^112 ways. */
static uint16_t crc(const uint8_t *bytes)
{
    uint16_t sum = 0xffff;
    for (uint8_t i = 0; i < 14; i++) {
        sum ^= bytes[i];
        for (uint8_t bit = 0; bit < 8; bit++)
            sum = sum & 1 ? sum >> 1 ^ 0xa001 : sum >> 1;
    }
    return sum;
}

CASE(constant_behind_a_crc)
{
    out[0] = secret[0];
    if (crc(public) == U16(public, 7))
        out[1] = secret[1];
}

CASE(leak_behind_a_crc)
{
    out[0] = secret[0];
    if (crc(public) == U16(public, 7) && secret[1] & 1)
        ALARM();
}

/* No run reads the secret at all. */
CASE(leak_only_behind_a_header)
{
    if (U32(public, 0) == 0xcafebabe && secret[0] & 1)
        ALARM();
}

CASE(leak_in_a_late_round)
{
    uint8_t difference = secret[0];
    for (uint8_t i = 0; i < public[0]; i++) {
        difference |= secret[i & 15] ^ public[i & 15];
        if (i == 250 && public[1] == 3 && difference & 1)
            ALARM();
    }
    out[0] = difference;
}

/* Public arms of unequal length shift the timer, and one of its values opens the leak. */
CASE(leak_by_the_clock)
{
    *(volatile uint8_t *)0x45 = 1;
    out[0] = secret[0];
    uint8_t start = *(volatile uint8_t *)0x46;
    if (U16(public, 0) == 0x1234)
        for (uint8_t i = 10; i; i--)
            ALARM();
    if ((uint8_t)(*(volatile uint8_t *)0x46 - start) > 40 && secret[1] & 1)
        ALARM();
}

/* Whether the marker is passed at all is secret. */
CASE(leak_around_a_marker)
{
    uint8_t shown = secret[1];
    out[0] = secret[0];
    if (U16(public, 0) == 0x1234 && secret[0] & 1) {
        AVRCT_DECLASSIFY(shown, "only on this arm");
        out[1] = shown;
        ALARM();
    }
}

/* The branch is on the secret itself, but on no more of it than was released. */
CASE(constant_given_a_release)
{
    uint8_t shown = secret[0] & 3;
    AVRCT_DECLASSIFY(shown, "two bits are published");
    out[1] = shown;
    if (*(volatile const uint8_t *)secret & 1)
        ALARM();
}

CASE(leak_beside_a_release)
{
    uint8_t shown = secret[0];
    AVRCT_DECLASSIFY(shown, "a byte is published");
    out[1] = shown;
    if (shown == 0xa5 && secret[1] & 1)
        ALARM();
}

/* The second leak is on the first one's other arm, and the third behind one secret in 2^32. */
CASE(three_leaks)
{
    if (secret[0] & 1) {
        if (secret[1] & 1)
            ALARM();
    } else {
        uint32_t mixed = U32(secret, 1) * 0x01000193 ^ 0x5ca1ab1e;
        uint8_t any = mixed | mixed >> 8 | mixed >> 16 | mixed >> 24;
        OPAQUE(any);
        if (!any)
            for (uint8_t n = secret[2] & 3; n; n--)
                ALARM();
    }
}

CASE(look_up_behind_a_header)
{
    out[0] = secret[0];
    if (U16(public, 0) == 0x1234)
        out[1] = public[secret[1] & 15];
}

CASE(split)
{
    out[0] = secret[0];
    out[1] = secret[0] ^ (public[0] & 7);
}

CASE(combine)
{
    for (uint8_t n = out[0] ^ out[1]; n; n--)
        *(volatile uint8_t *)&out[2] = n;
}
