/* A serial target in the manner of ChipWhisperer's: `k` and a byte in hex sets the key, and `p` and a
 * byte answers `r` and their XOR. It polls for ever. */
#include <avr/io.h>

static char get(void)
{
    while (!(USARTC0.STATUS & USART_RXCIF_bm)) {}
    return USARTC0.DATA;
}

static void put(char letter)
{
    while (!(USARTC0.STATUS & USART_DREIF_bm)) {}
    USARTC0.DATA = letter;
}

static uint8_t get_digit(void)
{
    char digit = get();
    return digit <= '9' ? digit - '0' : digit - 'A' + 10;
}

int main(void)
{
    OSC.XOSCCTRL = 0;
    OSC.CTRL |= OSC_XOSCEN_bm;
    while (!(OSC.STATUS & OSC_XOSCRDY_bm)) {}
    _PROTECTED_WRITE(CLK_CTRL, CLK_SCLKSEL_XOSC_gc);
    OSC.CTRL &= ~OSC_RC2MEN_bm;
    PORTA.DIRSET = PIN0_bm;
    PORTC.DIRSET = PIN3_bm;
    USARTC0.CTRLC = USART_CHSIZE_8BIT_gc;
    USARTC0.BAUDCTRLA = 11;
    USARTC0.CTRLB = USART_RXEN_bm | USART_TXEN_bm;

    for (uint8_t key = 0;;) {
        char command = get();
        uint8_t byte = get_digit() << 4;
        byte |= get_digit();
        get();
        if (command == 'k') {
            key = byte;
            continue;
        }
        PORTA.OUTSET = PIN0_bm;
        byte ^= key;
        PORTA.OUTCLR = PIN0_bm;
        put('r');
        put("0123456789ABCDEF"[byte >> 4]);
        put("0123456789ABCDEF"[byte & 15]);
        put('\n');
    }
}
