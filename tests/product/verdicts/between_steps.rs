//! What a step that was not proved, or an allowed write, leaves to the steps after it.

use super::check;
use crate::support::{Project, items};

const MEGA: &str = "atmega1284p";
const XMEGA: &str = "atxmega128a1";

const PRELUDE: &str = r#"#include <avr/eeprom.h>
#include <avr/interrupt.h>
#include <stdint.h>
#define WAIT(count) for (uint8_t left = (count); left; left--) sink = left
#define START_AES() { for (uint8_t n = 16; n; n--) AES.KEY = AES.STATE = 0; AES.CTRL = 0x80; }
#define AWAIT_AES() for (uint8_t n = 99; n && !(AES.STATUS & 1); n--) {}
volatile uint8_t sink;
uint8_t flag, flags[4], rounds = 3, *pointer = &flag;
const uint8_t table[4] = {3, 1, 4, 1};
__attribute__((noinline)) void set(uint8_t *byte) { *byte = 9; }
"#;

/// A step for each body. Each gets the secret `key`, which is 0 in the run, the public `one`, and a
/// pointer to the entry `out`, or to `other` if the body says so.
fn steps(device: &str, more_source: &str, bodies: &[&str], keys: &str) -> Project {
    let mut source = format!("{PRELUDE}{more_source}\n");
    let mut scenario = format!(
        "device = \"{device}\"\nbuild = {{ sources = [\"s.c\"], toolchain = \"gcc\" }}\n{keys}
        data = {{ key = {{ value = 0, secret = true }}, out.len = 4, other.len = 1 }}\n"
    );
    for (index, body) in bodies.iter().enumerate() {
        source += &format!("void step{index}(uint8_t key, uint8_t one, uint8_t *out) {{ {body}; }}\n");
        let out = if body.contains("/* other */") { "other" } else { "out" };
        scenario += &format!("[[step]]\ncall = \"step{index}(key, 1, &{out})\"\n");
    }
    Project::new(&[("s.c", &source), ("s.toml", &scenario)])
}

#[track_caller]
fn last_verdict(project: &Project) -> String {
    let report = check(project, &[]).json();
    items(&report["scenarios"][0]["steps"]).last().unwrap()["verdict"].as_str().unwrap().into()
}

#[test]
fn what_an_arm_that_never_ran_could_write_is_secret() {
    let handler = "ISR(TIMER0_OVF_vect) { sink = 1; }";
    let register = "register uint8_t kept asm(\"r3\");";
    for (device, more, arm, reader) in [
        (MEGA, "", "flag = 9", "WAIT(flag)"),
        (MEGA, "", "flags[one] = 9", "WAIT(flags[1])"),
        (MEGA, "", "*pointer = 9", "WAIT(flag)"),
        (MEGA, "", "set(&rounds)", "WAIT(rounds)"),
        (MEGA, "void (*volatile hook)(uint8_t *) = set;", "hook(&flag)", "WAIT(flag)"),
        (MEGA, "", "GPIOR0 = 9", "WAIT(GPIOR0)"),
        (MEGA, "", "SPCR = 9", "WAIT(SPCR)"),
        (MEGA, "", "RAMPZ = 1", "WAIT(RAMPZ)"),
        (MEGA, "", "sei()", "WAIT(SREG >> 7)"),
        (MEGA, register, "kept = 9", "WAIT(kept)"),
        (
            MEGA,
            "",
            "volatile uint8_t left[9]; left[8] = 9",
            "volatile uint8_t *dead = (uint8_t *)SP; WAIT(dead[-2])",
        ),
        (MEGA, handler, "TCCR0B = TIMSK0 = 1; sei()", "WAIT(200)"),
        (XMEGA, "", "START_AES()", "AWAIT_AES()"),
        (XMEGA, "", "RAMPZ = 1", "WAIT(RAMPZ)"),
    ] {
        let project = steps(device, more, &[&format!("if (key == 77) {{ {arm}; WAIT(2); }}"), reader], "");
        let verdict = last_verdict(&project);
        // Where the stack's bytes fall is the compiler's choice.
        assert!(verdict == "leak" || verdict == "unproven" && reader.contains("dead"), "{arm}: {verdict}");
    }
}

#[test]
fn so_is_what_such_an_arm_could_leave_undone() {
    let handler = "ISR(TIMER0_OVF_vect) { sink = 1; }";
    let disarm = "TCCR0B = TIMSK0 = 1; sei(); if (key == 77) return; cli(); TIMSK0 = 0";
    assert_eq!(last_verdict(&steps(MEGA, handler, &[disarm, "WAIT(200)"], "")), "leak");
    let reset = "START_AES(); if (key == 77) return; AES.CTRL = 0x20";
    assert_eq!(last_verdict(&steps(XMEGA, "", &[reset, "AWAIT_AES()"], "")), "leak");
    assert_eq!(
        last_verdict(&steps(XMEGA, "", &["START_AES()", "WAIT(key & 63)", "AWAIT_AES()"], "")),
        "leak"
    );
}

#[test]
fn an_entry_whose_address_was_kept_is_within_reach() {
    let bodies =
        ["/* other */ pointer = out", "if (key == 77) { *pointer = 9; WAIT(2); }", "/* other */ WAIT(*out)"];
    assert_eq!(last_verdict(&steps(MEGA, "", &bodies, "")), "leak");
}

