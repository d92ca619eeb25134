/* The registers that the AVRxt parts have at the same addresses, from their data sheets. */
#include <stdint.h>

#define BYTE(address) (*(volatile uint8_t *)(address))
#define WORD(address) (*(volatile uint16_t *)(address))
#define CCP BYTE(0x34)
#define RSTFR BYTE(0x40)
#define SLPCTRL BYTE(0x50)
#define CPUINT(offset) BYTE(0x110 + (offset))
#define PORTA(offset) BYTE(0x400 + (offset))
#define USART0(offset) BYTE(0x800 + (offset))
#define TCA0(offset) BYTE(0xa00 + (offset))
#define TCA0_CNT WORD(0xa20)
#define TCA0_PER WORD(0xa26)
#define NVMCTRL(offset) BYTE(0x1000 + (offset))
#define EEPROM(offset) BYTE(0x1400 + (offset))

#define SEI() __asm__ volatile("sei" ::: "memory")
#define SLEEP() __asm__ volatile("sleep" ::: "memory")
#define HANDLER(number) __attribute__((signal, used)) void __vector_##number(void)
#define WAIT(count) for (volatile uint8_t left = (count); left; left--) {}

/* A write that comes so many instructions after the key. */
#define UNLOCKED(key, gap, address, value) \
    __asm__ volatile("out 0x34, %0\n.rept " #gap "\nrjmp 1f\n1:\n.endr\nsts " #address ", %1" ::"r"((uint8_t)(key)), "r"((uint8_t)(value)))
#define PROTECTED(address, value) UNLOCKED(0xd8, 0, address, value)
#define NVM_COMMAND(command) UNLOCKED(0x9d, 0, 0x1000, command)
