/* Markers for avrct, in C and in preprocessed assembly (.S).
 *
 * A marker tells `avrct check` that a value is public from this point on, and why. It emits no
 * instruction: it is a local symbol in the ELF file. Release a decision, never the data behind it.
 *
 *     uint8_t accept = below(candidate, Q);
 *     AVRCT_DECLASSIFY(accept, "a rejected candidate is thrown away");
 *     AVRCT_DECLASSIFY_BYTES(signature, 64, "the signature is published");
 *
 *     avrct_declassify r24, "a rejected candidate is thrown away"
 *     avrct_declassify C, "a rejected candidate is thrown away"     ; a flag: C Z N V S H or T
 *     avrct_declassify_bytes r30, 64, "the signature is published"  ; the pointer's low register
 *
 * On a Cortex-M a register has 32 bits, so a pointer is in one, and the flags are N Z C V and Q.
 *
 * A reason is a string literal with no ", \ or %.
 *
 * Having no size, a marker can share its address with a jump target. The analyzer then cannot
 * tell whether a jump passed it, applies it only where it is sure, and says so. Defining
 * AVRCT_MARKER_NOP settles that, at the cost of one NOP for each marker.
 *
 * AVRCT_SECRET(pointer, length) does the opposite, and makes bytes of SRAM secret. It costs one NOP.
 * In assembly it is `avrct_secret r30, 16`.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef AVRCT_H
#define AVRCT_H

/* The symbol is "avrct.declassify.1 NUMBER OPERAND REASON", where 1 is the format's version.
 * "avrct.nop NUMBER" follows each NOP that AVRCT_MARKER_NOP adds.
 * The symbol of a secret is "avrct.secret.1 NUMBER OPERAND". */

#if defined(__ASSEMBLER__)

/* These parameters begin with n, r or t, so that GNU as takes each for a valid string escape. */
.macro avrct_marker number, target, reason
.ifb \reason
.error "a declassification marker needs a reason"
.endif
#ifdef AVRCT_MARKER_NOP
    nop
"avrct.nop \number":
#endif
"avrct.declassify.1 \number \target \reason":
.endm

.macro avrct_declassify target, reason
    avrct_marker \@, \target, "\reason"
.endm

.macro avrct_declassify_bytes register, number, reason
    avrct_marker \@, "*\register:\number", "\reason"
.endm

.macro avrct_secret_marker number, target
"avrct.secret.1 \number \target":
    nop
"avrct.nop \number":
.endm

.macro avrct_secret register, number
    avrct_secret_marker \@, "*\register:\number"
.endm

#elif defined(__AVR__) || defined(__thumb__)

#include <stdint.h>

#ifdef AVRCT_MARKER_NOP
#define AVRCT_MARKER_(operand, reason)                                                             \
    "nop\n\"avrct.nop %=\":\n\"avrct.declassify.1 %= " operand " " reason "\":"
#else
#define AVRCT_MARKER_(operand, reason) "\"avrct.declassify.1 %= " operand " " reason "\":"
#endif

#define AVRCT_NEEDS_REASON_(reason) (void)sizeof(char[sizeof("" reason) > 1 ? 1 : -1])

#ifdef __thumb__

/* Releases an integer variable of 1, 2, 4 or 8 bytes. A narrow one is extended first, so that nothing
 * else in its register is released with it. */
#define AVRCT_DECLASSIFY(variable, reason)                                                         \
    do {                                                                                           \
        uint32_t avrct_low_ = (uint32_t)(variable), avrct_high_ = (uint64_t)(variable) >> 32;      \
        AVRCT_NEEDS_REASON_(reason);                                                               \
        if (sizeof(variable) <= 4)                                                                 \
            __asm__ __volatile__(AVRCT_MARKER_("%0", reason) : "+r"(avrct_low_));                  \
        else                                                                                       \
            __asm__ __volatile__(AVRCT_MARKER_("%0,%1", reason)                                    \
                                 : "+r"(avrct_low_), "+r"(avrct_high_));                           \
        (variable) = (__typeof__(variable))(                                                       \
            sizeof(variable) <= 4 ? avrct_low_ : (uint64_t)avrct_high_ << 32 | avrct_low_);        \
    } while (0)

#define AVRCT_BYTES_OPERAND_ "*%0:%1"

#else

#define AVRCT_BYTES_OPERAND_ "*%A0:%A1"

/* Releases an integer variable of 1, 2, 4 or 8 bytes. clang takes operands of at most 16 bits. */
#define AVRCT_DECLASSIFY(variable, reason)                                                         \
    do {                                                                                           \
        union {                                                                                    \
            __typeof__(variable) whole;                                                            \
            uint8_t byte;                                                                          \
            uint16_t words[4];                                                                     \
        } avrct_;                                                                                  \
        AVRCT_NEEDS_REASON_(reason);                                                               \
        avrct_.whole = (variable);                                                                 \
        if (sizeof(variable) == 1)                                                                 \
            __asm__ __volatile__(AVRCT_MARKER_("%0", reason) : "+r"(avrct_.byte));                 \
        else if (sizeof(variable) == 2)                                                            \
            __asm__ __volatile__(AVRCT_MARKER_("%A0,%B0", reason) : "+r"(avrct_.words[0]));        \
        else if (sizeof(variable) == 4)                                                            \
            __asm__ __volatile__(AVRCT_MARKER_("%A0,%B0,%A1,%B1", reason)                          \
                                 : "+r"(avrct_.words[0]), "+r"(avrct_.words[1]));                  \
        else                                                                                       \
            __asm__ __volatile__(AVRCT_MARKER_("%A0,%B0,%A1,%B1,%A2,%B2,%A3,%B3", reason)          \
                                 : "+r"(avrct_.words[0]), "+r"(avrct_.words[1]),                   \
                                   "+r"(avrct_.words[2]), "+r"(avrct_.words[3]));                  \
        (variable) = avrct_.whole;                                                                 \
    } while (0)

#endif

/* Releases `length` bytes of SRAM. The compiler must have both operands in registers. */
#define AVRCT_DECLASSIFY_BYTES(pointer, length, reason)                                            \
    do {                                                                                           \
        AVRCT_NEEDS_REASON_(reason);                                                               \
        __asm__ __volatile__(AVRCT_MARKER_(AVRCT_BYTES_OPERAND_, reason)                           \
                             :                                                                     \
                             : "r"((const void *)(pointer)), "r"((uintptr_t)(length))              \
                             : "memory");                                                          \
    } while (0)

/* Makes `length` bytes of SRAM secret. The NOP keeps any later label away from the marker. */
#define AVRCT_SECRET(pointer, length)                                                              \
    __asm__ __volatile__("\"avrct.secret.1 %= " AVRCT_BYTES_OPERAND_ "\":\nnop\n\"avrct.nop %=\":"   \
                         :                                                                         \
                         : "r"((const void *)(pointer)), "r"((uintptr_t)(length))                  \
                         : "memory")

#else

/* Elsewhere, as in unit tests on a host, the markers do nothing. */
#define AVRCT_DECLASSIFY(variable, reason) ((void)(variable))
#define AVRCT_DECLASSIFY_BYTES(pointer, length, reason) ((void)(pointer), (void)(length))
#define AVRCT_SECRET(pointer, length) ((void)(pointer), (void)(length))

#endif
#endif
