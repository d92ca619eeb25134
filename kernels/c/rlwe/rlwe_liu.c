/* Ring-LWE encryption as Liu et al. (2017) build it: the merged NTT pair, a table for its first
 * layer, the CDT-low sampler on a buffer of randomness, and keys that are read from flash.
 *
 * The keys are stored as factors, and times 1/n, so that the inverse NTT needs no scaling. */
#include "papers.h"
#include "samplers/cdt_low.h"

extern const __flash uint16_t public_polynomial[];

static uint8_t buffer[16 * CDT_LOW_BLOCKS_3];

static uint16_t times_radix(uint16_t value) {
    return modmul(value, factor_one);
}

/* The next polynomial of noise from the buffer, whose signs are all at its start. */
static const uint8_t *sample(poly *out, uint8_t index, const uint8_t *draws) {
    return cdt_low(out, buffer + index * (RING_N / 8), draws);
}

void rlwe_keygen(poly *public_key, poly *secret_key, const uint8_t *seed) {
    poly product;
    random_blocks(buffer, seed, CDT_LOW_BLOCKS_2);
    sample(secret_key, 1, sample(public_key, 0, buffer + 2 * RING_N / 8));
    ntt_forward_of_noise(public_key);
    ntt_forward_of_noise(secret_key);
    multiply_by_flash(&product, secret_key, public_polynomial);
    subtract_poly(public_key, &product);
    uint16_t key_scale = times_radix(factor_n_inverse);
    multiply_by_constant(public_key, public_key, key_scale);
    multiply_by_constant(secret_key, secret_key, key_scale);
}

void rlwe_encrypt_with_flash_key(rlwe_ciphertext *ciphertext, const uint8_t *message,
                                 const __flash uint16_t *public_key, const uint8_t *seed) {
    poly noise, *e1 = &ciphertext->c2;
    random_blocks(buffer, seed, CDT_LOW_BLOCKS_3);
    const uint8_t *draws = sample(&noise, 1, sample(e1, 0, buffer + 3 * RING_N / 8));
    ntt_forward_of_noise(e1);
    ntt_forward_of_noise(&noise);
    multiply_by_flash(&ciphertext->c1, e1, public_polynomial);
    add_poly(&ciphertext->c1, &noise);
    multiply_by_flash(&ciphertext->c2, e1, public_key);
    ntt_inverse_times_n(&ciphertext->c2);
    sample(&noise, 2, draws);
    add_poly(&ciphertext->c2, &noise);
    add_encoded(&ciphertext->c2, message);
}

void rlwe_decrypt_with_flash_key(uint8_t *message, const rlwe_ciphertext *ciphertext,
                                 const __flash uint16_t *secret_key) {
    poly noisy;
    multiply_by_flash(&noisy, &ciphertext->c1, secret_key);
    ntt_inverse_times_n(&noisy);
    add_poly(&noisy, &ciphertext->c2);
    decode(message, &noisy);
}
