//! `exec` on firmware as people write it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::{MEGA, XMEGA, compile, convert_to_hex, cycles, program};
use crate::support::manual::blocks;

/// Where Debian's arduino-core-avr puts the core.
const ARDUINO: &str = "/usr/share/arduino/hardware/arduino/avr";

#[test]
fn an_arduino_sketch_reads_prints_and_keeps_time() {
    for (device, variant) in [(MEGA, "standard"), ("atmega2560", "mega")] {
        let core = "main.cpp wiring.c wiring_digital.c hooks.c HardwareSerial.cpp HardwareSerial0.cpp Print.cpp \
            Stream.cpp WString.cpp abi.cpp";
        let mut flags: Vec<_> =
            core.split_whitespace().map(|file| format!("{ARDUINO}/cores/arduino/{file}")).collect();
        flags.extend([format!("-I{ARDUINO}/cores/arduino"), format!("-I{ARDUINO}/variants/{variant}")]);
        // Debian's WString.cpp needs a macro that its compiler's <float.h> gives only to C.
        let options = "-std=gnu++11 -DF_CPU=16000000L -DDECIMAL_DIG=9 -ffunction-sections -Wl,--gc-sections";
        let flags: Vec<_> = flags.iter().map(String::as_str).chain(options.split(' ')).collect();
        let project = compile(device, "sketch.cpp", &program("sketch.cpp"), &flags);
        convert_to_hex(&project);
        project.write("input", "world\n");

        let elf = project.shell("avrct exec fw.elf < input").expect(0).says(&["main returned 1"]);
        assert!(!elf.stderr.contains("not modelled"), "{}", elf.stderr);
        let lines: Vec<_> = elf.stdout.lines().collect();
        assert_eq!((lines[0], lines.len()), ("hello, world", 4));
        // `millis` moves in steps of 1.024 ms.
        assert!(lines[1..].iter().all(|line| ["249", "250", "251"].contains(line)), "{lines:?}");
        assert_eq!(cycles(&elf) / 160_000, 75, "three delays of 250 ms at 16 MHz");
        let hex = project.shell(&format!("avrct exec fw.hex --device {device} < input")).expect(0);
        assert_eq!((&hex.stdout, cycles(&hex)), (&elf.stdout, cycles(&elf)));
    }
}

#[test]
fn chained_timers_agree_with_the_cycle_count() {
    let project = compile(XMEGA, "benchmark.c", &program("benchmark.c"), &[]);
    let count = |call| {
        project.avrct(&["run", "fw.elf", "--json", "--call", call]).step(0)["cycles"]["max"].as_u64().unwrap()
    };
    let expected = count("work()") - count("nothing()");
    assert!(expected > 3 << 16);
    let ended = project.avrct(&["exec", "fw.elf"]).expect(0);
    assert_eq!(ended.stdout, format!("{expected}\n{expected}\n"));
    assert!(!ended.stderr.contains("not modelled"), "{ended:?}");
}

#[test]
fn a_serial_target_answers_each_request_before_the_next() {
    let project = compile("atxmega128d3", "target.c", &program("target.c"), &[]);
    let mut command = project.command("avrct");
    command.args(["exec", "fw.elf", "--device", "ATxmega128D4"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut target = command.stderr(Stdio::piped()).spawn().unwrap();
    let (mut requests, mut answers) =
        (target.stdin.take().unwrap(), BufReader::new(target.stdout.take().unwrap()).lines());
    for (request, answer) in [("kF0\np12\n", "rE2"), ("pAB\n", "r5B")] {
        requests.write_all(request.as_bytes()).unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), answer);
    }
    drop(requests);
    let ended = target.wait_with_output().unwrap();
    assert!(ended.status.success() && String::from_utf8_lossy(&ended.stderr).contains("there is no more"));

    project.write("input", "p5A\n".repeat(3000));
    let ended = project.shell("avrct exec fw.elf < input").expect(0);
    assert_eq!(ended.stdout, "r5A\n".repeat(3000));
    assert!(cycles(&ended) > 3000 * 4 * 1920, "no byte comes faster than the baud rate");
}

