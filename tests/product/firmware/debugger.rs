//! Conversations with the real avr-gdb.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use super::{MEGA, XMEGA, compile};
use crate::support::manual::blocks;
use crate::support::{Ended, Project, ended};

const SOURCE: &str = "volatile int total = 5;
__attribute__((noinline)) void add(int amount)
{
    total += amount;
}
int main(void)
{
    add(2);
    add(30);
    if (total == 1)
        *(volatile char *)0x7000 = 0;
    return total;
}";

/// Gives what gdb said, and then how `avrct` ended.
fn converse(project: &Project, commands: &[&str]) -> (Ended, Ended) {
    converse_with(project, &[], commands)
}

fn converse_with(project: &Project, options: &[&str], commands: &[&str]) -> (Ended, Ended) {
    let mut command = project.command("avrct");
    command.args(["exec", "fw.elf", "--gdb", "0"]).args(options).stdin(Stdio::null()).stderr(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let (mut messages, mut stderr) = (BufReader::new(server.stderr.take().unwrap()), String::new());
    messages.read_line(&mut stderr).unwrap();
    let (_, connect) = stderr.trim_end().split_once(": ").unwrap();
    assert!(connect.starts_with("target remote 127.0.0.1:"), "{stderr}");
    let script = [&connect].into_iter().chain(commands).flat_map(|command| ["-ex", command]);
    let gdb = ended(project.command("avr-gdb").args(["-nx", "-batch", "fw.elf"]).args(script));
    messages.read_to_string(&mut stderr).unwrap();
    (gdb, Ended { status: server.wait().unwrap().code().unwrap(), stdout: String::new(), stderr })
}

#[test]
fn breaks_steps_counts_and_changes_memory() {
    // `add` starts with an LDS from SRAM.
    for (device, load) in [(MEGA, 2), (XMEGA, 3)] {
        let commands = [
            "break add",
            "continue",
            "backtrace",
            "monitor cycles",
            "stepi",
            "monitor cycles",
            "continue",
            "print total",
            "set var total = 10",
            "set $r24 = 32",
            "finish",
            "print total",
            "continue",
        ];
        let (gdb, server) = converse(&compile(device, "sum.c", SOURCE, &[]), &commands);
        gdb.expect(0).says(&[
            "Breakpoint 1, add (amount=",
            "in main () at sum.c:8",
            &format!("cycles, {load} since the last time"),
            "$1 = 7",
            "$2 = 42",
            "exited with code 052",
        ]);
        server.expect(0).says(&["main returned 42"]);
    }
}

#[test]
fn the_manuals_conversation_times_a_function() {
    let conversation = blocks("docs/reference/firmware.md", "text")
        .into_iter()
        .find(|block| block.contains("(gdb) "))
        .unwrap();
    let commands: Vec<_> = conversation.lines().filter_map(|line| line.strip_prefix("(gdb) ")).collect();
    let (gdb, _) = converse(&compile(MEGA, "sum.c", &SOURCE.replace("add", "encrypt"), &[]), &commands);
    // Two LDS, ADD, ADC, two STS and RET.
    gdb.expect(0).says(&["cycles, 14 since the last time"]);
}

#[test]
fn a_fault_stops_in_the_debugger_and_detaching_runs_on() {
    let project = compile(MEGA, "sum.c", SOURCE, &[]);
    let (gdb, server) =
        converse(&project, &["break main", "continue", "set var total = -31", "continue", "kill"]);
    gdb.says(&["SIGSEGV", "sum.c:11"]);
    server.expect(3).says(&["store to 0x7000"]);
    converse(&project, &["break add", "continue", "detach"]).1.expect(0).says(&["main returned 37"]);
}

#[test]
fn a_software_watchpoint_ends_with_the_program_or_at_the_cycle_limit() {
    let watch = ["tbreak main", "continue", "set can-use-hw-watchpoints 0", "watch idle", "continue"];
    let program =
        |body| compile(MEGA, "idle.c", &format!("volatile int idle; int main(void) {{ {body} }}"), &[]);
    let (gdb, server) = converse(&program("return idle + 5;"), &watch);
    gdb.says(&["exited with code 05"]);
    server.expect(0).says(&["main returned 5"]);
    let (gdb, server) = converse_with(&program("while (!idle);"), &["--cycle-limit", "200"], &watch);
    gdb.says(&["SIGXCPU"]);
    server.expect(3).says(&["still running after 200 cycles"]);
}

#[test]
fn a_breakpoint_on_exit_stops_there_and_keeps_the_value() {
    let (gdb, server) =
        converse(&compile(MEGA, "sum.c", SOURCE, &[]), &["break *_exit", "continue", "continue"]);
    gdb.says(&["Breakpoint 1, ", "exited with code 045"]);
    server.expect(0).says(&["main returned 37"]);
}

#[test]
fn an_avrxt_shows_its_variables_and_its_mapped_flash() {
    let project = super::avrxt::build("atmega4809", SOURCE);
    let commands =
        ["break add", "continue", "x/1xb 0x804000", "x/1dh 0x802800", "stepi", "delete", "continue"];
    let (gdb, server) = converse(&project, &commands);
    gdb.says(&["Breakpoint 1", "0x804000:\t0x0c", ":\t5\n", "exited with code 045"]);
    server.expect(0).says(&["main returned 37"]);
}
