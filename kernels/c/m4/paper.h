/* What the files that follow de Clercq et al. (2015) share. Their tables are in asm/m4/paper_tables.S. */
#pragma once
#include "operations.h"

#define INLINE static inline __attribute__((always_inline))

/* Two neighbouring coefficients, which one access moves. */
typedef uint32_t __attribute__((may_alias)) pair;

#define pairs(polynomial) ((pair *)(polynomial)->coefficients)

INLINE uint32_t low(uint32_t both) { return both & 0xFFFF; }
INLINE uint32_t high(uint32_t both) { return both >> 16; }

/* Left to itself, the compiler shifts the constants instead, and runs out of registers. */
INLINE uint32_t join(uint32_t low, uint32_t high) {
    uint32_t both;
    __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(both) : "r"(low), "r"(high));
    return both;
}

/* The paper gives no reduction, but names the divider among the core's merits (III-A). Its time
 * depends on the value. A compiler would turn `%` by a constant into a multiplication. */
INLINE uint32_t mod_q(uint32_t value) {
    uint32_t quotient;
    __asm__("udiv %0, %1, %2" : "=r"(quotient) : "r"(value), "r"(RING_Q));
    return value - quotient * RING_Q;
}

/* A sum below 2q needs no division. */
INLINE uint32_t add_mod_q(uint32_t a, uint32_t b) { return a + b >= RING_Q ? a + b - RING_Q : a + b; }
INLINE uint32_t subtract_mod_q(uint32_t a, uint32_t b) { return a < b ? a - b + RING_Q : a - b; }

/* a b + c, for both coefficients. */
INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c) {
    return join(mod_q(low(a) * low(b) + low(c)), mod_q(high(a) * high(b) + high(c)));
}
