//! The ATmega's further peripherals. Expected values are the data sheets', and simavr's where it follows them.

use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::scenario::Scenario;

use super::peripherals::{assembled, exec, returned, value};
use super::{MEGA, compile, cycles};
use crate::support::simavr;

/// The cycles of a wait, by Timer1. Reading that, and the last poll, add a few.
#[track_caller]
fn assert_lasts(device: &str, setup: &str, wait: &str, expected: u16) {
    let measured = value(device, &format!("{setup} TCCR1B = 1; {wait} return TCNT1;"));
    assert!((expected..expected + 16).contains(&measured), "{wait}: {measured} cycles, not {expected}");
}

/// What a function's body leaves in `out` here and in simavr, on the ATmega1284P.
fn here_and_in_simavr(body: &str) -> [[u16; 4]; 2] {
    let source = format!(
        "#include <avr/eeprom.h>\n#include <avr/io.h>\n#define DELAY __builtin_avr_delay_cycles\n\
         volatile uint16_t out[4];\nvoid f(void) {{ {body} }}\nint main(void) {{}}"
    );
    let project = compile("atmega1284p", "f.c", &source, &[]);
    project.write("s.toml", "firmware = \"fw.elf\"\nstep = [{ call = \"f()\" }]");
    let scenario = Scenario::load(&project.path("s.toml"), "s").unwrap().remove(0);
    let (job, ours) = simavr::steps(&Plan::new(&scenario, &Overrides::default()).unwrap()).remove(0);
    [ours, simavr::run(&[job]).remove(0)].map(|outcome| {
        std::array::from_fn(|index| {
            u16::from_le_bytes([outcome.sram[2 * index], outcome.sram[2 * index + 1]])
        })
    })
}

#[test]
fn simavr_agrees_on_counts_flags_and_data() {
    for (body, expected) in [
        ("TCCR2B = 3; TCCR3B = 3; DELAY(5010); out[0] = TCNT2; out[1] = TCNT3;", [156, 78, 0, 0]),
        ("OCR2A = 9; TCCR2A = 2; TCCR2B = 3; DELAY(432); out[0] = TCNT2; out[1] = TIFR2 & 3;", [3, 2, 0, 0]),
        ("ADCSRA = 0xc7; DELAY(3000); out[0] = ADCSRA; DELAY(600); out[1] = ADCSRA;", [0xc7, 0x97, 0, 0]),
        (
            "SPCR = 0x53; SPDR = 7; out[0] = SPSR; DELAY(2000); out[1] = SPSR; out[2] = SPDR; out[3] = SPSR;",
            [0, 0x80, 0, 0],
        ),
        ("eeprom_write_byte((void *)9, 0x5a); out[0] = eeprom_read_byte((void *)9);", [0x5a, 0, 0, 0]),
        (
            "DDRD = 4; EICRA = 3; EIMSK = 1; DELAY(9); out[0] = EIFR; PORTD = 4; DELAY(9); out[1] = EIFR;",
            [0, 1, 0, 0],
        ),
        (
            "DDRB = 3; PCMSK1 = 2; PORTB = 1; DELAY(9); out[0] = PCIFR; PORTB = 3; DELAY(9); out[1] = PCIFR;",
            [0, 2, 0, 0],
        ),
        ("TWCR = 0xa4; while (!(TWCR & 0x80)) {} DELAY(999); out[0] = TWSR;", [0x08, 0, 0, 0]),
        (
            "UBRR1 = 3; UCSR1B = 8; UDR1 = 0; out[0] = UCSR1A & 0x40; DELAY(999); out[1] = UCSR1A & 0x60;",
            [0, 0x60, 0, 0],
        ),
    ] {
        let [ours, theirs] = here_and_in_simavr(body);
        assert_eq!(ours, expected, "{body}");
        // The phase of a prescaler is open by one tick.
        assert!(
            ours.iter()
                .zip(theirs)
                .all(|(ours, theirs)| ours.abs_diff(theirs) <= u16::from(body.contains("TCNT"))),
            "{body}: {theirs:?}"
        );
    }
}

