/* What the random C programs share. */
#include <stdint.h>
#include "avrct.h"

#define OUT_OF_LINE __attribute__((noinline, used))
#define WAIT(count) for (uint8_t left = (count) & 3; left; left--) sink = left

/* The program's own record of what it means to release, which owes nothing to the markers. */
volatile uint32_t released[32];
#define NOTE(site, applies, value) released[site] = released[site] << 3 | (-(uint8_t)(applies) & (4 | (value)))

volatile uint8_t sink;
uint8_t g0, g1 = 2, g2, array[8];
uint8_t *cursor = &g0;
const uint8_t table[8] = {3, 1, 0, 2, 2, 0, 1, 3};

#if defined(__thumb__)
#define IO(address) (*(volatile uint32_t *)(address))
#define PORT IO(0x40020014)
#define SCRATCH IO(0x40020414)
#define CLOCK IO(0xe0001004)
#define START_CLOCK() (IO(0xe000edfc) = 1 << 24, IO(0xe0001000) = 1)
#elif defined(__AVR_ATmega1284P__)
#define IO(address) (*(volatile uint8_t *)(address))
#define PORT IO(0x25)
#define SCRATCH IO(0x3e)
#define CLOCK IO(0x46)
#define START_CLOCK() (IO(0x45) = 1)
#define ARM(on) (START_CLOCK(), IO(0x6e) = (on))
#define HANDLER __vector_18
#define SAVE(byte) (IO(0x40) = (byte), IO(0x3f) |= 4, IO(0x3f) |= 2, IO(0x40) = 0)
#define SAVED (IO(0x3f) |= 1, IO(0x40))
#else
#define IO(address) (*(volatile uint8_t *)(address))
#define PORT IO(0x604)
#define SCRATCH IO(0x0e)
#define CLOCK IO(0x820)
#define START_CLOCK() (IO(0x826) = 200, IO(0x827) = 0, IO(0x800) = 1)
#define ARM(on) (START_CLOCK(), IO(0xa2) = 1, IO(0x806) = (on))
#define HANDLER __vector_14
#define START_AES() do { for (uint8_t n = 16; n; n--) IO(0xc3) = n, IO(0xc2) = n; IO(0xc0) = 0x80; } while (0)
#define AWAIT_AES() for (uint8_t n = 40; n && !(IO(0xc1) & 1); n--)
#define RESET_AES() (IO(0xc0) = 0x20)
#endif

#ifndef SAVE
#define SAVE(byte) (SCRATCH = (byte))
#define SAVED SCRATCH
#endif
#ifndef START_AES
#define START_AES() START_CLOCK()
#define AWAIT_AES() WAIT(CLOCK)
#define RESET_AES() (CLOCK = 0)
#endif

#if defined(HANDLER) && defined(WITH_HANDLER)
__attribute__((signal, used)) void HANDLER(void) { g2++; }
#define SEI() __asm__ volatile("sei" ::: "memory")
#define CLI() __asm__ volatile("cli" ::: "memory")
#else
#undef ARM
#define ARM(on) (g2 = (on))
#define SEI() (g1 = 1)
#define CLI() (g1 = 0)
#endif

/* The scenario has an [[allow]] for each of these three. */
OUT_OF_LINE uint8_t allowed_branch(uint8_t bit) { if (!bit) return 1; sink = 1; sink = 2; return 2; }
OUT_OF_LINE void allowed_write(uint8_t port, uint8_t saved) { PORT = port; SAVE(saved); }
OUT_OF_LINE void allowed_store(uint8_t index)
{
    /* The proof cannot see that this adds nothing, so for it the address may be anywhere. */
    volatile unsigned wide = index * (~0u / 255), next = wide + 1;
    array[next - wide - 1 + (index & 7)] = 3;
}

/* A linker may fold these two. */
OUT_OF_LINE uint8_t reveal(uint8_t x) { AVRCT_DECLASSIFY(x, "revealed"); return x; }
OUT_OF_LINE uint8_t barrier(uint8_t x) { __asm__ volatile("" : "+r"(x)); return x; }

static void set(uint8_t *byte, uint8_t value) { *byte = value; }
OUT_OF_LINE void set_far(uint8_t *byte, uint8_t value) { set(byte, value); }
