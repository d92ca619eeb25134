/* The baseline multiplication: whatever the compiler makes of %. */
#include <stdint.h>

#include "../../tables/parameters.h"

uint16_t remainder_of_product(uint16_t a, uint16_t b) {
    return (uint32_t)a * b % RING_Q;
}
