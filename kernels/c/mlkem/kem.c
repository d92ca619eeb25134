/* ML-KEM (FIPS 203, sections 6 and 7). Only key generation releases anything: the public key. */
#include <string.h>

#include "../common/keccak_shake.h"
#include "../common/wipe.h"
#include "avrct.h"
#include "parts.h"

/* Where the decapsulation key has ek, H(ek) and z. */
#define DK_EK VECTOR_BYTES
#define DK_HASH (DK_EK + MLKEM_EK_BYTES)
#define DK_Z (DK_HASH + SEED_BYTES)

static void hash_h(uint8_t hash[SEED_BYTES], const uint8_t *ek) {
    shake_start_at(SHA3_256_RATE);
    shake_absorb(ek, MLKEM_EK_BYTES);
    sha3_finish();
    shake_read(hash, SEED_BYTES);
}

static void hash_g(mlkem_work *work, const uint8_t *seed, const uint8_t *rest, uint8_t rest_length) {
    shake_start_at(SHA3_512_RATE);
    shake_absorb(seed, SEED_BYTES);
    shake_absorb(rest, rest_length);
    sha3_finish();
    shake_read(work->hash, SEED_BYTES);
    shake_read(work->noise_seed, SEED_BYTES);
}

/* Algorithm 16. */
WIPED_AFTERWARDS static void keygen(mlkem_work *work, uint8_t *ek, uint8_t *dk, const uint8_t *coins) {
    uint8_t k = MLKEM_K;
    hash_g(work, coins, &k, 1);
    AVRCT_DECLASSIFY_BYTES(work->hash, SEED_BYTES, "rho is part of the public key");
    mlkem_pke_keygen(work, ek, dk);
    AVRCT_DECLASSIFY_BYTES(ek, VECTOR_BYTES, "t is the rest of the public key");
    memcpy(dk + DK_EK, ek, MLKEM_EK_BYTES);
    hash_h(dk + DK_HASH, ek);
    memcpy(dk + DK_Z, coins + SEED_BYTES, SEED_BYTES);
}

/* Algorithm 17. */
WIPED_AFTERWARDS static void encaps(mlkem_work *work, uint8_t *c, uint8_t *shared, const uint8_t *ek,
                                    const uint8_t *m) {
    memcpy(work->message, m, SEED_BYTES);
    hash_h(work->hash, ek);
    hash_g(work, m, work->hash, SEED_BYTES);
    mlkem_pke_encrypt(work, c, 0, ek);
    memcpy(shared, work->hash, MLKEM_SHARED_BYTES);
}

/* Algorithm 18. */
WIPED_AFTERWARDS static void decaps(mlkem_work *work, uint8_t *shared, const uint8_t *c, const uint8_t *dk) {
    mlkem_pke_decrypt(work, c, dk);
    hash_g(work, work->message, dk + DK_HASH, SEED_BYTES);
    mlkem_pke_encrypt(work, 0, c, dk + DK_EK);
    shake_start();
    shake_absorb(dk + DK_Z, SEED_BYTES);
    shake_absorb(c, MLKEM_CIPHERTEXT_BYTES);
    shake_finish();
    shake_read(shared, MLKEM_SHARED_BYTES);
    mlkem_keep_if_equal(shared, work->hash, work->difference);
}

void mlkem_keygen(uint8_t ek[MLKEM_EK_BYTES], uint8_t dk[MLKEM_DK_BYTES],
                  const uint8_t coins[MLKEM_KEYGEN_RANDOM_BYTES]) {
    mlkem_work work;
    keygen(&work, ek, dk, coins);
    wipe_traces(&work, sizeof work);
}

uint8_t mlkem_encaps(uint8_t c[MLKEM_CIPHERTEXT_BYTES], uint8_t shared[MLKEM_SHARED_BYTES],
                     const uint8_t ek[MLKEM_EK_BYTES], const uint8_t m[MLKEM_ENCAPS_RANDOM_BYTES]) {
    mlkem_work work;
    for (uint8_t i = 0; i < MLKEM_K; i++)
        if (!mlkem_is_reduced(ek + POLY_BYTES(12) * i))
            return 0;
    encaps(&work, c, shared, ek, m);
    wipe_traces(&work, sizeof work);
    return 1;
}

void mlkem_decaps(uint8_t shared[MLKEM_SHARED_BYTES], const uint8_t c[MLKEM_CIPHERTEXT_BYTES],
                  const uint8_t dk[MLKEM_DK_BYTES]) {
    mlkem_work work;
    decaps(&work, shared, c, dk);
    wipe_traces(&work, sizeof work);
}

uint8_t mlkem_check_dk(const uint8_t dk[MLKEM_DK_BYTES]) {
    uint8_t hash[SEED_BYTES];
    hash_h(hash, dk + DK_EK);
    return mlkem_compare(hash, dk + DK_HASH, SEED_BYTES) == 0;
}
