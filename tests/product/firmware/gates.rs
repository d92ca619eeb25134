//! `exec` as a test gate, clocks, boot loaders, and the names of devices.

use super::{MEGA, compile, convert_to_hex, cycles};
use crate::support::{Project, items};

fn firmware(body: &str) -> Project {
    let source = format!(
        "#include <assert.h>\n#include <avr/interrupt.h>\n#include <avr/sleep.h>\n#include <stdlib.h>\n\
         void say(const char *text) {{ UBRR0 = 103; UCSR0B = 8; for (; *text; text++) {{ while (!(UCSR0A & 0x20)) {{}} UDR0 = *text; }} }}\n\
         int main(void) {{ {body} }}"
    );
    compile(MEGA, "main.c", &source, &[])
}

#[test]
fn exit_code_passes_only_a_firmware_that_ends_with_zero() {
    for (body, status) in [
        ("return 0;", 0),
        ("exit(0);", 0),
        ("return 256;", 1),
        ("assert(PORTB == 1); return 0;", 1),
        ("cli(); asm volatile(\"clr r24\\nclr r25\"); for (;;) {}", 1),
        ("sleep_enable(); sleep_cpu();", 1),
    ] {
        let project = firmware(body);
        convert_to_hex(&project);
        for file in ["fw.elf", "fw.hex"] {
            project.avrct(&["exec", file, "--device", MEGA, "--exit-code", "--json"]).expect(status).json();
            project.avrct(&["exec", file, "--device", MEGA]).expect(0);
        }
    }
    firmware("((void (*)(void))0x3000)();").avrct(&["exec", "fw.elf", "--exit-code"]).expect(3);
}

#[test]
fn until_ends_at_the_last_byte_of_the_text() {
    // The text spans several slices of the run, and what follows it would fault.
    let project = firmware("say(\"test 1 ok\\nALL ALL PASSED\\nmore\"); ((void (*)(void))0x3000)();");
    let run = |text: &str| project.avrct(&["exec", "fw.elf", "--until", text]);
    assert_eq!(run("ALL PASSED").expect(0).stdout, "test 1 ok\nALL ALL PASSED");
    assert!((cycles(&run("more").expect(0)) - cycles(&run("mor"))).abs_diff(10 * 16 * 104) < 9);
    run("").expect(2);

    let project = firmware("say(\"FAILED\"); return 0;");
    let ended = project.avrct(&["exec", "fw.elf", "--until", "PASSED", "--exit-code", "--json"]).expect(1);
    assert_eq!(ended.says(&["ended before"]).json()["exit_code"], 0);
}

#[test]
fn a_clock_sets_times_baud_rates_and_the_watchdog() {
    let project = firmware(
        "if (MCUSR & 8) { MCUSR = 0; WDTCSR = 0x18; WDTCSR = 0; say(\"x\"); return 0; } WDTCSR = 8; for (;;) {}",
    );
    for hz in [1_000_000u64, 16_000_000] {
        let ended = project
            .avrct(&["exec", "fw.elf", "--json", "--clock", &hz.to_string()])
            .expect(0)
            .says(&["16."])
            .json();
        assert!(ended["cycles"].as_u64().unwrap().abs_diff(hz * 16 / 1000) < 300);
        assert_eq!(ended["baud"], (hz + 832) / (16 * 104));
    }
    project.avrct(&["exec", "fw.elf", "--clock", "16"]).expect(2).says(&["Hz"]);

    project.write(
        "s.toml",
        "firmware = \"fw.elf\"\nclock = 7_372_800\ndata.text.len = 1\nstep = [{ call = \"say(&text)\" }]",
    );
    project.avrct(&["run", "s.toml"]).expect(0).says(&["at 7.3728 MHz"]);
    assert_eq!(
        project.avrct(&["run", "s.toml", "--json", "--clock", "32768"]).json()["scenarios"][0]["clock_hz"],
        32_768
    );
    project.edit("s.toml", "7_372_800", "0");
    project.avrct(&["run", "s.toml"]).expect(2).says(&["`clock` is in Hz", "s.toml:2"]);
}

#[test]
fn a_file_that_holds_only_a_boot_section_starts_there() {
    let source = "#include <avr/interrupt.h>\nvolatile char seen;\nISR(EE_READY_vect) { seen = 'B'; EECR = 0; }\n\
        int main(void) { MCUCR = 1; MCUCR = 2; EECR = 8; sei(); while (!seen) {} UCSR0B = 8; UDR0 = seen; asm(\"jmp 0\"); }";
    let project = compile(MEGA, "boot.c", source, &["-Wl,--section-start=.text=0x7e00"]);
    convert_to_hex(&project);
    for file in ["fw.elf", "fw.hex"] {
        let ended =
            project.avrct(&["exec", file, "--device", MEGA]).expect(0).says(&["jumped to the application"]);
        assert_eq!(ended.stdout, "B");
    }
}

#[test]
fn an_unknown_name_gets_parts_of_its_own_family() {
    let project = Project::new(&[("f.c", "void f(void) {}")]);
    let run = |device| project.avrct(&["run", "f.c", "--call", "f()", "--device", device]).expect(2);
    for (name, suggestion) in [
        ("atmega328q", "`atmega328"),
        ("mega4809", "`atmega4809`"),
        ("atmega128a1", "`atmega128"),
        ("atxmega328", "`atxmega32"),
        ("attiny86", "`attiny8"),
        ("avr128db", "`avr128db"),
        ("xmega128a4", "`atxmega128a"),
    ] {
        run(name).says(&[&format!("did you mean {suggestion}"), "list --devices"]);
    }
    run("ATtiny10").says(&["reduced core"]);
    assert!(!run("esp32").stderr.contains("did you mean `at"));
    compile("attiny10", "main.c", "int main(void) {}", &[])
        .avrct(&["exec", "fw.elf"])
        .expect(2)
        .says(&["reduced core"]);
}

#[test]
fn the_list_has_families_or_the_devices_of_a_pattern() {
    let project = Project::new(&[]);
    let plain = project.avrct(&["list"]).expect(0).says(&["AVR Dx and Ex", "--devices"]);
    assert!(!plain.stdout.contains("attiny85"));
    assert!(items(&project.avrct(&["list", "--json"]).json()["devices"]).len() > 300);
    project.avrct(&["list", "--devices"]).expect(0).says(&["attiny85", "atmega32u4"]);
    let names = |pattern| {
        let listed = project.avrct(&["list", "--json", "--devices", pattern]).expect(0).json();
        items(&listed["devices"])
            .iter()
            .map(|device| device["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("AVR*db48"), ["avr128db48", "avr32db48", "avr64db48"]);
    assert_eq!(names("mega328"), ["atmega328", "atmega328p", "atmega328pb"]);
    assert!(names("avrxt").contains(&"atmega4809".to_owned()));
    project.avrct(&["list", "--devices", "z80"]).expect(2).says(&["no device matches"]);
}
