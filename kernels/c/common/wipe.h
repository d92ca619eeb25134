/* Erasing secrets. These are in assembly, so that no compiler can drop them. */
#pragma once
#include <stdint.h>

/* For the function that does the work, so that its frame lies where wipe_traces reaches. */
#define WIPED_AFTERWARDS __attribute__((noinline))

void wipe(void *bytes, uint16_t length);
/* Erases `work`, Keccak's state and scratch, the call-used registers, and the stack that the
 * caller's earlier calls have used. asm/common/wipe.S says how deep that may be. */
void wipe_traces(void *work, uint16_t length);
