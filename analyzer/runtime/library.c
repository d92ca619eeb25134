/* The 64-bit helpers that clang calls, and the functions of <string.h>. User code may replace any. */
#include <stdint.h>
#include <string.h>

#define WEAK __attribute__((weak))

#ifdef __AVR__

/* Working on bytes keeps the compiler from calling a helper from inside itself. */
typedef union {
    uint64_t whole;
    uint8_t bytes[8];
} wide;

WEAK uint64_t __muldi3(uint64_t left, uint64_t right)
{
    wide a = {left}, b = {right}, product = {0};
    for (uint8_t i = 0; i < 8; i++) {
        uint16_t sum = 0;
        for (uint8_t j = 0; i + j < 8; j++) {
            sum = (sum >> 8) + (uint16_t)a.bytes[i] * b.bytes[j] + product.bytes[i + j];
            product.bytes[i + j] = (uint8_t)sum;
        }
    }
    return product.whole;
}

/* The empty assembly keeps a loop of single shifts from becoming a call of the same helper. */
#define SHIFT_HELPER(name, type, step)          \
    WEAK type name(type value, uint8_t count)   \
    {                                           \
        while (count--) {                       \
            value step 1;                       \
            __asm__ volatile("" : "+r"(count)); \
        }                                       \
        return value;                           \
    }

SHIFT_HELPER(__ashldi3, uint64_t, <<=)
SHIFT_HELPER(__lshrdi3, uint64_t, >>=)
SHIFT_HELPER(__ashrdi3, int64_t, >>=)

#endif

__attribute__((noinline)) static uint64_t __divide64(uint64_t bits, uint64_t divisor, uint8_t want_remainder)
{
    uint64_t remainder = 0;
    for (uint8_t i = 0; i < 64; i++) {
        remainder = remainder << 1 | bits >> 63;
        bits <<= 1;
        if (remainder >= divisor) {
            remainder -= divisor;
            bits |= 1;
        }
    }
    return want_remainder ? remainder : bits;
}

static uint64_t __negate_if(int negate, uint64_t value)
{
    return negate ? -value : value;
}

WEAK uint64_t __udivdi3(uint64_t a, uint64_t b)
{
    return __divide64(a, b, 0);
}

WEAK uint64_t __umoddi3(uint64_t a, uint64_t b)
{
    return __divide64(a, b, 1);
}

WEAK int64_t __divdi3(int64_t a, int64_t b)
{
    return __negate_if((a ^ b) < 0, __divide64(__negate_if(a < 0, a), __negate_if(b < 0, b), 0));
}

WEAK int64_t __moddi3(int64_t a, int64_t b)
{
    return __negate_if(a < 0, __divide64(__negate_if(a < 0, a), __negate_if(b < 0, b), 1));
}

WEAK void *memcpy(void *restrict destination, const void *restrict source, size_t length)
{
    uint8_t *to = destination;
    for (const uint8_t *from = source; length; length--)
        *to++ = *from++;
    return destination;
}

WEAK void *memmove(void *destination, const void *source, size_t length)
{
    uint8_t *to = destination;
    const uint8_t *from = source;
    if ((uintptr_t)to < (uintptr_t)from)
        while (length--)
            *to++ = *from++;
    else
        while (length--)
            to[length] = from[length];
    return destination;
}

WEAK void *memset(void *destination, int byte, size_t length)
{
    for (uint8_t *to = destination; length; length--)
        *to++ = (uint8_t)byte;
    return destination;
}

/* Stops at the first difference, as every C library's does. */
WEAK int memcmp(const void *left, const void *right, size_t length)
{
    for (const uint8_t *a = left, *b = right; length; length--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

WEAK size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}