#[test]
fn input_wakes_a_sleeping_cpu() {
    let source = "#include <avr/interrupt.h>\n#include <avr/sleep.h>\nISR(USART_RX_vect) { UDR0 = UDR0 + 1; }\n\
        int main(void) { UCSR0B = 0x98; sei(); for (;;) sleep_mode(); }";
    let ended = compile(MEGA, "echo.c", source, &[]).shell("printf HAL | avrct exec fw.elf").expect(0);
    assert_eq!(ended.says(&["waits for input"]).stdout, "IBM");
}

#[test]
fn a_run_ends_on_the_cycle_from_which_nothing_can_happen() {
    let run = |lines: &str, options: &[&str]| {
        let project = compile(MEGA, "bare.S", &lines.replace('|', "\n"), &["-nostdlib"]);
        project.avrct(&[&["exec", "fw.elf", "--device", MEGA], options].concat())
    };
    // Two loads, and 50,000 rounds of 4 cycles whose last branch falls through.
    let delay = "ldi r24, lo8(50000) | ldi r25, hi8(50000) | 1: sbiw r24, 1 | brne 1b";
    assert_eq!(
        cycles(&run(&format!("{delay} | 2: rjmp 2b"), &[]).expect(0).says(&["nothing can end"])),
        200_001
    );
    let sleep = "ldi r16, 1 | out 0x33, r16 | sleep | nop";
    assert_eq!(
        cycles(&run(&format!("{delay} | {sleep}"), &[]).expect(0).says(&["sleeps with interrupts off"])),
        200_004
    );
    run(&format!("sei | {sleep}"), &[]).expect(3).says(&["no interrupt can wake it"]);
    run("1: sbi 3, 0 | rjmp 1b", &["--cycle-limit", "100000"])
        .expect(3)
        .says(&["still running after 100,000 cycles"]);
    // This loop looks the same on each round, until the timer's flag is set.
    let polled =
        run("ldi r16, 5 | out 0x25, r16 | 1: sbis 0x15, 0 | rjmp 1b | 2: rjmp 2b", &["--json"]).expect(0);
    assert_eq!(polled.json()["cycles"].as_u64().unwrap() / 1024, 256);
}

#[test]
fn the_manuals_commands_run() {
    let source = "#include <avr/io.h>\n#include <string.h>\nvoid *volatile kept = memcmp;
        int main(void) { UCSR0B = _BV(RXEN0) | _BV(TXEN0); while (!(UCSR0A & _BV(RXC0))); UDR0 = UDR0 - 32; }";
    let project = compile(MEGA, "echo.c", source, &[]);
    convert_to_hex(&project);
    project.shell("mv fw.hex sketch.hex").expect(0);
    let commands = blocks("docs/reference/firmware.md", "text").remove(0);
    let [check, exec, disasm] = commands.lines().collect::<Vec<_>>()[..] else { panic!("{commands}") };
    project.shell(check).expect(1).says(&["memcmp has a leak"]);
    assert_eq!(project.shell(exec).expect(0).stdout, "H");
    project.shell(disasm).expect(0).says(&["memcmp", "ret"]);
}

#[test]
fn the_value_of_main_survives_the_maths_library_and_destructors() {
    let sources = [
        "#include <math.h>\nvolatile float x = 1, y; int main(void) { y = atan2(x, x); return 5; }",
        "volatile int x = 77; __attribute__((destructor)) void last(void) { x++; } int main(void) { return 5; }",
        "#include <stdlib.h>\nvolatile int x = 77; void last(void) { x++; } int main(void) { atexit(last); exit(5); }",
    ];
    for source in sources {
        compile(MEGA, "main.c", source, &["-lm"])
            .avrct(&["exec", "fw.elf"])
            .expect(0)
            .says(&["main returned 5"]);
    }
    let stuck = "__attribute__((destructor)) void last(void) { for (;;); } int main(void) { return 5; }";
    compile(MEGA, "main.c", stuck, &[]).avrct(&["exec", "fw.elf"]).expect(0).says(&["nothing can end"]);
}
