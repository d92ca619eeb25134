//! The guides for Arduino, PlatformIO and Rust, and the markers for Rust.

use std::path::Path;
use std::process::Command;

use crate::support::manual::{assert_transcript, blocks};
use crate::support::{Project, check_and_replay, items, repository, succeed};

const ARDUINO: &str = "/usr/share/arduino/hardware/arduino/avr";

/// A value of the core's `platform.txt`, without the parts that the IDE fills in.
fn platform(key: &str) -> String {
    let text = std::fs::read_to_string(format!("{ARDUINO}/platform.txt")).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).unwrap();
    value.split(' ').filter(|word| !word.starts_with('{')).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_arduino_guide_finds_a_librarys_leak_from_its_sources_and_in_a_sketch() {
    let page = "docs/guide/arduino.md";
    let [library, steps] = &blocks(page, "cpp")[..] else { panic!() };
    let [from_sources, from_sketch] = &blocks(page, "console")[..] else { panic!() };
    let project = Project::new(&[
        ("lib/Lock/src/Lock.h", library),
        ("src/steps.cpp", steps),
        ("avrct.toml", &blocks(page, "toml")[0]),
        (
            "src/sketch.cpp",
            "#include <Arduino.h>\nextern \"C\" bool try_code(const byte *, const byte *);\nbyte key[8], code[8];
            extern \"C\" __attribute__((used, noinline)) void widen(long *x) { *x = (long)(int)*x * (int)*x; }
            void setup() { long x = PINB; widen(&x); PORTB = x >> 16; }\nvoid loop() { PORTB = try_code(key, code); }",
        ),
    ]);
    assert_transcript(&project, from_sources);

    let flag = blocks(page, "ini")[0]
        .lines()
        .find_map(|line| line.strip_prefix("build_flags = "))
        .unwrap()
        .to_owned();
    assert!(blocks(page, "python")[0].contains(&flag));
    let (core, [c, cpp, link]) = (
        format!("{ARDUINO}/cores/arduino"),
        ["c", "cpp", "c.elf"]
            .map(|kind| format!("-mmcu=atmega328p {} {flag}", platform(&format!("compiler.{kind}.flags")))),
    );
    let paths = format!("-DF_CPU=16000000L -I{core} -I{ARDUINO}/variants/standard -Ilib/Lock/src");
    let build = format!(
        "avrct init --helpers -o src
        avr-gcc {c} {paths} {core}/wiring.c {core}/hooks.c
        avr-g++ {cpp} {paths} {core}/main.cpp {core}/abi.cpp {core}/new.cpp src/*.cpp
        avr-gcc -mmcu=atmega328p {} src/*.S
        mkdir -p .pio/build/uno && avr-gcc {link} *.o -o .pio/build/uno/firmware.elf",
        platform("compiler.S.flags")
    );
    project.shell(&build).expect(0);
    assert_transcript(&project, from_sketch);
    project
        .shell("avrct check .pio/build/uno/firmware.elf --call 'widen(secret[4])'")
        .expect(0)
        .says(&["__mulhisi3"]);
}

/// Each function branches on what it released, but the last, which releases something else.
const MARKED: &str = r#"
#[inline(always)]
fn act(on: u8) {
    if on & 1 != 0 {
        (0..3).for_each(|_| unsafe { core::ptr::write_volatile(0x3e as *mut u8, 0) });
    }
}
#[inline(always)]
fn twice(x: u8) {
    act(declassify!(x & 1, "one bit; 100% of it, <as> 'is'!"));
}
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn copies(x: &[u8; 2]) {
    twice(x[0]);
    twice(x[1]);
}
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn wide(x: &u32) {
    act((declassify!(*x, "four bytes", nop) >> 24) as u8);
}
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn bytes(x: &[u8; 4]) {
    declassify_bytes!(&x[..3], "three bytes");
    act(unsafe { core::ptr::read_volatile(&x[2]) });
    core::hint::black_box(x[3]);
}
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C" fn beyond(x: &[u8; 4]) {
    declassify_bytes!(&x[..3], "three bytes");
    act(unsafe { core::ptr::read_volatile(&x[3]) });
}
"#;

#[test]
#[ignore = "slow: scripts/test --slow"]
fn the_rust_guide_leads_from_a_leak_to_a_proof_and_markers_release_only_what_they_name() {
    let page = "docs/guide/rust.md";
    let [manifest, config, scenario] = &blocks(page, "toml")[..] else { panic!() };
    let [source, fix] = &blocks(page, "rust")[..] else { panic!() };
    let [leak, proof] = &blocks(page, "console")[..] else { panic!() };
    succeed(Command::new(repository("scripts/install-packages")).arg("rust"));
    let project = Project::new(&[
        ("Cargo.toml", manifest),
        (".cargo/config.toml", config),
        ("avrct.toml", scenario),
        ("src/main.rs", source),
    ]);
    // Debian's compiler comes with the sources of `core`, and the variable lets it act as a nightly one.
    // `core` is built once, into a folder that outlives the project.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust-for-avr");
    let cargo = format!("RUSTC=/usr/bin/rustc RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=target {:?}", env!("CARGO"));
    project
        .shell(&format!("avrct init --rust -o src; mkdir -p {target:?}; ln -s {target:?} target"))
        .expect(0);
    assert_transcript(&project, &leak.replace("cargo", &cargo));
    project.edit("src/main.rs", "    if expected != received {\n", fix);
    assert_transcript(&project, &proof.replace("cargo", &cargo));

    let kept = "[copies as *const (), wide as _, bytes as _, beyond as _]";
    project.write("src/main.rs", source.replace("open as *const ()", kept) + MARKED);
    project.shell(&format!("{cargo} rustc --release -- -Dwarnings")).expect(0);
    for (function, verdict, bits) in [
        ("copies", "constant-time", 2),
        ("wide", "constant-time", 32),
        ("bytes", "constant-time", 24),
        ("beyond", "leak", 24),
    ] {
        let head = scenario.lines().next().unwrap();
        project.write(
            "s.toml",
            format!("{head}\ndata.x = {{ len = 4, secret = true }}\nstep = [{{ call = '{function}(&x)' }}]"),
        );
        let step = check_and_replay(&project, &[]).step(0);
        let released: u64 =
            items(&step["released"]).iter().map(|release| release["bits"].as_u64().unwrap()).sum();
        assert_eq!((&step["verdict"], released), (&verdict.into(), bits), "{function}");
        assert!(MARKED.contains(&step["released"][0]["reason"].to_string()), "{}", step["released"]);
    }
}

#[test]
fn on_a_host_the_markers_for_rust_change_nothing() {
    let source = "#[macro_use] mod avrct;
        fn main() { declassify_bytes!(b\"ab\", \"r\", nop); print!(\"{} {}\", declassify!(-300i16, \"r\"), declassify!(1 < 2, \"r\")); }";
    let project = Project::new(&[("main.rs", source)]);
    let ended =
        project.shell("avrct init --rust >&2; rustc --edition 2021 -Dwarnings main.rs; ./main").expect(0);
    assert_eq!(ended.stdout, "-300 true");
}
