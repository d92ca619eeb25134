/* SHAKE256 (FIPS 202) on the one state of asm/keccak.S. Its time depends only on the lengths. */
#pragma once
#include <stdint.h>

typedef struct {
    uint8_t state[200];
    uint8_t position;
} shake_snapshot;

void shake_start(void);
void shake_absorb(const uint8_t *bytes, uint16_t length);
/* Ends the input. */
void shake_finish(void);
/* The next eight bytes of output. */
void shake_squeeze(uint8_t lane[8]);

/* To absorb a common prefix only once. */
void shake_save(shake_snapshot *snapshot);
void shake_restore(const shake_snapshot *snapshot);
