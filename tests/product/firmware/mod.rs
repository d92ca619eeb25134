//! Users' own firmware: devices, peripherals, `exec`, `disasm`, faults and files.

mod atmega;
mod avrxt;
mod building;
mod debugger;
mod devices;
mod faults;
mod files;
mod gates;
mod listing;
mod peripherals;
mod secrets;
mod stacks;
mod whole_programs;

use crate::support::{Ended, Project, repository, succeed};

const XMEGA: &str = "atxmega128a1";
const MEGA: &str = "atmega328p";

/// A project in which avr-gcc has built `fw.elf` from one source file, as a user would.
fn compile(device: &str, file: &str, source: &str, flags: &[&str]) -> Project {
    let project = Project::new(&[(file, source)]);
    let mut compiler = project.command("avr-gcc");
    compiler.arg(format!("-mmcu={device}")).args(["-Os", "-gdwarf-2", "-o", "fw.elf", file]);
    succeed(compiler.args(file.ends_with(".c").then_some("-std=gnu11")).args(flags));
    project
}

fn program(name: &str) -> String {
    std::fs::read_to_string(repository("tests/product/firmware/programs").join(name)).unwrap()
}

/// Adds `fw.hex` to a project.
fn convert_to_hex(project: &Project) {
    succeed(project.command("avr-objcopy").args(["-O", "ihex", "fw.elf", "fw.hex"]));
}

/// The count in the summary that `exec` ends with.
#[track_caller]
fn cycles(ended: &Ended) -> u64 {
    let summary = ended.stderr.lines().last().unwrap();
    summary.split(' ').next().unwrap().replace(',', "").parse().unwrap_or_else(|_| panic!("{ended:?}"))
}
