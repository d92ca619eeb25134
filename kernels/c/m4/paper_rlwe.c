/* Ring-LWE encryption as in de Clercq et al. (2015), II-A. Unlike our other schemes it sends c2 in
 * the NTT domain too, so encryption has three forward transforms and no inverse. */
#include "paper.h"

extern const poly public_polynomial;

void rlwe_keygen(poly *public_key, poly *secret_key, const uint8_t *seed) {
    sample_poly(public_key, seed);
    sample_poly(secret_key, seed);
    ntt_forward(public_key);
    ntt_forward(secret_key);
    for (uint32_t j = 0; j < RING_N / 2; j++) {
        uint32_t minus_a = join(RING_Q, RING_Q) - pairs(&public_polynomial)[j];
        pairs(public_key)[j] = multiply_add(minus_a, pairs(secret_key)[j], pairs(public_key)[j]);
    }
}

void rlwe_encrypt(rlwe_ciphertext *ciphertext, const uint8_t *message, const poly *public_key,
                  const uint8_t *seed) {
    poly noise[3] WORD_ALIGNED;
    for (uint32_t i = 0; i < 3; i++)
        sample_poly(&noise[i], seed);
    for (uint32_t i = 0; i < RING_N; i++) {
        uint32_t bit = message[i / 8] >> i % 8 & 1;
        noise[2].coefficients[i] = add_mod_q(noise[2].coefficients[i], bit * (RING_Q / 2));
    }
    ntt_forward_three(noise);
    for (uint32_t j = 0; j < RING_N / 2; j++) {
        uint32_t e1 = pairs(&noise[0])[j];
        pairs(&ciphertext->c1)[j] = multiply_add(pairs(&public_polynomial)[j], e1, pairs(&noise[1])[j]);
        pairs(&ciphertext->c2)[j] = multiply_add(pairs(public_key)[j], e1, pairs(&noise[2])[j]);
    }
}

void rlwe_decrypt(uint8_t *message, const rlwe_ciphertext *ciphertext, const poly *secret_key) {
    poly noisy WORD_ALIGNED;
    const pair *c1 = pairs(&ciphertext->c1), *c2 = pairs(&ciphertext->c2);
    for (uint32_t j = 0; j < RING_N / 2; j++)
        pairs(&noisy)[j] = multiply_add(c1[j], pairs(secret_key)[j], c2[j]);
    ntt_inverse(&noisy);
    for (uint32_t i = 0; i < RING_N / 8; i++) {
        uint32_t bits = 0;
        for (uint32_t bit = 0; bit < 8; bit++)
            bits |= ((uint32_t)noisy.coefficients[8 * i + bit] - RING_Q / 4 < RING_Q / 2) << bit;
        message[i] = bits;
    }
}
