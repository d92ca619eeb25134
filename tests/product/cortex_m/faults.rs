//! Firmware that goes wrong is stopped at the instruction that did it.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rayon::prelude::*;

use super::{assembly, project};

#[test]
fn each_fault_names_its_cause_and_its_instruction() {
    let cases = [
        ("movs r0, #0|ldr r1, [r0]", "load from 0x0000, outside memory", "ldr r1, [r0]"),
        ("ldr r0, =0x20020000|strb r1, [r0]", "store to 0x20020000, outside memory", "strb r1, [r0]"),
        ("ldr r0, =0x2001fffe|ldr r1, [r0]", "load from 0x2001fffe, outside memory", "ldr r1, [r0]"),
        ("ldr r0, =0x1000fffc|stm r0!, {r1, r2}", "store to 0x10010000, outside memory", "stm r0!"),
        (
            "mov r0, #0x8000000|cmp r0, r0|it eq|streq r1, [r0]",
            "store to 0x8000000, in flash",
            "streq r1, [r0]",
        ),
        ("ldr r0, =0x20000002|ldrd r1, r2, [r0]", "0x20000002 is not aligned", "ldrd"),
        ("mov r0, #0x8000000|bx r0", "whose low bit is clear", "bx r0"),
        ("ldr r0, =0x20000001|blx r0", "execution left the program", "f.S:"),
        ("svc #1", "`svc` raises an exception", "svc #1"),
        ("udf #7", "`udf` raises an exception", "udf #7"),
        (".inst.w 0xffffffff", "illegal opcode", "in `f0`"),
        ("wfi", "no interrupt can wake it", "wfi"),
        ("movs r0, #2|msr control, r0", "process stack", "msr control"),
        ("1: it eq|moveq r0, r0|b 1b", "cycle limit reached", "raise `cycle_limit`"),
        ("push {lr}|bl f0", "stack overflow", "endless recursion"),
        ("nop|movs r7, #9|nop", "0x09 in r7", "movs r7, #9"),
        ("sub sp, #8", "in r13", "sub sp, #8"),
    ];
    for (code, cause, place) in cases {
        let project = assembly([code], "cycle_limit = 2_000_000\n[[step]]\ncall = \"f0()\"");
        project.avrct(&["check", "s.toml"]).expect(3).says(&[cause, place]);
    }
}

#[test]
fn an_overflow_says_how_much_ram_would_do() {
    let project = assembly(
        ["sub sp, #3000|add sp, #3000"],
        "ram = 2048\ndata.a = { len = 96 }\n[[step]]\ncall = \"f0(&a)\"",
    );
    project.avrct(&["run", "s.toml"]).expect(3).says(&["stack overflow", "try `ram = 3096`"]);
    project.edit("s.toml", "2048", "3096");
    project.avrct(&["run", "s.toml"]).expect(0);
}

#[test]
fn firmware_and_device_must_suit_each_other() {
    let project = project("f.c", "int f(void) { return 3; }", "[[step]]\ncall = \"f()\"");
    project.shell("avrct build s.toml -o arm && avrct build s.toml --device atmega328p -o avr").expect(0);
    project
        .shell("avrct run arm/s.elf --call 'f()' --device atmega328p")
        .expect(2)
        .says(&["it is ARM firmware"]);
    project
        .shell("avrct run avr/s.elf --call 'f()' --device stm32f407")
        .expect(2)
        .says(&["it is AVR firmware"]);
    project
        .shell("avrct exec arm/s.elf")
        .expect(2)
        .says(&["whole firmware cannot run on the stm32f407", "--call"]);
    project.shell("avrct disasm arm/s.hex").expect(2).says(&["only read from an ELF file"]);
    project.edit("s.toml", "[[step]]", "build.toolchain = \"gcc\"\n[[step]]");
    project.avrct(&["run", "s.toml"]).expect(2).says(&["avr-gcc, which cannot build for the stm32f407"]);
}

#[test]
fn firmware_needs_a_vector_table() {
    let project = assembly(["nop"], "[[step]]\ncall = \"f0()\"");
    project.write("f.S", project.read("f.S") + ".section .vectors, \"a\"\n.word 0, 0\n");
    project.avrct(&["run", "s.toml"]).expect(3).says(&["does not start with a vector table"]);
}

#[test]
fn start_up_code_that_gives_up_is_stopped_there() {
    let project =
        assembly([".global __start|.thumb_func|__start: b __start|bl main"], "[[step]]\ncall = \"f0()\"");
    project.avrct(&["run", "s.toml"]).expect(3).says(&["before `main`", "cycle limit"]);
}

/// `AVRCT_RANDOM_OPCODES` makes it a longer search.
#[test]
fn any_opcode_ends_in_a_verdict_or_a_fault() {
    let count: usize = std::env::var("AVRCT_RANDOM_OPCODES").map_or(120, |count| count.parse().unwrap());
    let mut random = ChaCha8Rng::seed_from_u64(1);
    // The registers hold secrets, public pointers and secret pointers. Every other opcode is a wide one.
    let bodies = (0..count).map(|number| {
        let [first, second] = [[0, 0xe800][number % 2], 0].map(|wide| random.next_u32() as u16 | wide);
        format!(
            "push {{r4-r11, lr}}|ldm r0, {{r1, r2, r4, r8, r9}}|and r5, r1, #12|add r5, r0|mov r6, r0|mov r10, r0|mov r11, r5
            cmp r1, r2|.hword {first}, {second}|nop|nop|nop|nop|pop {{r4-r11, lr}}"
        )
    });
    let steps: String = (0..count).map(|number| format!("[[step]]\ncall = \"f{number}(0)\"\n")).collect();
    let project = assembly(bodies, &steps);
    project.shell("avrct build s.toml -o .").expect(0);
    let statuses = (0..count).into_par_iter().map(|number| {
        let keys = "firmware = \"s.elf\"\ncycle_limit = 1000\ndata.x = { len = 160, secret = true }";
        project.write(&format!("{number}.toml"), format!("{keys}\nstep = [{{ call = \"f{number}(&x)\" }}]"));
        let ended = project.avrct(&["check", &format!("{number}.toml")]);
        assert!(matches!(ended.status, 0 | 1 | 3), "f{number}: {ended:?}");
        ended.status
    });
    let statuses: Vec<_> = statuses.collect();
    assert!([0, 1, 3].iter().all(|status| statuses.contains(status)));
}

#[cfg(target_os = "linux")]
#[test]
fn too_little_address_space_for_the_emulator_is_refused_with_the_jobs_that_fit() {
    let project = assembly(["movs r0, #1"], "runs = 50\n[[step]]\ncall = \"f0()\"");
    let limited = |kb, jobs| project.shell(&format!("ulimit -v {kb}; avrct run s.toml --jobs {jobs}"));
    limited(900_000, 1).expect(2).says(&["no room for 1 thread", "raise `ulimit -v`"]);
    limited(2_000_000, 2).expect(2).says(&["no room for 2 threads", "`--jobs 1`"]);
    limited(2_000_000, 1).expect(0);
}