#[test]
fn where_simavr_departs_from_the_data_sheet_we_follow_that() {
    for (body, expected) in [
        // A byte takes eight clocks of the SPI.
        ("SPCR = 0x50; SPDR = 7; DELAY(40); out[0] = SPSR;", 0x80),
        // EEPE stays set while a write lasts.
        ("eeprom_write_byte(0, 1); out[0] = EECR & 2;", 2),
        // In a PWM mode, a new compare value waits for the end of the period.
        ("OCR0A = 200; TCCR0A = 3; TCCR0B = 1; OCR0A = 50; DELAY(99); out[0] = TIFR0 & 2;", 0),
    ] {
        let [ours, theirs] = here_and_in_simavr(body);
        assert!(ours[0] == expected && theirs[0] != expected, "{body}: {ours:?}, {theirs:?}");
    }
}

#[test]
fn a_compare_value_changes_at_the_point_that_its_mode_gives() {
    // The count at the first match after the write: with 200 on the way up, and 50 after the update.
    let matches = |mode: &str| {
        let wait = "while (!(TIFR1 & 2)) {} count = TCNT1; TIFR1 = 2;";
        let body = format!(
            "uint8_t count; ICR1 = 255; OCR1A = 200; {mode} OCR1A = 50; {wait} uint8_t first = count; {wait} return first << 8 | count;"
        );
        value(MEGA, &body).to_be_bytes()
    };
    assert_eq!(matches("TCCR1A = 2; TCCR1B = 0x1b;"), [201, 51]);
    // Phase correct updates at the top, and phase and frequency correct at the bottom.
    assert_eq!(matches("TCCR1A = 2; TCCR1B = 0x13;"), [201, 49]);
    assert_eq!(matches("TCCR1B = 0x13;"), [201, 199]);
    assert_eq!(value(MEGA, "TCCR0A = 3; OCR0B = 77; return OCR0B;"), 77);
}

#[test]
fn every_timer_is_read_as_a_chip_reads_timer0() {
    for (control, count) in [("TCCR0B + 0x20", "TCNT0 + 0x20"), ("TCCR1B", "TCNT1L"), ("TCCR2B", "TCNT2")] {
        for (between, expected) in
            [("nop".to_owned(), 2), (String::new(), 1), (format!("sts {control}, r1 | nop"), 2)]
        {
            let lines = format!("ldi r18, 1 | sts {control}, r18 | {between} | lds r24, {count}");
            assert_eq!(assembled(MEGA, &lines), expected, "{lines}");
        }
    }
    let above_top = "TCCR1A = 2; TCCR1B = 0x18; ICR1 = 5; TCNT1 = 0xff00; TCCR1B = 0x19; DELAY(99);";
    assert_eq!(
        value(
            MEGA,
            &format!("{above_top} uint8_t high = TCNT1 >> 8; DELAY(300); return high + (TCNT1 <= 5);")
        ),
        256
    );
}

#[test]
fn the_odd_timers_keep_their_periods() {
    for (device, setup, vector, period) in [
        ("atmega32u4", "TC4H = 2; OCR4C = 0; TCCR4B = 3; TIMSK4 = 1 << TOIE4;", "TIMER4_OVF", 4 * 513),
        ("atmega32u4", "TCCR4A = 1; TCCR4D = 1; TCCR4B = 2; TIMSK4 = 1 << TOIE4;", "TIMER4_OVF", 2 * 510),
        ("attiny85", "OCR1A = OCR1C = 99; TCCR1 = 0x80 | 5; TIMSK = 1 << OCIE1A;", "TIM1_COMPA", 16 * 100),
        ("atmega8", "OCR2 = 49; TCCR2 = 8 | 3; TIMSK = 1 << OCIE2;", "TIMER2_COMP", 32 * 50),
        ("atmega2560", "OCR5A = 999; OCR5C = 7; TCCR5B = 8 | 1; TIMSK5 = 1 << OCIE5C;", "TIMER5_COMPC", 1000),
    ] {
        let run = |periods: usize| {
            let body = format!("{setup} sleep_enable(); sei(); {} return 0;", "sleep_cpu();".repeat(periods));
            cycles(&exec(device, &format!("EMPTY_INTERRUPT({vector}_vect);"), &body))
        };
        assert_eq!(run(5) - run(2), 3 * period, "{setup}");
    }
}

