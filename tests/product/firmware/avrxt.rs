//! The AVRxt parts, through `[build]`. Expected values are worked out from their data sheets.

use serde_json::Value;

use super::peripherals::returned;
use super::{cycles, program};
use crate::support::{Ended, Project, check_and_replay, findings, succeed};

const MEGA0: &str = "atmega4809";
const DX: &str = "avr128db48";

pub fn project(device: &str, source: &str, keys: &str) -> Project {
    let scenario = format!("device = \"{device}\"\nbuild.sources = [\"main.c\"]\n{keys}");
    Project::new(&[("main.c", &(program("avrxt.h") + source)), ("s.toml", &scenario)])
}

/// A project with `fw.elf`.
pub fn build(device: &str, source: &str) -> Project {
    let project = project(device, source, "step = [{ call = \"main()\" }]");
    project.shell("avrct build s.toml -o . && mv s.elf fw.elf").expect(0);
    project
}

fn exec(device: &str, globals: &str, body: &str) -> Ended {
    let project = build(device, &format!("{globals}\nint main(void) {{ {body} }}"));
    project.avrct(&["exec", "fw.elf", "--cycle-limit", "9000000"]).expect(0)
}

#[track_caller]
fn value(device: &str, body: &str) -> u16 {
    returned(&exec(device, "", body))
}

#[test]
fn flmap_moves_the_window_until_it_is_locked() {
    // Flash starts with a JMP, whose low byte is 0x0c, and is erased further up.
    let read = "return BYTE(0x8000) << 8 | NVMCTRL(1);";
    assert_eq!(value(DX, read), 0xff30);
    assert_eq!(value(DX, &format!("NVMCTRL(1) = 0x80; NVMCTRL(1) = 0x10; {read}")), 0x0c80);
    assert_eq!(value("avr64dd32", &format!("NVMCTRL(1) = 0x20; {read}")), 0x0c20);
    assert_eq!(value(MEGA0, "return BYTE(0x4000) << 8 | BYTE(0x1102);"), 0x0c51);
    build(MEGA0, "int main(void) { BYTE(0x4000) = 1; }")
        .avrct(&["exec", "fw.elf"])
        .expect(3)
        .says(&["in flash"]);
}

#[test]
fn ccp_opens_for_four_instructions_and_its_own_registers() {
    for (write, expected) in [
        ("UNLOCKED(0xd8, 3, 0x61, 0)", 0),
        ("UNLOCKED(0xd8, 4, 0x61, 0)", 0x11),
        ("UNLOCKED(0x9d, 0, 0x61, 0)", 0x11),
    ] {
        assert_eq!(
            value(MEGA0, &format!("{write}; while (BYTE(0x63) & 1) {{}} return BYTE(0x61);")),
            expected,
            "{write}"
        );
    }
    assert_eq!(value(DX, "if (RSTFR == 1) PROTECTED(0x41, 1); return RSTFR;"), 0x11);
    // Eight ticks of 1.024 kHz, at the 4 MHz of reset and at 24 MHz.
    for (clock, expected) in [("", 31_250), ("PROTECTED(0x68, 9 << 2);", 187_500)] {
        let starved = exec(
            DX,
            "",
            &format!("if (RSTFR != 1) return RSTFR; {clock} PROTECTED(0x100, 1); for (;;) {{}}"),
        );
        assert_eq!((returned(&starved), cycles(&starved).abs_diff(expected) < 99), (9, true));
    }
}

