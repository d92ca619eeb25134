#include "keccak_shake.h"

#include <string.h>

#define LANE KECCAK_LANE_BYTES

extern uint8_t keccak_state[KECCAK_STATE_BYTES];
/* The bytes in a block, and those of the present one that have been absorbed or squeezed. */
extern uint8_t shake_rate, shake_position;
void keccak_clear(void);
void keccak_permute(void);
void keccak_xor_lanes(uint8_t first, const uint8_t *bytes, uint8_t count);
void keccak_read_lanes(uint8_t first, uint8_t *bytes, uint8_t count);

void shake_start_at(uint8_t rate) {
    keccak_clear();
    shake_rate = rate;
    shake_position = 0;
}

void shake_start(void) {
    shake_start_at(SHAKE256_RATE);
}

static void permute_if_block_ends(void) {
    if (shake_position == shake_rate) {
        keccak_permute();
        shake_position = 0;
    }
}

/* The bytes must lie within one lane. */
static void xor_part(uint8_t start, const uint8_t *bytes, uint8_t length) {
    uint8_t lane[LANE];
    memset(lane, 0, LANE);
    memcpy(lane + start % LANE, bytes, length);
    keccak_xor_lanes(start / LANE, lane, 1);
}

static uint8_t at_most(uint16_t length, uint8_t limit) {
    return length < limit ? length : limit;
}

void shake_absorb(const uint8_t *bytes, uint16_t length) {
    while (length) {
        uint8_t taken;
        if (shake_position % LANE || length < LANE) {
            taken = at_most(length, LANE - shake_position % LANE);
            xor_part(shake_position, bytes, taken);
        } else {
            taken = at_most(length, shake_rate - shake_position) / LANE * LANE;
            keccak_xor_lanes(shake_position / LANE, bytes, taken / LANE);
        }
        bytes += taken;
        length -= taken;
        shake_position += taken;
        permute_if_block_ends();
    }
}

static void pad(uint8_t suffix) {
    uint8_t last_bit = 0x80;
    xor_part(shake_position, &suffix, 1);
    xor_part(shake_rate - 1, &last_bit, 1);
    shake_position = shake_rate;
}

void shake_finish(void) {
    pad(0x1F);
}

void sha3_finish(void) {
    pad(0x06);
}

void shake_read(uint8_t *bytes, uint16_t length) {
    while (length) {
        permute_if_block_ends();
        uint8_t taken = at_most(length, shake_rate - shake_position);
        keccak_read_lanes(shake_position / LANE, bytes, taken / LANE);
        bytes += taken;
        length -= taken;
        shake_position += taken;
    }
}

void shake_squeeze(uint8_t lane[LANE]) {
    shake_read(lane, LANE);
}

void shake_next_block(void) {
    shake_read(keccak_scratch, shake_rate);
}

void shake_save(shake_snapshot *snapshot) {
    memcpy(snapshot->state, keccak_state, sizeof keccak_state);
    snapshot->position = shake_position;
}

void shake_restore(const shake_snapshot *snapshot) {
    memcpy(keccak_state, snapshot->state, sizeof keccak_state);
    shake_position = snapshot->position;
}
