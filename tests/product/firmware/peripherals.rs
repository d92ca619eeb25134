//! Each peripheral, driven by firmware. Expected values are worked out from the data sheets.

use super::{MEGA, XMEGA, compile, cycles};
use crate::support::Ended;

const INCLUDES: &str = "#include <avr/eeprom.h>\n#include <avr/interrupt.h>\n#include <avr/pgmspace.h>\n\
    #include <avr/sleep.h>\n#include <avr/wdt.h>\n#include <stdint.h>\n#define DELAY __builtin_avr_delay_cycles\n";

pub fn exec(device: &str, globals: &str, body: &str) -> Ended {
    let source = format!("{INCLUDES}{globals}\nint main(void) {{ {body} }}");
    compile(device, "main.c", &source, &[]).avrct(&["exec", "fw.elf", "--cycle-limit", "9000000"]).expect(0)
}

#[track_caller]
pub fn returned(ended: &Ended) -> u16 {
    let (_, value) =
        ended.stderr.trim_end().split_once("main returned ").unwrap_or_else(|| panic!("{ended:?}"));
    value.parse::<i16>().unwrap() as u16
}

#[track_caller]
pub fn value(device: &str, body: &str) -> u16 {
    returned(&exec(device, "", body))
}

/// What assembly leaves in r24. `|` separates instructions.
#[track_caller]
pub fn assembled(device: &str, lines: &str) -> u16 {
    let source = format!(
        "#define __SFR_OFFSET 0\n#include <avr/io.h>\n.global main\nmain: clr r25\n{}\nret\n",
        lines.replace('|', "\n")
    );
    returned(&compile(device, "main.S", &source, &[]).avrct(&["exec", "fw.elf"]).expect(0))
}

/// As measured on an ATmega328P: avr8js issues 36 and 40.
#[test]
fn a_load_sees_the_timer_in_its_last_cycle() {
    let start = "ldi r18, 1 | out TCCR0B, r18 | ldi r18, 50 | out TCNT0, r18 | nop";
    assert_eq!(assembled(MEGA, &format!("{start} | in r24, TCNT0")), 51);
    assert_eq!(assembled(MEGA, &format!("{start} | lds r24, TCNT0 + 0x20")), 52);
}

/// simavr issues 177 and 169.
#[test]
fn writes_clear_timer_flags_and_keep_the_phase() {
    assert_eq!(value(MEGA, "TIFR0 = 7; return TIFR0;"), 0);
    let overflowed = "TCCR0B = 1; DELAY(300); TCCR0B = 0;";
    assert_eq!(value(MEGA, &format!("{overflowed} TIFR0 = 2; return TIFR0;")), 5);
    // SBI writes only its own bit, though it reads the others as 1.
    assert_eq!(value(MEGA, &format!("{overflowed} TIFR0 |= 1; return TIFR0;")), 6);
    assert_eq!(value("atmega128", "TCCR0 = 1; DELAY(300); TCCR0 = 0; TIFR = 1 << OCF0; return TIFR;"), 1);
    assert_eq!(value(XMEGA, "TCC0.INTFLAGS = 0xff; return TCC0.INTFLAGS;"), 0);

    let count_after = |instruction| {
        assembled(
            MEGA,
            &format!(
                "ldi r18, 2 | out TCCR0B, r18 | .rept 80 | {instruction} | nop | nop | .endr | in r24, TCNT0"
            ),
        )
    };
    assert_eq!([count_after("out OCR0A, r18"), count_after("nop")], [30, 30]);
}

