/* A key exchange with ML-KEM, both sides on one chip. Returns 0 if they agree. */
#include <string.h>

#include "mlkem.h"

static uint8_t ek[MLKEM_EK_BYTES], dk[MLKEM_DK_BYTES], ciphertext[MLKEM_CIPHERTEXT_BYTES];

/* NOT RANDOM. Replace it with a cryptographic generator before any real use. */
static void insecure_bytes(uint8_t *bytes, uint8_t length) {
    static uint8_t counter;
    while (length--)
        *bytes++ = counter++;
}

int main(void) {
    uint8_t coins[MLKEM_KEYGEN_RANDOM_BYTES], sent[MLKEM_SHARED_BYTES], received[MLKEM_SHARED_BYTES];

    /* The receiver publishes ek, and keeps dk. */
    insecure_bytes(coins, MLKEM_KEYGEN_RANDOM_BYTES);
    mlkem_keygen(ek, dk, coins);

    /* The sender keeps the shared secret, and sends the ciphertext. */
    insecure_bytes(coins, MLKEM_ENCAPS_RANDOM_BYTES);
    if (!mlkem_encaps(ciphertext, sent, ek, coins))
        return 1;

    mlkem_decaps(received, ciphertext, dk);
    return memcmp(sent, received, MLKEM_SHARED_BYTES) != 0;
}
