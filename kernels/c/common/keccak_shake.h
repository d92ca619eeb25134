/* SHA-3 and SHAKE (FIPS 202) on the one state of asm/common/keccak.S. The time depends only on the
 * lengths. */
#pragma once
#include <stdint.h>

#define KECCAK_STATE_BYTES 200
#define KECCAK_LANE_BYTES 8

#define SHAKE128_RATE 168
#define SHAKE256_RATE 136
#define SHA3_256_RATE 136
#define SHA3_512_RATE 72

/* Free for any use until the next permutation. */
extern uint8_t keccak_scratch[KECCAK_STATE_BYTES];

typedef struct {
    uint8_t state[KECCAK_STATE_BYTES];
    uint8_t position;
} shake_snapshot;

/* Starts SHAKE256. */
void shake_start(void);
/* Starts any of the functions, by its rate in bytes. */
void shake_start_at(uint8_t rate);
void shake_absorb(const uint8_t *bytes, uint16_t length);
/* Each ends the input, for SHAKE or for SHA-3. */
void shake_finish(void);
void sha3_finish(void);

/* The next eight bytes of output. */
void shake_squeeze(uint8_t lane[KECCAK_LANE_BYTES]);
/* The next `length` bytes of output, which must be whole lanes. */
void shake_read(uint8_t *bytes, uint16_t length);
/* Puts the next block of output in keccak_scratch. The block before must have been read to its end. */
void shake_next_block(void);

/* To absorb a common prefix only once. The rate must not change in between. */
void shake_save(shake_snapshot *snapshot);
void shake_restore(const shake_snapshot *snapshot);
