/* Signing. Everything here is constant time up to what the markers release, except for the sampler
 * if that is the one in cdt.S. C only passes secrets on; all work on them is in assembly. */
#include "../common/keccak_shake.h"
#include "avrct.h"
#include "parts.h"

/* 72 bytes for bliss_accept, and one for the sign of S c. */
#define COIN_BLOCKS 5

typedef struct {
    uint16_t indices[BLISS_KAPPA];
    union {
        int16_t y[2 * BLISS_N];
        bliss_response response;
    };
    union {
        uint8_t packed[BLISS_PACKED_BYTES];
        int8_t v[2 * BLISS_N];
    };
} attempt;

/* Says whether the attempt stands. The hash must hold the message. */
static uint8_t try_once(attempt *work, void *u, const uint16_t *public_key, const uint8_t *secret_key) {
    uint8_t coins[16 * COIN_BLOCKS];
    bliss_totals totals;
    bliss_sample(work->y);
    bliss_sample(work->y + BLISS_N);
    for (uint8_t i = 0; i < COIN_BLOCKS; i++)
        generator_read(coins + 16 * i);
    bliss_commit(u, public_key, work->y, work->y + BLISS_N);
    bliss_drop_bits(work->packed, u, 0);
    bliss_generate_c(work->indices, work->packed);
#if BLISS_GREEDY
    uint16_t shifts[BLISS_KAPPA];
    bliss_choose_signs(shifts, work->indices, secret_key + BLISS_GRAM_OFFSET);
#else
    const uint16_t *shifts = work->indices;
#endif
    bliss_sparse_multiply(work->v, secret_key, shifts, coins[sizeof coins - 1]);
    bliss_products(&totals, work->y, work->v);
    return bliss_accept(totals.norm, totals.dot, coins);
}

uint16_t bliss_sign(uint8_t signature[BLISS_SIGNATURE_BYTES], const uint8_t *message,
                    uint16_t message_length, const uint16_t public_key[BLISS_N],
                    const uint8_t secret_key[BLISS_SECRET_KEY_BYTES], uint8_t seed[BLISS_SEED_BYTES]) {
    attempt work;
    shake_snapshot after_message;
    uint8_t *body = signature + BLISS_CHALLENGE_BYTES;
    uint16_t length = 0;

    shake_start();
    shake_absorb(message, message_length);
    shake_save(&after_message);
    generator_restart_for_signing(seed);
    while (!length) {
        shake_restore(&after_message);
        /* The commitment stays in the signature's place until the encoding overwrites it. */
        if (!try_once(&work, body, public_key, secret_key))
            continue;
        bliss_respond(work.y, work.v, body);
        AVRCT_DECLASSIFY_BYTES(&work, sizeof work.indices + sizeof work.response,
                               "the challenge and response of an accepted attempt are the signature");
        if (bliss_is_short(&work.response))
            length = bliss_encode(body, &work.response);
    }
    generator_read(seed);
    generator_close();
    bliss_pack_challenge(signature, work.indices);
    return BLISS_CHALLENGE_BYTES + length;
}
