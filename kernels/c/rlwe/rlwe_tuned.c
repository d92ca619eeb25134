/* Ring-LWE encryption on the tuned kernels. Their bounds are in their own headers. */
#include "rlwe.h"

void sample_noise(int8_t *noise, const uint8_t *seed);
void ntt_noise(poly *out, const uint8_t *seed);
void finish_keys(poly *r1, poly *r2);
void add_public_product(poly *e2, const poly *e1);
void encrypt_message(poly *e1, const poly *public_key, const int8_t *e3, const uint8_t *message);
void decrypt_message(uint8_t *message, const rlwe_ciphertext *ciphertext, const poly *secret_key,
                     poly *scratch);

void rlwe_keygen(poly *public_key, poly *secret_key, const uint8_t *seed) {
    ntt_noise(public_key, seed);
    ntt_noise(secret_key, seed);
    finish_keys(public_key, secret_key);
}

void rlwe_encrypt(rlwe_ciphertext *ciphertext, const uint8_t *message, const poly *public_key,
                  const uint8_t *seed) {
    ntt_noise(&ciphertext->c2, seed);
    ntt_noise(&ciphertext->c1, seed);
    add_public_product(&ciphertext->c1, &ciphertext->c2);
    int8_t e3[RING_N];
    sample_noise(e3, seed);
    encrypt_message(&ciphertext->c2, public_key, e3, message);
}

void rlwe_decrypt(uint8_t *message, const rlwe_ciphertext *ciphertext, const poly *secret_key) {
    poly scratch;
    decrypt_message(message, ciphertext, secret_key, &scratch);
}