/// simavr issue 376, and simulavr's pull request 9.
#[test]
fn an_interrupt_waits_for_exactly_one_instruction_after_sei() {
    let pending = "rjmp 1f | .global EE_READY_vect | EE_READY_vect: cbi EECR, EERIE | mov r24, r18 | reti \
        | 1: clr r24 | ldi r18, 1 | out SMCR, r18 | sbi EECR, EERIE";
    assert_eq!(assembled(MEGA, &format!("{pending} | sei | inc r18 | inc r18 | cli")), 2);
    assert_eq!(assembled(MEGA, &format!("{pending} | sei | sleep | cli")), 1);
    assert_eq!(assembled(MEGA, &format!("{pending} | sei | cli | nop")), 0);
    assert_eq!(assembled(MEGA, &format!("{pending} | sei | out SREG, r1 | nop")), 0);
}

#[test]
fn an_atmega_interrupt_costs_what_the_data_sheet_says() {
    // Entry, the vector's JMP, CBI and RETI.
    for (device, cost) in [(MEGA, 4 + 3 + 2 + 4), ("atmega2560", 5 + 3 + 2 + 5)] {
        let handler = "ISR(EE_READY_vect, ISR_NAKED) { EECR &= ~8; reti(); }";
        let run = |last| {
            cycles(&exec(device, handler, &format!("EECR |= 8; asm(\"{last}\\nnop\\nnop\"); return 0;")))
        };
        assert_eq!(run("sei") - run("nop"), cost, "{device}");
    }
}

#[test]
fn atmega_timers_keep_their_periods_in_every_mode() {
    for (setup, flag, period) in [
        ("TCCR1B = 1;", "TOV1", 65_536),
        ("OCR1A = 999; TCCR1B = 8 | 2;", "OCF1A", 8 * 1000),
        ("TCCR1A = 1; TCCR1B = 3;", "TOV1", 64 * 510),
        ("TCCR1A = 3; TCCR1B = 8 | 2;", "TOV1", 8 * 1024),
        ("ICR1 = 300; TCCR1B = 16 | 1;", "TOV1", 600),
    ] {
        // Sleep ends on the very cycle of the flag, so more periods add exactly their length.
        let vector = if flag == "TOV1" { "OVF" } else { "COMPA" };
        let run = |periods: usize| {
            let body = format!(
                "{setup} TIMSK1 = 1 << {flag}; sleep_enable(); sei(); {} return 0;",
                "sleep_cpu();".repeat(periods)
            );
            cycles(&exec(MEGA, &format!("EMPTY_INTERRUPT(TIMER1_{vector}_vect);"), &body))
        };
        assert_eq!(run(5) - run(2), 3 * period, "{setup}");
    }
}

#[test]
fn wide_registers_go_through_temp_in_each_family_s_order() {
    assert_eq!(value(MEGA, "TCNT1H = 0x12; TCNT1L = 0x34; return TCNT1;"), 0x1234);
    assert_eq!(value(MEGA, "TCNT1L = 0x34; TCNT1H = 0x12; return TCNT1;"), 0x0034);
    assert_eq!(value(XMEGA, "TCC0.CNTL = 0x34; TCC0.CNTH = 0x12; return TCC0.CNT;"), 0x1234);
    assert_eq!(value(XMEGA, "TCC0.CNTH = 0x12; TCC0.CNTL = 0x34; return TCC0.CNT;"), 0x1200);
    assert_eq!(value(XMEGA, "return TCC0.PER;"), 0xffff);
}

