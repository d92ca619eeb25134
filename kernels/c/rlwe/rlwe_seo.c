/* Ring-LWE encryption from the parts of Seo et al. (2020): the textbook NTT on the table
 * reduction, and the shuffled Knuth-Yao sampler. The keys and c1 are in natural order. */
#include "papers.h"
#include "samplers/sampler.h"

extern const __flash uint16_t public_polynomial[];

static void draw_transformed_noise(poly *out) {
    draw_noise(out);
    ntt_forward(out);
}

void rlwe_keygen(poly *public_key, poly *secret_key, const uint8_t *seed) {
    poly product;
    generator_open(seed);
    draw_transformed_noise(public_key);
    draw_transformed_noise(secret_key);
    generator_close();
    multiply_by_flash(&product, secret_key, public_polynomial);
    subtract_poly(public_key, &product);
}

void rlwe_encrypt(rlwe_ciphertext *ciphertext, const uint8_t *message, const poly *public_key,
                  const uint8_t *seed) {
    poly noise, *c1 = &ciphertext->c1, *c2 = &ciphertext->c2;
    generator_open(seed);
    draw_transformed_noise(&noise);
    multiply_by_flash(c1, &noise, public_polynomial);
    multiply_by_ram(c2, &noise, public_key);
    ntt_inverse(c2);
    draw_transformed_noise(&noise);
    add_poly(c1, &noise);
    draw_noise(&noise);
    generator_close();
    add_poly(c2, &noise);
    add_encoded(c2, message);
}

void rlwe_decrypt(uint8_t *message, const rlwe_ciphertext *ciphertext, const poly *secret_key) {
    poly noisy;
    multiply_by_ram(&noisy, &ciphertext->c1, secret_key);
    ntt_inverse(&noisy);
    add_poly(&noisy, &ciphertext->c2);
    decode(message, &noisy);
}
