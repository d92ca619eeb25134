/* Takes the message for mu, as ACVP's tests of the internal interface do. */
#include <string.h>

#include "../../../kernels/c/mldsa/parts.h"

void __wrap_mldsa_hash_message(uint8_t *mu, const uint8_t *tr, const uint8_t *message) {
    (void)tr;
    memcpy(mu, message, HASH_BYTES);
}
