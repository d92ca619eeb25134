//! Source lines that are missing, compressed or wrong.

use serde_json::json;

use super::call_mismatch::{built, check, check_step, linked};
use crate::support::{Ended, Project};

const SOURCE: &str = "volatile char sink;
__attribute__((used, noinline)) void f(const char *key) {
    if (*key & 1) { sink = 1; sink = 2; sink = 3; }
}
int main(void) {}
";

#[track_caller]
fn assert_finding_at(ended: Ended, file: &str, line: u32) {
    let ended = ended.expect(1);
    let finding = &ended.step(0)["findings"][0];
    assert_eq!((&finding["file"], &finding["line"]), (&json!(file), &json!(line)));
    assert_eq!(ended.json()["scenarios"][0]["warnings"], json!([]));
}

#[test]
fn lines_survive_compression_and_link_time_optimization() {
    for format in ["zlib", "zlib-gnu"] {
        let project = linked("f.c", SOURCE, &format!("-Wl,--compress-debug-sections={format}"));
        assert_finding_at(check(&project, "f(secret[1])"), "f.c", 3);
    }
    let project = built("f.c", SOURCE, "build.toolchain = \"gcc\"\nbuild.flags = [\"-flto\"]");
    assert_finding_at(check_step(&project, "f(&key)"), "f.c", 3);
}

#[test]
fn an_assembly_file_may_have_any_name() {
    let source = ".global f\nf: movw r30, r24\nld r0, Z\nsbrc r0, 0\nrjmp 1f\nnop\nnop\n1: ret\n";
    for toolchain in ["llvm", "gcc"] {
        let project = built("größe.S", source, &format!("build.toolchain = \"{toolchain}\""));
        assert_finding_at(check_step(&project, "f(&key)"), "größe.S", 4);
    }
}

#[test]
fn missing_lines_come_with_the_flag_to_add() {
    let project = Project::new(&[("f.c", SOURCE)]);
    for (commands, advice) in [
        ("$CC -g f.c -o fw.elf", "-gdwarf-4; plain -g gives STABS"),
        (
            "$CC -gdwarf-4 -flto -c f.c; $CC -flto f.o -o fw.elf",
            "-gdwarf-4; with -flto, give it both to compile and to link",
        ),
    ] {
        project.shell(&format!("CC='avr-gcc -mmcu=atmega328p -Os'; {commands}")).expect(0);
        check(&project, "f(secret[1])").expect(1).says(&[advice]);
    }
}

#[test]
fn no_line_of_relaxed_code_is_allowed() {
    let with = |flags: &str, target: &str| {
        let allow = format!("allow = [{{ {target}, kind = \"branch\", reason = \"public\" }}]");
        check_step(
            &built("f.c", SOURCE, &format!("build.toolchain = \"gcc\"\nbuild.flags = [{flags}]\n{allow}")),
            "f(&key)",
        )
    };
    with("", "line = \"f.c:3\"").expect(0);
    with("\"-mrelax\"", "line = \"f.c:3\"").expect(2).says(&["relaxed the code"]);
    with("\"-Wl,--relax\"", "function = \"f\"").expect(0).says(&["source lines may be wrong"]);
}
