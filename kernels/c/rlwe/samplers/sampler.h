/* What the samplers that read the stream as they go have in common. */
#pragma once
#include "../../common/random.h"
#include "../rlwe.h"

/* Fills `out` with noise in [0, q), from an open generator. Each sampler defines it. */
void draw_noise(poly *out);

static inline uint16_t with_sign(uint8_t magnitude, uint8_t negative) {
    return negative && magnitude ? RING_Q - magnitude : magnitude;
}
