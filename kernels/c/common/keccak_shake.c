#include "keccak_shake.h"

#include <string.h>

#define RATE 136
#define LANE 8

extern uint8_t keccak_state[200];
void keccak_clear(void);
void keccak_permute(void);
void keccak_xor_lane(uint8_t lane, const uint8_t bytes[LANE]);
void keccak_read_lane(uint8_t lane, uint8_t bytes[LANE]);

/* Bytes of the present block that have been absorbed or squeezed. */
static uint8_t position;

void shake_start(void) {
    keccak_clear();
    position = 0;
}

/* The bytes must lie within one lane. */
static void xor_part(uint8_t start, const uint8_t *bytes, uint8_t length) {
    uint8_t lane[LANE] = {0};
    memcpy(lane + start % LANE, bytes, length);
    keccak_xor_lane(start / LANE, lane);
}

void shake_absorb(const uint8_t *bytes, uint16_t length) {
    while (length) {
        uint8_t taken = LANE - position % LANE;
        if (taken > length)
            taken = length;
        if (taken == LANE)
            keccak_xor_lane(position / LANE, bytes);
        else
            xor_part(position, bytes, taken);
        bytes += taken;
        length -= taken;
        position += taken;
        if (position == RATE) {
            keccak_permute();
            position = 0;
        }
    }
}

void shake_finish(void) {
    uint8_t suffix = 0x1F, last_bit = 0x80;
    xor_part(position, &suffix, 1);
    xor_part(RATE - 1, &last_bit, 1);
    position = RATE;
}

void shake_squeeze(uint8_t lane[LANE]) {
    if (position == RATE) {
        keccak_permute();
        position = 0;
    }
    keccak_read_lane(position / LANE, lane);
    position += LANE;
}

void shake_save(shake_snapshot *snapshot) {
    memcpy(snapshot->state, keccak_state, sizeof keccak_state);
    snapshot->position = position;
}

void shake_restore(const shake_snapshot *snapshot) {
    memcpy(keccak_state, snapshot->state, sizeof keccak_state);
    position = snapshot->position;
}
