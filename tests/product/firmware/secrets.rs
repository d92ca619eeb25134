//! No peripheral may turn a secret into a public value.

use serde_json::Value;

use super::{MEGA, XMEGA, compile};
use crate::support::{Project, items, replay_witness};

const PRELUDE: &str = "#include <avr/eeprom.h>\n#include <avr/interrupt.h>\n#include <avr/pgmspace.h>\n#include <stdint.h>\n\
    #define WAIT(count) for (volatile uint8_t left = (count); left; left--) {}\nint main(void) {}\n";
const SAMPLE: &str =
    "ADCA.CTRLA = 1; ADCA.CH0.CTRL = 0x81; while (!ADCA.CH0.INTFLAGS) {} ADCA.CH0.INTFLAGS = 1;";

/// Checks a step for each body. Each gets a secret byte `key`, and a pointer `out`.
fn check(device: &str, bodies: &[&str]) -> (Project, Vec<Value>) {
    let (mut source, mut scenario) =
        (PRELUDE.to_owned(), "firmware = \"fw.elf\"\ndata = { key.secret = true, out.len = 2 }\n".to_owned());
    for (index, body) in bodies.iter().enumerate() {
        source += &format!("void step{index}(uint8_t key, volatile uint8_t *out) {{ {body} }}\n");
        scenario += &format!("[[step]]\ncall = \"step{index}(key, &out)\"\n");
    }
    let project = compile(device, "steps.c", &source, &[]);
    project.write("s.toml", scenario);
    let ended = project.avrct(&["check", "s.toml", "--json"]);
    let steps: Vec<_> = (0..bodies.len()).map(|index| ended.step(index)).collect();
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| step["verdict"] == "leak") {
        replay_witness(&project, &["s.toml"], index, &step["witness"]);
    }
    (project, steps)
}

