/* Signs a message with ML-DSA, and verifies the signature. Returns 0 if it is accepted. */
#include "mldsa.h"

static uint8_t pk[MLDSA_PK_BYTES], sk[MLDSA_SK_BYTES], signature[MLDSA_SIGNATURE_BYTES];

/* NOT RANDOM. Replace it with a cryptographic generator before any real use. */
static void insecure_bytes(uint8_t *bytes, uint8_t length) {
    static uint8_t counter;
    while (length--)
        *bytes++ = counter++;
}

int main(void) {
    static const uint8_t message[] = "21.5 C", context[] = "sensor";
    uint8_t coins[MLDSA_RANDOM_BYTES];

    insecure_bytes(coins, sizeof coins);
    mldsa_keygen(pk, sk, coins);

    insecure_bytes(coins, sizeof coins);
    if (!mldsa_sign(signature, message, sizeof message, context, sizeof context, sk, coins))
        return 1;

    return !mldsa_verify(signature, sizeof signature, message, sizeof message, context, sizeof context, pk);
}
