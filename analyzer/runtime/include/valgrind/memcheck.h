/* Stands in for Valgrind's header, so that code annotated for ctgrind needs no edit: undefined bytes are
 * secret, and defined ones are released.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef AVRCT_MEMCHECK_H
#define AVRCT_MEMCHECK_H

#include "../avrct.h"

#define RUNNING_ON_VALGRIND 1

#define VALGRIND_MAKE_MEM_UNDEFINED(pointer, length)                                               \
    __extension__({                                                                                \
        AVRCT_SECRET(pointer, length);                                                             \
        0;                                                                                         \
    })

/* The NOPs keep any label away from the marker, since the code cannot be changed to suit it. */
#define VALGRIND_MAKE_MEM_DEFINED(pointer, length)                                                 \
    __extension__({                                                                                \
        __asm__ __volatile__("nop\n\"avrct.nop %=\":\n"                                            \
                             "\"avrct.declassify.1 %= " AVRCT_BYTES_OPERAND_                       \
                             " VALGRIND_MAKE_MEM_DEFINED\":\nnop"                                  \
                             :                                                                     \
                             : "r"((const void *)(pointer)), "r"((uintptr_t)(length))              \
                             : "memory");                                                          \
        0;                                                                                         \
    })

#endif