#[track_caller]
fn verdicts(device: &str, bodies: &[&str]) -> Vec<String> {
    check(device, bodies).1.iter().map(|step| step["verdict"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn adc_noise_is_a_secret_with_a_seed() {
    let (project, steps) =
        check(XMEGA, &[&format!("{SAMPLE} out[0] = ADCA.CH0RESL; out[1] = ADCA.CH0RESH;")]);
    assert_eq!(steps[0]["verdict"], "constant-time");
    assert!(items(&steps[0]["secrets"]).contains(&"adc".into()));
    let sample =
        |set| project.avrct(&["run", "s.toml", "--json", "--set", set]).step(0)["data"]["out"].clone();
    assert_eq!(sample("adc=01"), sample("adc=01"));
    assert_ne!(sample("adc=01"), sample("adc=02"));

    for read in ["ADCA.CH0RESL", "ADCA.CH0.RES >> 8", "(ADCA.CH0RESL, _SFR_MEM8(0x207))"] {
        let step = check(XMEGA, &[&format!("{SAMPLE} WAIT({read})")]).1.remove(0);
        assert_eq!(step["verdict"], "leak", "{read}");
        assert_ne!(step["witness"][0]["set"]["adc"], step["witness"][1]["set"]["adc"]);
    }
    assert!(check(XMEGA, &["WAIT(key)"]).1[0]["witness"][0]["set"].get("adc").is_none());
    assert_eq!(verdicts(XMEGA, &[&format!("ADCA.CH0.INTCTRL = 4; {SAMPLE}")]), ["unproven"]);
}

#[test]
fn a_secret_setting_is_unknown() {
    for (device, register) in [
        (XMEGA, "TCC0_CTRLA"),
        (XMEGA, "EVSYS_CH0MUX"),
        (XMEGA, "CLK_PSCTRL"),
        (XMEGA, "USARTC0_BAUDCTRLA"),
        (XMEGA, "PORTA_OUTSET"),
        (MEGA, "TCCR0B"),
        (MEGA, "EEDR"),
        (MEGA, "SPCR"),
        (MEGA, "TWDR"),
        (MEGA, "ADMUX"),
        (MEGA, "WDTCSR"),
        (MEGA, "OCR2A"),
        (MEGA, "PCMSK0"),
        (MEGA, "EICRA"),
    ] {
        let step = check(device, &[&format!("{register} = key;")]).1.remove(0);
        assert_eq!(
            (&step["verdict"], &step["findings"][0]["timing"]),
            (&"unproven".into(), &"unknown".into())
        );
        assert!(step["findings"][0]["detail"].as_str().unwrap().contains(register), "{step}");
    }
}

#[test]
fn a_secret_that_a_peripheral_kept_is_still_secret_in_the_next_step() {
    for (device, write, read) in [
        (XMEGA, "PORTA.OUT = key;", "WAIT(PORTA.OUT)"),
        (XMEGA, "PORTA.OUT = key;", "if (VPORT0.OUT & 1) WAIT(9)"),
        (XMEGA, "eeprom_write_byte(0, key);", "WAIT(eeprom_read_byte(0))"),
        (XMEGA, "SPIC.DATA = key;", "WAIT(SPIC.DATA)"),
        (XMEGA, "PMIC.INTPRI = key;", "WAIT(PMIC.INTPRI)"),
        (XMEGA, "WAIT(key)", "TCC0.CTRLA = 5; while (!TCC0.CNT) {}"),
        (MEGA, "eeprom_write_byte(0, key);", "WAIT(eeprom_read_byte(0))"),
        (MEGA, "EIMSK = key;", "if (EIMSK & 1) WAIT(9)"),
        (MEGA, "if (key & 1) PORTB = 4;", "if (PORTB & 4) WAIT(9)"),
        (MEGA, "TCCR0B = 1; WAIT(key)", "WAIT(TCNT0)"),
        (MEGA, "TCCR2B = 1; WAIT(key)", "WAIT(TCNT2)"),
        (MEGA, "SPCR = 0x53; SPDR = 0; WAIT(key)", "while (!(SPSR & 0x80)) {}"),
        (MEGA, "TWCR = 0xa4; WAIT(key)", "while (!(TWCR & 0x80)) {}"),
        (MEGA, "ADCSRA = 0xc7; WAIT(key)", "while (ADCSRA & 0x40) {}"),
        // A read halts the CPU only once the write is done.
        (MEGA, "eeprom_write_byte(0, 0); WAIT(key)", "EECR = 1;"),
        (MEGA, "if (key == 7) WDTCSR = 8;", "WAIT(9)"),
        (MEGA, "TCCR0B = 1; WAIT(key)", "TIMSK0 = 1; TIMSK0 = 0;"),
    ] {
        let (project, steps) = check(device, &[write, read]);
        let by_taint = project.avrct(&["check", "s.toml", "--json", "--effort", "0"]).step(1);
        assert_ne!(by_taint["verdict"], "constant-time", "{write} {read}");
        // The solver knows where a peripheral is done, or still busy, after every key's wait.
        if steps[1]["verdict"] == "constant-time" {
            project.edit("s.toml", "key.secret = true", "key.sweep = \"all\"");
            let cycles = project.avrct(&["run", "s.toml", "--json"]).step(1)["cycles"].take();
            assert_eq!(cycles["min"], cycles["max"], "{write} {read}");
        }
    }
}

#[test]
fn public_use_of_peripherals_is_proved() {
    let send = "UCSR0B = 8; for (uint8_t n = 4; n--;) { while (!(UCSR0A & 0x20)) {} UDR0 = key; } WAIT(UDR0)";
    let timed = "TCCR0B = 2; PORTB |= 1; out[0] = key; while (TCNT0 < 9) {} PORTB &= ~1;";
    assert_eq!(verdicts(MEGA, &[send, timed]), ["constant-time"; 2]);
    let row = |index| format!("NVM.CMD = 2; uint8_t byte = pgm_read_byte({index}); NVM.CMD = 0; WAIT(byte)");
    assert_eq!(verdicts(XMEGA, &[&row("8")]), ["constant-time"]);
    // Flash has the same byte at both addresses, and the row does not.
    assert_eq!(verdicts(XMEGA, &[&row("key & 8")]), ["leak"]);
}

#[test]
fn the_arms_of_a_secret_branch_must_treat_the_peripherals_alike() {
    // Both arms start three cycles after the skip, and end with a jump of two.
    let arms = |setup: &str, first: &str, second: &str| {
        let branch =
            format!("sbrs %0, 0|rjmp 1f|nop|{first}|rjmp 2f|1: {second}|rjmp 2f|2:").replace('|', "\\n");
        verdicts(XMEGA, &[&format!("{setup} asm volatile(\"{branch}\" :: \"r\"(key) : \"r0\");")]).remove(0)
    };
    let watchdog = "_PROTECTED_WRITE(WDT_CTRL, 3);";
    for (setup, first, second, verdict) in [
        ("", "sts 0x604, r1", "sts 0x604, r1", "constant-time"),
        ("", "sts 0x604, r1|nop", "nop|sts 0x604, r1", "unproven"),
        ("", "sts 0x604, r1", "sts 0x624, r1", "unproven"),
        ("", "sbi 0x11, 0", "cbi 0x11, 0", "unproven"),
        ("TCC0.CTRLA = 1;", "lds r0, 0x820", "lds r0, 0x820", "constant-time"),
        ("TCC0.CTRLA = 1;", "lds r0, 0x820", "nop|nop", "unproven"),
        (watchdog, "wdr", "wdr", "constant-time"),
        (watchdog, "wdr", "nop", "unproven"),
    ] {
        assert_eq!(arms(setup, first, second), verdict, "{first} against {second}");
    }
}

#[test]
fn a_proof_names_the_unmodelled_registers_that_it_rests_on() {
    let steps = check(MEGA, &["out[0] = ACSR;", "WAIT(out[0]) out[1] = key;"]).1;
    for step in steps {
        assert!(step["assumptions"].to_string().contains("ACSR (0x0050)"), "{step}");
    }
}

#[test]
fn an_atmegas_adc_gives_secrets_in_a_public_time() {
    let sample = "ADCSRA = 0xc2; while (ADCSRA & 0x40) {}";
    assert_eq!(verdicts(MEGA, &[&format!("{sample} out[0] = ADCL; out[1] = ADCH;")]), ["constant-time"]);
    for read in ["ADCL", "ADCH"] {
        assert_eq!(verdicts(MEGA, &[&format!("{sample} WAIT({read})")]), ["leak"]);
    }
}

#[test]
fn a_secret_may_be_sent_unless_its_pins_are_watched() {
    let send = "SPCR = 0x50; SPDR = key; while (!(SPSR & 0x80)) {} WAIT(SPDR)";
    assert_eq!(verdicts(MEGA, &[send]), ["constant-time"]);
    assert_eq!(verdicts(MEGA, &[&format!("PCMSK0 = 8; {send}")]), ["unproven"]);
    assert_eq!(verdicts(MEGA, &["UCSR0B = 8; UDR0 = key;", "PCMSK2 = 2;"]), ["constant-time", "unproven"]);
}

#[test]
fn a_pins_flag_shows_the_secret_that_an_allowed_write_put_on_it() {
    let (project, _) = check(MEGA, &["DDRB = 1; PORTB = key;", "PCMSK0 = 1; PORTB = 0; WAIT(9) WAIT(PCIFR)"]);
    let allow = "[[allow]]\nfunction = \"step0\"\nkind = \"latency\"\nreason = \"a write takes one time\"";
    project.write("s.toml", project.read("s.toml") + allow);
    let ended = project.avrct(&["check", "s.toml", "--json"]);
    assert_eq!(ended.step(0)["verdict"], "constant-time");
    assert_ne!(ended.step(1)["verdict"], "constant-time");
}

/// The shadow has pages of 256 bytes, and this SRAM starts at 0x60.
#[test]
fn arms_are_joined_in_all_of_an_sram_that_starts_within_a_page() {
    for address in [0x70, 0x110, 0x170] {
        let arms =
            format!("sbrs %0, 0|rjmp 1f|nop|sts {address}, r1|rjmp 2f|1: sts {address}, %1|rjmp 2f|2:");
        let body = format!(
            "asm volatile(\"{}\" :: \"r\"(key), \"r\"((uint8_t)(key & 2))); WAIT(*(volatile uint8_t *){address})",
            arms.replace('|', "\\n")
        );
        let (project, _) = check("atmega8", &[&body]);
        assert_eq!(
            project.avrct(&["check", "s.toml", "--json", "--set", "key=01"]).step(0)["verdict"],
            "leak"
        );
    }
}