#[test]
fn what_no_arm_could_write_stays_public() {
    let handler = "ISR(TIMER0_OVF_vect) { sink = 1; }";
    for (device, more, leaky, reader) in [
        (MEGA, "", "flag = 1; set(out); out[one] = 2", "WAIT(rounds + flags[one])"),
        (MEGA, "", "*pointer = 1", "WAIT(table[one] + \"\\2\\3\"[one])"),
        (MEGA, "", "*pointer = 1", "/* other */ WAIT(*out)"),
        (MEGA, "", "*pointer = 1", "volatile uint8_t frame[20]; frame[one] = key"),
        (MEGA, handler, "*pointer = 1; volatile uint8_t frame[20]; frame[one] = 1", "WAIT(200)"),
        (MEGA, handler, "TCCR0B = 1; sei(); WAIT(key); cli()", "WAIT(200)"),
        (XMEGA, "", "*pointer = 1", "START_AES(); AWAIT_AES()"),
        (XMEGA, "", "START_AES(); WAIT(key); AES.CTRL = 0x20", "START_AES(); AWAIT_AES()"),
        (XMEGA, "", "START_AES()", "AES.CTRL = 0x20; START_AES(); AWAIT_AES()"),
    ] {
        let project = steps(device, more, &[&format!("WAIT(key); {leaky}"), reader], "");
        assert_eq!(last_verdict(&project), "constant-time", "{leaky}, then {reader}");
    }
    let source = "volatile char sink, *pointer = &sink; static const char table[] = {3, 1, 4};
        void first(char key) { while (key--) *pointer = 0; }
        void second(char one) { static const char own[] = {2, 7, 1}; for (char n = table[one] + own[one]; n--;) sink = 0; }";
    let keys = "data.key.secret = true\nstep = [{ call = \"first(key)\" }, { call = \"second(1)\" }]";
    assert_eq!(last_verdict(&super::project("s.c", source, keys)), "constant-time");
}

#[test]
fn allowing_a_write_does_not_publish_the_byte() {
    let allow = "allow = [{ function = \"step0\", kind = \"latency\", reason = \"any byte takes as long\" }]";
    for (device, write, read) in [
        (MEGA, "eeprom_write_byte(0, key)", "WAIT(eeprom_read_byte(0))"),
        (XMEGA, "eeprom_write_byte(0, key)", "WAIT(eeprom_read_byte(0))"),
        (MEGA, "PORTB = key", "if (PORTB & 1) WAIT(3)"),
        (MEGA, "TCNT0 = key", "WAIT(TCNT0)"),
        (MEGA, "EIMSK = key", "if (EIMSK & 1) WAIT(3)"),
        (XMEGA, "PORTA.OUT = key", "WAIT(VPORT0.OUT)"),
        (XMEGA, "AES.INTCTRL = key & 1", "WAIT(AES.INTCTRL)"),
    ] {
        let project = steps(device, "", &[write, read], allow);
        assert_eq!(check(&project, &[]).step(0)["verdict"], "constant-time", "{write}");
        assert_eq!(last_verdict(&project), "leak", "{write}");
        assert_ne!(
            last_verdict(&steps(device, "", &[&format!("{write}; {read}")], allow)),
            "constant-time",
            "{write}"
        );
    }
    let twice = "eeprom_write_byte(0, key); eeprom_write_byte((void *)1, key); PORTB = key; PORTB |= 1";
    assert_eq!(last_verdict(&steps(MEGA, "", &[twice, "TCCR0B = 1; WAIT(TCNT0)"], allow)), "constant-time");
}

#[test]
fn allowing_a_store_does_not_publish_which_byte_it_chose() {
    let allow = "allow = [{ function = \"step0\", kind = \"address\", reason = \"there is no cache\" }]";
    let store =
        "volatile uint16_t wide = key * 257u, next = wide + 1; flags[next - wide - 1 + (key & 3)] = 9";
    assert_eq!(last_verdict(&steps(MEGA, "", &[store, "WAIT(flags[2])"], allow)), "leak");
    assert_eq!(last_verdict(&steps(MEGA, "", &[store, "WAIT(rounds)"], allow)), "constant-time");
}

#[test]
fn a_return_reads_its_address_wherever_the_stack_pointer_points() {
    // An ATmega maps r30 and r31 at 0x1e and 0x1f. The push settles the half-written stack pointer.
    let body = ".global f|f: andi r24, 1|ldi r31, pm_lo8(1f)|ldi r30, pm_hi8(1f)|add r31, r24|adc r30, r1
        in r20, 0x3d|in r21, 0x3e|ldi r19, 0x1d|out 0x3d, r19|push r1|pop r0|out 0x3e, r1|ret
        1: nop|out 0x3e, r21|out 0x3d, r20|ret|";
    let keys = "build.toolchain = \"gcc\"\ndata.x.secret = true\nstep = [{ call = \"f(x)\" }]";
    let project = super::project("f.S", &body.replace('|', "\n"), keys);
    assert_eq!(check(&project, &["--device", MEGA]).step(0)["verdict"], "leak");
}