#[test]
fn each_wait_lasts_as_long_as_the_data_sheet_says() {
    let convert = "ADCSRA = 0xc3; while (ADCSRA & 0x40) {}";
    assert_lasts(MEGA, "", convert, 26 * 8);
    assert_lasts(MEGA, convert, convert, 13 * 8 + 4);
    assert_lasts(MEGA, "SPCR = 0x51;", "SPDR = 1; while (!(SPSR & 0x80)) {}", 8 * 16);
    assert_lasts(MEGA, "SPCR = 0x53; SPSR = 1;", "SPDR = 1; while (!(SPSR & 0x80)) {}", 8 * 64);
    let start = "TWBR = 72; TWCR = 0xa4; while (!(TWCR & 0x80)) {} TWDR = 0x50;";
    assert_lasts(MEGA, start, "TWCR = 0x84; while (!(TWCR & 0x80)) {}", 9 * 160);
    // 3.4 ms and 1.8 ms, at an eighth of 20 MHz.
    for (mode, expected) in [(0, 8500), (0x10, 4500)] {
        let setup = format!("CLKPR = 0x80; CLKPR = 3; EECR = {mode};");
        assert_lasts(MEGA, &setup, "EECR |= 4; EECR |= 2; while (EECR & 2) {}", expected);
    }
    // The older parts have UCSRC and UBRRH at one address.
    let setup = "UBRRH = 1; UBRRL = 3; UCSRC = 0x80 | 0x0e; UCSRB = 8;";
    assert_lasts("atmega8", setup, "UDR = 0; while (!(UCSRA & 0x40)) {}", 11 * 16 * 260);
}

#[test]
fn nothing_answers_on_the_twi() {
    let act = |control| format!("TWCR = {control}; while (!(TWCR & 0x80)) {{}}");
    let address = |byte| format!("{} TWDR = {byte}; {}", act(0xa4), act(0x84));
    assert_eq!(value(MEGA, &format!("{} return TWSR;", address(0x50))), 0x20);
    assert_eq!(value(MEGA, &format!("{} return TWSR;", address(0x51))), 0x48);
    assert_eq!(value(MEGA, &format!("{} {} return TWSR;", address(0x50), act(0xa4))), 0x10);
    assert_eq!(
        value(MEGA, &format!("{} TWCR = 0x94; while (TWCR & 0x10) {{}} return TWSR;", address(0x50))),
        0xf8
    );
}

#[test]
fn pins_interrupt_on_the_edge_or_level_that_they_are_set_to() {
    let pulse = "PORTD = 4; DELAY(60); PORTD = 0; DELAY(60); PORTD = 4; DELAY(60);";
    for (sense, expected) in [(1, 3), (2, 1), (3, 2)] {
        let body = format!("DDRD = 4; EICRA = {sense}; EIMSK = 1; sei(); {pulse} return count;");
        assert_eq!(
            returned(&exec(MEGA, "volatile char count; ISR(INT0_vect) { count++; }", &body)),
            expected
        );
    }
    let handler = "volatile char count; ISR(INT0_vect) { if (++count == 5) PORTD = 4; }";
    assert_eq!(
        returned(&exec(MEGA, handler, "EIMSK = 1; sei(); DELAY(99); DDRD = 4; DELAY(999); return count;")),
        5
    );
}