#[test]
fn timers_keep_their_periods_and_their_flags() {
    let tcb = "WORD(0xb0c) = 999; BYTE(0xb05) = 1;";
    for (setup, handler, period) in [
        (
            "TCA0_PER = 99; TCA0(0xa) = 1; TCA0(0) = 3 << 1 | 1;".to_owned(),
            "HANDLER(9) { TCA0(0xb) = 1; }",
            800,
        ),
        (
            "TCA0_PER = 300; TCA0(1) = 7; TCA0(0xa) = 1; TCA0(0) = 1;".to_owned(),
            "HANDLER(9) { TCA0(0xb) = 1; }",
            600,
        ),
        (
            "TCA0_PER = 300; TCA0(1) = 6; TCA0(0xa) = 1; TCA0(0) = 1;".to_owned(),
            "HANDLER(9) { TCA0(0xb) = 1; }",
            300,
        ),
        (
            "WORD(0xa28) = 199; TCA0(1) = 1; TCA0(0xa) = 0x10; TCA0(0) = 1;".to_owned(),
            "HANDLER(11) { TCA0(0xb) = 0x10; }",
            200,
        ),
        (format!("{tcb} BYTE(0xb00) = 1 << 1 | 1;"), "HANDLER(14) { BYTE(0xb06) = 1; }", 2000),
        (
            format!("{tcb} TCA0(0) = 4 << 1 | 1; BYTE(0xb00) = 2 << 1 | 1;"),
            "HANDLER(14) { BYTE(0xb06) = 1; }",
            16_000,
        ),
    ] {
        let run = |periods: usize| {
            cycles(&exec(
                DX,
                handler,
                &format!("{setup} SLPCTRL = 1; SEI(); {} return 0;", "SLEEP();".repeat(periods)),
            ))
        };
        assert_eq!(run(6) - run(2), 4 * period, "{setup}");
    }
    let buffered = "TCA0_PER = 999; WORD(0xa36) = 9; TCA0(0) = 1; uint16_t before = TCA0_PER; WAIT(200) return before + TCA0_PER;";
    assert_eq!(value(MEGA0, buffered), 999 + 9);
}

#[test]
fn cpuint_orders_interrupts_and_leaves_the_i_flag_alone() {
    // TCA0's overflow and two of its compare channels, all pending. Each handler runs once.
    let handler = |(vector, mask)| {
        format!("HANDLER({vector}) {{ order = order * 10 + {vector} % 10; TCA0(0xa) &= ~{mask}; }}\n")
    };
    let handlers = format!("volatile int order;\n{}", [(7, 1), (9, 0x10), (11, 0x40)].map(handler).concat());
    let pending = "TCA0_PER = 9; TCA0(0) = 1; TCA0(0xa) = 0x51; WAIT(9) SEI(); WAIT(99) return order;";
    for (setting, expected) in [("", 791), ("CPUINT(3) = 11;", 179), ("CPUINT(2) = 7;", 917)] {
        assert_eq!(returned(&exec(MEGA0, &handlers, &format!("{setting} {pending}"))), expected, "{setting}");
    }
    // Nothing but the handler clears the flag, so it comes again.
    let again = "volatile int seen; HANDLER(7) { seen += (BYTE(0x3f) & 0x80) + CPUINT(1); if (seen > 300) TCA0(0xa) = 0; }";
    let once = "TCA0_PER = 9; TCA0(0) = 1; WAIT(9) TCA0(0) = 0; TCA0(0xa) = 1; SEI(); WAIT(99) return seen;";
    assert_eq!(returned(&exec(MEGA0, again, once)), 3 * 0x81);
    let compact = "volatile int seen; HANDLER(3) { seen = 3; TCA0(0xa) = 0; }";
    assert_eq!(returned(&exec(MEGA0, compact, &format!("PROTECTED(0x110, 0x20); {once}"))), 3);
}

#[test]
fn the_usart_echoes_at_its_baud_rate() {
    let echo = "int main(void) { WORD(0x808) = 833; USART0(6) = 0xc0; for (;;) { while (!(USART0(4) & 0x80)) {} \
        uint8_t byte = USART0(0); while (!(USART0(4) & 0x20)) {} USART0(2) = byte + 1; } }";
    let project = build("attiny3226", echo);
    let run = |input: &str| {
        project.write("input", input);
        project.shell("avrct exec fw.elf --clock 24000000 < input").expect(0).says(&["115,246 baud"])
    };
    assert_eq!(run("HAL").stdout, "IBM");
    // A bit lasts BAUD / 4 cycles.
    assert!((cycles(&run(&"x".repeat(101))) - cycles(&run("x"))).abs_diff(100 * 10 * 833 / 4) < 99);
}

