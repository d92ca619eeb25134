/* Ring-LWE encryption on the tuned Cortex-M4 kernels. Their bounds are in their own headers. */
#include "operations.h"

#define BLOCK_BITS 512
#define SIGN_WORDS (RING_N / 32)

void random_blocks(void *out, const uint8_t *seed, uint32_t count);
void noise_from_bits(poly *bits, const uint32_t *signs);
void ntt_centred(poly *a);
void add_public_product(poly *x, const poly *y);
void subtract_public_product(poly *x, const poly *y);
void inverse_of_product(poly *out, const poly *a, const poly *b);
void inverse_unscaled(poly *out, const poly *a);
void finish_inverse(poly *x);
void finish_encryption(poly *x, const poly *noise, const uint8_t *message);
void finish_decryption(const poly *x, const poly *c2, uint8_t *message);

/* The signs of all `count` <= 3 polynomials come first, in whole blocks. */
static void sample(poly *const out[], uint32_t count, const uint8_t *seed) {
    uint32_t signs[4 * SIGN_WORDS];
    random_blocks(signs, seed, (count * RING_N + BLOCK_BITS - 1) / BLOCK_BITS);
    for (uint32_t i = 0; i < count; i++) {
        random_blocks(out[i], seed, 16 * RING_N / BLOCK_BITS);
        noise_from_bits(out[i], &signs[i * SIGN_WORDS]);
    }
}

void rlwe_keygen(poly *public_key, poly *secret_key, const uint8_t *seed) {
    sample((poly *[]){public_key, secret_key}, 2, seed);
    ntt_centred(public_key);
    ntt_centred(secret_key);
    subtract_public_product(public_key, secret_key);
}

void rlwe_encrypt(rlwe_ciphertext *ciphertext, const uint8_t *message, const poly *public_key,
                  const uint8_t *seed) {
    poly *e1 = &ciphertext->c2, *e2 = &ciphertext->c1, e3 WORD_ALIGNED;
    sample((poly *[]){e1, e2, &e3}, 3, seed);
    ntt_centred(e1);
    ntt_centred(e2);
    add_public_product(e2, e1);
    inverse_of_product(e1, e1, public_key);
    finish_encryption(e1, &e3, message);
}

void rlwe_decrypt(uint8_t *message, const rlwe_ciphertext *ciphertext, const poly *secret_key) {
    poly product WORD_ALIGNED;
    inverse_of_product(&product, &ciphertext->c1, secret_key);
    finish_decryption(&product, &ciphertext->c2, message);
}

/* The twiddles stay in registers for a whole block, so one loop for all three would save little. */
void ntt_forward_three(poly a[3]) {
    for (int i = 0; i < 3; i++)
        ntt_forward(&a[i]);
}

void ntt_inverse(poly *a) {
    inverse_unscaled(a, a);
    finish_inverse(a);
}

void ntt_multiply(poly *a, poly *b) {
    ntt_forward(a);
    ntt_forward(b);
    inverse_of_product(a, a, b);
    finish_inverse(a);
}

/* The coefficients are signed. */
void sample_poly(poly *out, const uint8_t *seed) {
    sample(&out, 1, seed);
}