#[test]
fn the_watchdog_interrupts_resets_and_stays_on() {
    // 2,048 cycles of 128 kHz, at 20 MHz.
    const PERIOD: u64 = 320_000;
    let naps = |count: usize| {
        let start = "WDTCSR = 0x18; WDTCSR = 0x41; TCCR0B = 5; SMCR = 5; sei();";
        exec(
            MEGA,
            "EMPTY_INTERRUPT(WDT_vect);",
            &format!("{start} {} WDTCSR = 0; return TCNT0;", "sleep_cpu();".repeat(count)),
        )
    };
    assert_eq!(cycles(&naps(3)) - cycles(&naps(1)), 2 * 2 * PERIOD);
    assert_eq!(returned(&naps(3)), 0, "timers stand still in power-down");

    let after_reset = "if (MCUSR & 8) { WDTCSR = 0x18; WDTCSR = 0; uint8_t forced = WDTCSR; MCUSR = 0; wdt_disable(); return forced << 8 | WDTCSR; }";
    let starved =
        exec(MEGA, "", &format!("{after_reset} wdt_enable(WDTO_15MS); for (;;) {{}}")).says(&["and 1 reset"]);
    assert_eq!((returned(&starved), cycles(&starved).abs_diff(PERIOD) < 99), (0x0800, true));
    let warned = format!("{after_reset} WDTCSR = 0x48; sei(); for (;;) {{}}");
    assert!(cycles(&exec(MEGA, "EMPTY_INTERRUPT(WDT_vect);", &warned)).abs_diff(2 * PERIOD) < 99);
    assert_eq!(value(MEGA, "WDTCSR = 8; WDTCSR = 7; uint8_t kept = WDTCSR; wdt_disable(); return kept;"), 8);
}

#[test]
fn the_adc_wakes_the_cpu_and_runs_freely() {
    let count = "volatile char count; ISR(ADC_vect) { count++; }";
    assert_eq!(
        returned(&exec(
            MEGA,
            count,
            "ADCSRA = 0x8a; SMCR = 3; sei(); sleep_cpu(); ADCSRA = 0; return count;"
        )),
        1
    );
    let free = "ADCSRA = 0xef; sei(); while (count < 11) {} ADCSRA = 0; return 0;";
    assert_eq!(cycles(&exec(MEGA, count, free)) / 128, 1 + 25 + 10 * 13);
    assert_eq!(value(MEGA, "ADMUX = 0x20; ADCSRA = 0xc2; while (ADCSRA & 0x40) {} return ADC & 0x3f;"), 0);
}

#[test]
fn a_wait_for_a_register_that_is_not_modelled_is_named_at_once() {
    let ticking = "TCCR0B = 1; TIMSK0 = 1; sei();";
    for (wait, level) in [
        ("while (!(PLLCSR & 1)) {}".to_owned(), "-Os"),
        ("while (!is_locked()) {}".to_owned(), "-O0"),
        ("while (!(PLLCSR & 1)) __builtin_avr_delay_cycles(2000);".to_owned(), "-Os"),
        (format!("{ticking} while (!(PLLCSR & 1)) {{}}"), "-Os"),
    ] {
        let source = format!(
            "#include <avr/interrupt.h>\nEMPTY_INTERRUPT(TIMER0_OVF_vect);\nchar is_locked(void) {{ return PLLCSR & 1; }}\n\
             void wait(void) {{ {wait} }}\nint main(void) {{ wait(); }}"
        );
        let project = compile("atmega32u4", "main.c", &source, &[level]);
        project.write("s.toml", "firmware = \"fw.elf\"\ncycle_limit = 5_000_000\ndata.x.secret = true\nstep = [{ call = \"wait()\" }]");
        for command in ["exec fw.elf --cycle-limit 5000000", "run s.toml", "check s.toml"] {
            project
                .shell(&format!("avrct {command}"))
                .expect(3)
                .says(&["waits for PLLCSR (0x0049), which is not modelled", "help:"]);
        }
    }
    // A wait that gives up, by itself or through an interrupt, runs on.
    assert_eq!(
        value("atmega32u4", "uint16_t left = 9999; while (!(PLLCSR & 1) && --left) {} return left;"),
        0
    );
    let timeout = "volatile char ticks; ISR(TIMER0_OVF_vect) { ticks++; }";
    let body = format!("{ticking} while (!(PLLCSR & 1) && ticks < 99) {{}} cli(); return ticks;");
    assert_eq!(returned(&exec("atmega32u4", timeout, &body)), 99);
}
