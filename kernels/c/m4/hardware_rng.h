/* The STM32F407's random number generator. The application must supply its 48 MHz clock. */
#ifndef HARDWARE_RNG_H
#define HARDWARE_RNG_H
#include <stdint.h>

#define RCC_AHB2ENR (*(volatile uint32_t *)0x40023834)
#define RNG_CR (*(volatile uint32_t *)0x50060800)
#define RNG_SR (*(volatile uint32_t *)0x50060804)
#define RNG_DR (*(volatile uint32_t *)0x50060808)
#define RCC_AHB2ENR_RNGEN 0x40
#define RNG_CR_RNGEN 0x04
#define RNG_SR_DRDY 0x01

static inline void rng_start(void) {
    RCC_AHB2ENR |= RCC_AHB2ENR_RNGEN;
    /* Reading it back gives the clock time to reach the generator. */
    (void)RCC_AHB2ENR;
    RNG_CR |= RNG_CR_RNGEN;
}

/* Waits for a fresh word, which takes up to 140 cycles at 168 MHz. */
static inline uint32_t rng_word(void) {
    while (!(RNG_SR & RNG_SR_DRDY)) {}
    return RNG_DR;
}

#endif