#[test]
fn ports_drive_pull_and_interrupt() {
    assert_eq!(
        value(
            DX,
            "PORTA(1) = 0x0f; BYTE(1) = 0x35; PORTA(7) = 3; BYTE(2) = 8; PORTA(0x17) = 8; return BYTE(2);"
        ),
        0x8e
    );
    let count = "volatile char count; HANDLER(8) { count++; BYTE(3) = 2; }";
    let edges = "PORTA(0) = 2; PORTA(0x11) = 2; SEI(); for (char n = 5; n--;) { PORTA(7) = 2; WAIT(9) } return count;";
    assert_eq!(returned(&exec(DX, count, edges)), 3);
}

#[test]
fn each_kind_of_nvm_controller_writes_its_eeprom_in_its_time() {
    for (device, write, busy, microseconds) in [
        (MEGA0, "EEPROM(70) = 0x5a; NVM_COMMAND(3);", "NVMCTRL(2) & 2", 4000),
        (DX, "NVM_COMMAND(0x13); EEPROM(70) = 0x5a;", "NVMCTRL(2) & 2", 10_070),
        ("avr64du32", "NVM_COMMAND(0x13); EEPROM(70) = 0x5a;", "NVMCTRL(6) & 1", 10_070),
        ("avr64ea48", "EEPROM(70) = 0x5a; NVM_COMMAND(0x15);", "NVMCTRL(6) & 1", 4000),
    ] {
        let project = build(
            device,
            &format!("int main(void) {{ {write} return ({busy}) ? EEPROM(70) << 8 | EEPROM(71) : 0; }}"),
        );
        let ended = project.avrct(&["exec", "fw.elf", "--clock", "10_000_000"]).expect(0);
        assert_eq!((returned(&ended), cycles(&ended) / 100), (0x5aff, microseconds / 10), "{device}");
    }
    assert_eq!(value(MEGA0, "EEPROM(0) = 1; PROTECTED(0x1000, 3); return EEPROM(0);"), 0xff);
}

fn check(device: &str, bodies: &[&str], keys: &str) -> Value {
    let functions = bodies
        .iter()
        .enumerate()
        .map(|(index, body)| format!("void step{index}(uint8_t key) {{ {body} }}\n"));
    let steps: String =
        (0..bodies.len()).map(|index| format!("[[step]]\ncall = \"step{index}(key)\"\n")).collect();
    let source = format!(
        "const uint8_t table[256] = {{1, 2, 3, 4}};\nvolatile uint8_t out;\n{}",
        functions.collect::<String>()
    );
    check_and_replay(&project(device, &source, &format!("data.key.secret = true\n{keys}\n{steps}")), &[])
        .step(bodies.len() - 1)
}

#[test]
fn a_secret_index_is_uniform_within_flash_and_leaks_across_its_edge() {
    let look_up = check(MEGA0, &["out = table[key];"], "");
    assert_eq!(
        (&look_up["verdict"], findings(&look_up)),
        (&"constant-time".into(), vec!["address uniform".to_owned()])
    );
    assert!(look_up["caveats"].to_string().contains("one cycle more"));
    assert_eq!(check(MEGA0, &["WAIT(table[key & 3])"], "")["verdict"], "leak");
    for (device, edge) in [(MEGA0, 0x4000), (DX, 0x8000)] {
        assert_eq!(check(device, &[&format!("out = BYTE({edge} - 8 + (key & 15));")], "")["verdict"], "leak");
    }
}

