/* Times a function with two 16-bit timers chained through the event system, and prints the count
 * twice: from the stopped timers, and from captures while they run. */
#include <avr/io.h>
#include <stdio.h>

static int put(char letter, FILE *stream)
{
    while (!(USARTC0.STATUS & USART_DREIF_bm)) {}
    USARTC0.DATA = letter;
    return 0;
}

static FILE serial = FDEV_SETUP_STREAM(put, NULL, _FDEV_SETUP_WRITE);
static volatile uint32_t state = 1;

__attribute__((noinline)) void nothing(void) { asm volatile(""); }

__attribute__((noinline)) void work(void)
{
    for (uint16_t round = 0; round < 5000; round++)
        state = state * 69069 + round;
}

__attribute__((noinline, noclone)) static uint32_t stopped(void (*function)(void))
{
    TCC0.CNT = 0;
    TCC1.CNT = 0;
    TCC0.CTRLA = TC_CLKSEL_DIV1_gc;
    function();
    TCC0.CTRLA = TC_CLKSEL_OFF_gc;
    return (uint32_t)TCC1.CNT << 16 | TCC0.CNT;
}

__attribute__((noinline)) static uint32_t now(void)
{
    EVSYS.STROBE = 1 << 1;
    return (uint32_t)TCC1.CCA << 16 | TCC0.CCA;
}

__attribute__((noinline, noclone)) static uint32_t captured(void (*function)(void))
{
    uint32_t before = now();
    function();
    return now() - before;
}

int main(void)
{
    OSC.CTRL |= OSC_RC32MEN_bm;
    while (!(OSC.STATUS & OSC_RC32MRDY_bm)) {}
    _PROTECTED_WRITE(CLK_CTRL, CLK_SCLKSEL_RC32M_gc);
    USARTC0.BAUDCTRLA = 16;
    USARTC0.CTRLB = USART_TXEN_bm;
    stdout = &serial;

    EVSYS.CH0MUX = EVSYS_CHMUX_TCC0_OVF_gc;
    TCC1.CTRLA = TC_CLKSEL_EVCH0_gc;
    printf("%lu\n", stopped(work) - stopped(nothing));

    /* A flag left from a compare match would pass for an unread capture. */
    TCC0.INTFLAGS = TC0_CCAIF_bm;
    TCC1.INTFLAGS = TC1_CCAIF_bm;
    TCC0.CTRLB = TC0_CCAEN_bm;
    TCC1.CTRLB = TC1_CCAEN_bm;
    TCC0.CTRLD = TC_EVACT_CAPT_gc | TC_EVSEL_CH1_gc;
    TCC1.CTRLD = TC_EVACT_CAPT_gc | TC_EVSEL_CH1_gc | TC1_EVDLY_bm;
    TCC0.CTRLA = TC_CLKSEL_DIV1_gc;
    printf("%lu\n", captured(work) - captured(nothing));
    return 0;
}