#[test]
fn xmega_timers_buffer_their_period_and_chain_three_deep() {
    assert_eq!(
        value(XMEGA, "TCC0.PER = 99; TCC0.PERBUF = 9; TCC0.CTRLA = 1; DELAY(50); return TCC0.PER;"),
        99
    );
    assert_eq!(
        value(XMEGA, "TCC0.PER = 99; TCC0.PERBUF = 9; TCC0.CTRLA = 1; DELAY(150); return TCC0.PER;"),
        9
    );
    let chain = "TCC0.PER = 9; TCD0.PER = 99; EVSYS.CH0MUX = 0xc0; EVSYS.CH1MUX = 0xd0; TCD0.CTRLA = 8; TCE0.CTRLA = 9;";
    assert_eq!(value(XMEGA, &format!("{chain} TCC0.CTRLA = 1; DELAY(123500); return TCE0.CNT;")), 123);
    let run = |periods: usize| {
        let sleeps = "sleep_cpu();".repeat(periods);
        let body = format!(
            "{chain} TCE0.PER = 6; TCE0.INTCTRLA = 1; PMIC.CTRL = 1; SLEEP.CTRL = 1; sei(); TCC0.CTRLA = 1; {sleeps} return 0;"
        );
        cycles(&exec(XMEGA, "EMPTY_INTERRUPT(TCE0_OVF_vect);", &body))
    };
    assert_eq!(run(3) - run(1), 2 * 10 * 100 * 7);
    // Timers that clock each other stand still.
    assert_eq!(
        value(XMEGA, "TCC0.PER = 0; EVSYS.CH0MUX = 0xc0; TCC0.CTRLA = 8; DELAY(99); return TCC0.INTFLAGS;"),
        0
    );
}

#[test]
fn the_higher_level_goes_first_and_then_the_lower_vector() {
    let handler = |(timer, digit)| {
        format!("ISR({timer}_OVF_vect) {{ {timer}.INTCTRLA = 0; order = order * 10 + {digit}; }}\n")
    };
    let handlers = [("TCC0", 1), ("TCC1", 2), ("TCD0", 3)].map(handler).concat();
    let body = "TCC0.CTRLA = TCC1.CTRLA = TCD0.CTRLA = 1; TCC0.INTCTRLA = 1; TCC1.INTCTRLA = 1; TCD0.INTCTRLA = 3; \
        PMIC.CTRL = 7; DELAY(70000); sei(); DELAY(99); return order;";
    assert_eq!(returned(&exec(XMEGA, &format!("volatile int order;\n{handlers}"), body)), 312);
}

#[test]
fn a_frame_lasts_as_long_as_the_baud_rate_says() {
    for (device, setup, status, data, frame) in [
        (MEGA, "UBRR0 = 103; UCSR0B = 8;", "UCSR0A", "UDR0", 10 * 16 * 104),
        (MEGA, "UBRR0 = 16; UCSR0A = 2; UCSR0C = 0x2e; UCSR0B = 8;", "UCSR0A", "UDR0", 12 * 8 * 17),
        (XMEGA, "USARTC0.BAUDCTRLA = 11; USARTC0.CTRLB = 8;", "USARTC0.STATUS", "USARTC0.DATA", 10 * 16 * 12),
        (
            XMEGA,
            "USARTD1.BAUDCTRLA = 10; USARTD1.BAUDCTRLB = 0xe0; USARTD1.CTRLB = 8;",
            "USARTD1.STATUS",
            "USARTD1.DATA",
            10 * (16 * 10 / 4 + 16),
        ),
    ] {
        let run = |bytes| {
            let send = format!(
                "for (uint8_t n = {bytes}; n--;) {{ while (!({status} & 0x20)) {{}} {data} = 'x'; }}"
            );
            let ended =
                exec(device, "", &format!("{setup} {send} while (!({status} & 0x40)) {{}} return 0;"));
            assert_eq!(ended.stdout, "x".repeat(bytes));
            cycles(&ended)
        };
        // The last poll can come a few cycles late.
        assert!((run(110) - run(10)).abs_diff(100 * frame) < 8, "{setup}");
    }
}

#[test]
fn ports_give_back_what_drives_them() {
    assert_eq!(value(MEGA, "DDRB = 0x0f; PORTB = 0x35; PINB = 3; PINB |= 8; return PINB;"), 0x3e);
    let drive =
        "PORTC.DIRSET = 0x0f; PORTC.OUT = 0x35; PORTC.OUTTGL = 3; PORTC.OUTCLR = 4; PORTC.PIN7CTRL = 0x18;";
    assert_eq!(value(XMEGA, &format!("{drive} return PORTC.IN << 8 | PORTC.OUTSET;")), 0x8232);
    assert_eq!(value(XMEGA, "PORTCFG.VPCTRLB = 0x30; VPORT3.OUT |= 4; return PORTD.OUT;"), 4);
}