#[test]
fn a_constant_in_mapped_flash_can_be_the_secret() {
    let source = "const volatile uint8_t key[2] __attribute__((section(\".rodata.key\"))) = {1, 2};\n\
        void by_name(void) { WAIT(key[1]) }\nuint8_t by_pointer(const uint8_t *bytes) { return bytes[1]; }";
    let keys = "data.key = { symbol = \"key\", secret = true, hex = \"0709\" }\n\
        step = [{ call = \"by_pointer(&key)\", expect = { return = 9 } }, { call = \"by_name()\", verdict = \"leak\" }]";
    check_and_replay(&project(MEGA0, source, keys), &[]).expect(0);

    // As avr-gcc lays it out, for a part that maps flash at 0x8000.
    let project = project("attiny3217", &format!("{source}\nint main(void) {{}}"), "");
    let options = "-mmcu=avrxmega3 -Os -std=gnu11 -gdwarf-4 -nostartfiles -Wl,-e,main -Wl,-Tdata=0x803800 -fno-toplevel-reorder";
    project.write("start.S", ".section .init0, \"ax\"\nclr r1\njmp main\n");
    succeed(project.command("avr-gcc").args(options.split(' ')).args(["start.S", "main.c", "-o", "fw.elf"]));
    project.write("s.toml", format!("firmware = \"fw.elf\"\ndevice = \"attiny3217\"\n{keys}"));
    check_and_replay(&project, &[]).expect(0);
    project.avrct(&["check", "s.toml", "--device", MEGA0]).expect(2).says(&["`key`", "does not map it"]);
    project.avrct(&["check", "s.toml", "--device", "atxmega32a4u"]).expect(2).says(&["core"]);
}

#[test]
fn no_peripheral_turns_a_secret_into_a_public_value() {
    let allow = "allow = [{ function = \"step0\", kind = \"latency\", reason = \"a write takes one time\" }]";
    for (first, second, keys) in [
        ("NVMCTRL(1) = key & 0x10;", "WAIT(BYTE(0x8000))", allow),
        ("if (key == 7) NVMCTRL(1) = 0;", "WAIT(BYTE(0x8000))", ""),
        ("USART0(6) = 0x40; USART0(2) = key;", "WAIT(USART0(2))", ""),
        ("NVM_COMMAND(0x13); EEPROM(0) = key;", "WAIT(EEPROM(0))", allow),
        // The read waits for the rest of the write.
        ("NVM_COMMAND(0x13); EEPROM(0) = 0; WAIT(key)", "out = EEPROM(0);", ""),
        ("PORTA(0) = 1; PORTA(0x10) = 2; PORTA(4) = key;", "WAIT(PORTA(9))", allow),
        ("TCA0(0) = 1; WAIT(key)", "WAIT(TCA0_CNT)", ""),
        ("CPUINT(2) = key;", "WAIT(CPUINT(2))", allow),
    ] {
        assert_ne!(check(DX, &[first, second], keys)["verdict"], "constant-time", "{first}");
    }
    let sends = "USART0(6) = 0x40; USART0(2) = key; while (!(USART0(4) & 0x40)) {} WAIT(BYTE(0x8000))";
    assert_eq!(check(DX, &[sends], "")["verdict"], "constant-time");
}

#[test]
fn a_trace_has_the_load_from_flash_and_its_cycle() {
    let source = "const uint8_t table[4] = {9, 8, 7, 6};\nuint8_t f(uint8_t key) { return table[key & 3]; }";
    let project =
        project(MEGA0, source, "data.key = { secret = true, value = 2 }\nstep = [{ call = \"f(key)\" }]");
    let shown = project.shell("avrct trace record s.toml -o t && avrct trace show t").expect(0).stdout;
    let load = shown.lines().find(|line| line.contains("load[0x40")).unwrap_or_else(|| panic!("{shown}"));
    assert!(load.split_whitespace().nth(1) == Some("3") && load.contains("!]=07/0f"), "{load}");
}
