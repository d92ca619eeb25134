//! Faults name their instruction, line and callers, and say what would help.

use super::{MEGA, XMEGA, compile};
use crate::support::{Project, succeed};

fn kernel(lines: &str) -> String {
    format!(
        ".global main, kernel\nmain: ret\nkernel: rcall inner\nret\ninner:\n{}\nret\n",
        lines.replace('|', "\n")
    )
}

#[test]
fn a_broken_abi_names_the_instruction_that_broke_it() {
    let run =
        |lines| compile(MEGA, "k.S", &kernel(lines), &[]).avrct(&["run", "fw.elf", "--call", "kernel(200)"]);
    run("mul r24, r24").expect(3).says(&[
        "broken C ABI",
        "0x9c in r1",
        "`mul r24, r24`",
        "k.S:6",
        "called from `kernel`",
        "clr r1",
    ]);
    for register in ["r2", "r17", "r29"] {
        let lines =
            format!("push {register} | inc {register} | pop {register} | dec {register} | dec {register}");
        let project = compile(XMEGA, "k.S", &kernel(&lines), &[]);
        project
            .avrct(&["run", "fw.elf", "--call", "kernel()"])
            .expect(3)
            .says(&[&format!("`dec {register}`"), "k.S:9"]);
    }
    run("push r16 | ldi r16, 9 | mul r16, r24 | pop r16 | clr r1 | ser r18 | ser r31").expect(0);
}

#[test]
fn a_global_register_variable_is_no_broken_abi() {
    let source =
        "register unsigned counter asm(\"r4\");\nvoid count(void) { counter += 257; }\nint main(void) {}";
    let project = compile(MEGA, "count.c", source, &[]);
    let run = || project.avrct(&["run", "fw.elf", "--call", "count()"]).expect(0);
    assert!(!run().stdout.contains("ABI"));
    succeed(project.command("avr-strip").args(["--strip-debug", "fw.elf"]));
    run().says(&["changed r4, r5"]);
}

const RECURSION: &str = "char table[600];
__attribute__((noinline)) int descend(int depth)
{
    volatile char frame[100];
    frame[depth % 100] = table[depth % 600];
    return depth ? descend(depth - 1) + frame[0] : 0;
}
int main(void) { return descend(20); }";

#[test]
fn an_overflow_says_exactly_how_much_ram_would_do() {
    let project = compile(MEGA, "deep.c", RECURSION, &[]);
    for source in [
        "firmware = \"fw.elf\"",
        "device = \"atmega328p\"\nbuild = { sources = [\"deep.c\"], toolchain = \"gcc\" }",
    ] {
        let run = |ram: &str| {
            let steps = "data.buffer.len = 300\nstep = [{ call = \"descend(20)\" }, { name = \"more\", call = \"descend(25)\" }]";
            project.write("s.toml", format!("{ram}\n{source}\n{steps}"));
            project.avrct(&["run", "s.toml"])
        };
        let ended = run("").expect(3).says(&["stack overflow", "deep.c:", "called from `descend`"]);
        let needed: u32 =
            ended.stderr.split("`ram = ").nth(1).unwrap().split('`').next().unwrap().parse().unwrap();
        run(&format!("ram = {needed}")).expect(0);
        run(&format!("ram = {}", needed - 1)).expect(3).says(&[&format!("`ram = {needed}`")]);
    }
    project.avrct(&["run", "fw.elf", "--call", "descend(30000)"]).expect(3).says(&["endless recursion"]);
    project.avrct(&["exec", "fw.elf"]).expect(3).says(&[
        "stack overflow",
        "needs at least",
        "called from `main`",
    ]);
}

#[test]
fn whole_programs_and_calls_report_the_same_faults() {
    for (statement, message) in [
        ("*(volatile char *)0x5000 = 1;", "store to 0x5000, outside memory"),
        ("asm(\".word 0xffff\");", "illegal opcode 0xffff"),
        ("for (;;) *(volatile char *)0x604 ^= 1;", "cycle limit reached"),
    ] {
        let source = format!(
            "__attribute__((noinline)) void fail(void)\n{{ {statement} }}\nint main(void) {{ fail(); return 1; }}"
        );
        let project: Project = compile(XMEGA, "fail.c", &source, &[]);
        project.write("s.toml", "firmware = \"fw.elf\"\ncycle_limit = 999\nstep = [{ call = \"main()\" }]");
        for command in ["avrct exec fw.elf --cycle-limit 999", "avrct run s.toml"] {
            project.shell(command).expect(3).says(&[message, "fail.c:2", "called from `main`"]);
        }
    }
}