#[test]
fn avr_libc_reads_and_writes_every_eeprom() {
    let devices = "atxmega128a1 atxmega128a4u atxmega128d4 atxmega256a3u atxmega32e5 atmega328p atmega128 atmega8 attiny85";
    for device in devices.split(' ') {
        let body = "eeprom_write_word((void *)0x11f, eeprom_read_word(&saved) + 1); \
            return eeprom_read_byte((void *)0x121) == 0xff ? eeprom_read_word((void *)0x11f) : 0;";
        assert_eq!(returned(&exec(device, "uint16_t EEMEM saved = 0x1233;", body)), 0x1234, "{device}");
    }
    // An ATmega writes only within four cycles of being armed.
    assert_eq!(value(MEGA, "EEDR = 1; EECR |= 4; DELAY(4); EECR |= 2; return eeprom_read_byte(0);"), 0xff);
}

#[test]
fn signature_rows_take_the_place_of_flash() {
    let read =
        |command| format!("NVM.CMD = {command}; uint8_t byte = pgm_read_byte(8); NVM.CMD = 0; return byte;");
    // Flash holds the low byte of a JMP there.
    assert_eq!([0, 1, 2].map(|command| value(XMEGA, &read(command))), [0x0c, 0xff, u16::from(b'A')]);
    assert_eq!(value("atxmega256a3u", "return MCU.DEVID1 << 8 | MCU.DEVID2;"), 0x9842);
}

#[test]
fn the_clock_changes_only_under_ccp_and_to_a_ready_source() {
    let select = "_PROTECTED_WRITE(CLK_CTRL, 1);";
    assert_eq!(
        value(XMEGA, &format!("OSC.CTRL = 2; while (!(OSC.STATUS & 2)) {{}} {select} return CLK.CTRL;")),
        1
    );
    assert_eq!(value(XMEGA, &format!("{select} return CLK.CTRL;")), 0);
    assert_eq!(value(XMEGA, "OSC.CTRL = 2; CLK.CTRL = 1; return CLK.CTRL << 8 | OSC.CTRL;"), 3);
}

#[test]
fn the_watchdog_and_software_reset_the_chip() {
    let watched =
        |rest| format!("if (RST.STATUS != 1) return RST.STATUS; _PROTECTED_WRITE(WDT_CTRL, 3); {rest}");
    let starved = exec(XMEGA, "", &watched("for (;;) {}")).says(&["and 1 reset"]);
    // Eight ticks of 1.024 kHz at 2 MHz, and the start-up code twice.
    assert_eq!((returned(&starved), cycles(&starved).abs_diff(15_625) < 100), (0x09, true));
    assert_eq!(
        value(
            XMEGA,
            &watched(
                "for (int n = 9; n--;) { DELAY(15000); asm(\"wdr\"); } _PROTECTED_WRITE(WDT_CTRL, 1); return 0;"
            )
        ),
        0
    );
    assert_eq!(value(XMEGA, "if (RST.STATUS == 1) _PROTECTED_WRITE(RST_CTRL, 1); return RST.STATUS;"), 0x21);
    assert_eq!(value(XMEGA, "RST.CTRL = 1; return RST.STATUS;"), 1);
}

#[test]
fn an_unmodelled_register_gets_one_warning_with_its_name() {
    let ended = exec(XMEGA, "", "for (int n = 3; n--;) SPIC.DATA = n; TCC0.CTRLB = 5; return SPIC.DATA;");
    assert_eq!(ended.stderr.matches("SPIC_DATA (0x08c3)").count(), 1);
    ended.says(&["warning: I/O that is not modelled", "TCC0_CTRLB"]);
    exec("atmega128", "", "return XDIV;").says(&["XDIV (0x005c)"]);
    assert!(!exec(MEGA, "", "PORTB = 1; return TCNT1;").stderr.contains("warning"));
}
