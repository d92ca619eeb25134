/* Ring-LWE encryption on the tuned kernels. Their bounds are in their own headers. */
#include "rlwe.h"

void sample_noise(int8_t *noise, const uint8_t *seed);
void ntt_noise(poly *out, const int8_t *noise);
void finish_keys(poly *r1, poly *r2);
void add_public_product(poly *e2, const poly *e1);
void encrypt_message(poly *e1, const poly *public_key, const int8_t *e3, const uint8_t *message);
void decrypt_message(uint8_t *message, const rlwe_ciphertext *ciphertext, const poly *secret_key,
                     poly *scratch);

void rlwe_keygen(poly *public_key, poly *secret_key, const uint8_t *seed) {
    int8_t noise[RING_N];
    sample_noise(noise, seed);
    ntt_noise(public_key, noise);
    sample_noise(noise, seed);
    ntt_noise(secret_key, noise);
    finish_keys(public_key, secret_key);
}

void rlwe_encrypt(rlwe_ciphertext *ciphertext, const uint8_t *message, const poly *public_key,
                  const uint8_t *seed) {
    int8_t noise[RING_N];
    sample_noise(noise, seed);
    ntt_noise(&ciphertext->c2, noise);
    sample_noise(noise, seed);
    ntt_noise(&ciphertext->c1, noise);
    add_public_product(&ciphertext->c1, &ciphertext->c2);
    sample_noise(noise, seed);
    encrypt_message(&ciphertext->c2, public_key, noise, message);
}

void rlwe_decrypt(uint8_t *message, const rlwe_ciphertext *ciphertext, const poly *secret_key) {
    poly scratch;
    decrypt_message(message, ciphertext, secret_key, &scratch);
}
