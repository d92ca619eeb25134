//! A build without the feature says how to get it, whichever way it meets a Cortex-M.

use crate::FROM_PACKAGES;
use crate::support::{Project, items};

const ADVICE: [&str; 2] =
    ["needs the feature `cortex-m`", "cargo install --locked --path . --features cortex-m"];

fn project(files: &[(&str, &str)]) -> Project {
    Project::new(files).with_binary(&FROM_PACKAGES)
}

#[test]
fn an_arm_file_is_answered_with_the_feature() {
    // An ELF header for a 32-bit little-endian executable, whose machine is 40.
    let mut header = b"\x7fELF\x01\x01\x01".to_vec();
    header.resize(52, 0);
    (header[16], header[18]) = (2, 40);
    let project = project(&[("s.toml", "firmware = \"arm.elf\"\n[[step]]\ncall = \"f()\"")]);
    project.write("arm.elf", header);
    for command in ["check s.toml", "run arm.elf --call 'f()'", "disasm arm.elf", "exec arm.elf"] {
        project.shell(&format!("avrct {command}")).expect(2).says(&ADVICE);
    }
}

#[test]
fn so_is_the_device() {
    let project = project(&[
        ("f.c", "void f(void) {}"),
        ("s.toml", "device = \"stm32f407\"\nbuild.sources = [\"f.c\"]\n[[step]]\ncall = \"f()\""),
    ]);
    project.avrct(&["run", "s.toml"]).expect(2).says(&ADVICE).says(&["s.toml:1"]);
    project.avrct(&["run", "rlwe-ia", "--device", "stm32f407"]).expect(2).says(&ADVICE);
}

#[test]
fn the_list_says_what_is_missing() {
    let project = project(&[]);
    project.avrct(&["list"]).expect(0).says(&["stm32f407", ADVICE[1]]);
    for device in items(&project.avrct(&["list", "--json"]).json()["devices"]) {
        assert_eq!(device["available"], device["name"] != "stm32f407");
    }
}
