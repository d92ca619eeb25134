//! The other commands and formats, on ARM firmware.

use super::{assembly, project};
use crate::support::manual::blocks;
use crate::support::{Project, items};

const ESTIMATE: &str = "Cortex-M4 cycles are an estimate";

fn dividing() -> Project {
    let source = "unsigned f(const unsigned *key, unsigned q) { return *key / q; }";
    project("f.c", source, "data.key = { type = \"u32\", secret = true }\n[[step]]\ncall = \"f(&key, 3329)\"")
}

#[test]
fn every_report_says_that_the_cycles_are_an_estimate() {
    let project = dividing();
    for command in ["run", "run --json", "check", "check --json", "compare", "compare --json"] {
        project.shell(&format!("avrct {command} s.toml")).says(&[ESTIMATE]);
        assert!(
            !project.shell(&format!("avrct {command} s.toml --device atmega328p")).stdout.contains(ESTIMATE)
        );
    }
    project.shell("avrct check s.toml --sarif s.sarif --junit s.xml").expect(1);
    project.shell("avrct report s.toml -o page").expect(1);
    for file in ["s.sarif", "s.xml", "page/index.html", "page/index.md"] {
        assert!(project.read(file).contains(ESTIMATE), "{file}");
    }
}

#[test]
fn a_built_file_can_be_called_into() {
    let project = dividing();
    project.shell("avrct build s.toml -o out").expect(0);
    // The first record moves the addresses to 0x08000000, and the first word is the top of SRAM.
    assert!(project.read("out/s.hex").starts_with(":020000040800F2\n:1000000000000220"));
    let step = project.shell("avrct check out/s.elf --call 'f(secret[4], 7)' --json").expect(1).step(0);
    assert_eq!([&step["verdict"], &step["findings"][0]["kind"]], ["leak", "latency"]);
}

#[test]
fn a_baseline_tolerates_what_it_holds() {
    let project = dividing();
    project.shell("avrct check s.toml --baseline b.json --update-baseline").expect(0);
    project.shell("avrct check s.toml --baseline b.json").expect(0);
    project.edit("f.c", "return", "if (*key == 5) *(volatile unsigned *)key = 0; return");
    project.shell("avrct check s.toml --baseline b.json").expect(1);
}

#[test]
fn the_listing_has_conditions_literals_and_cycles() {
    let code = "ldr r1, =0x12345678|ldr r2, [r0]|cmp r1, r2|ite eq|addeq r0, #1|ldrne.w r0, [r3]|udiv r0, r0, r1|bne.w f0";
    let project = assembly([code], "[[step]]\ncall = \"f0()\"");
    project.shell("avrct build s.toml -o out && avrct disasm out/s.elf").expect(0).says(&[
        ESTIMATE,
        "<f0>",
        "bytes of data",
    ]);
    let listing = project.shell("avrct disasm out/s.elf f0 --json").expect(0).json();
    let lines = items(&listing["functions"][0]["instructions"]).iter().map(|line| {
        format!("{} {}", line["text"].as_str().unwrap().split(' ').next().unwrap(), line["cycles"])
    });
    let expected = "ldr [2]|ldr [1]|cmp [1]|ite [0]|addeq [1]|ldrne.w [1,2]|udiv [2,12]|bne.w [1,2]|bx [3,4]";
    let found = lines.collect::<Vec<_>>().join("|");
    assert!(found.starts_with(expected) && found.ends_with(".word []"), "{found}");
}

#[test]
fn a_branch_out_of_flash_is_listed_by_its_address() {
    let project = assembly([".inst.n 0xe400"], "[[step]]\ncall = \"f0()\"");
    project.shell("avrct build s.toml -o out && avrct disasm out/s.elf f0").expect(0).says(&["; 0x7fff8"]);
}

#[test]
fn the_device_is_listed() {
    let listed = Project::new(&[]).avrct(&["list", "--devices", "stm"]).expect(0).says(&[
        "stm32f407",
        "Cortex-M4",
        "168 MHz",
    ]);
    assert!(!listed.stdout.contains("--features"));
}

#[test]
fn the_manuals_commands_run() {
    let kernels = Project::new(&[]).shell(&blocks("docs/kernels/m4.md", "sh")[0]);
    kernels.expect(0).says(&["3 proved constant-time", "Witness for `encrypt`"]);
    let source =
        "void decrypt(char *message, const char *key, const char *text) { *message = *key ^ text[767]; }";
    let project = project("f.c", source, "step = [{ call = \"decrypt(0, 0, 0)\" }]");
    project.shell("avrct build s.toml -o .; mv s.elf firmware.elf").expect(0);
    let commands = blocks("docs/reference/cortex-m.md", "sh").remove(0);
    project.shell(commands.lines().last().unwrap()).expect(0).says(&["decrypt is constant-time"]);
}
