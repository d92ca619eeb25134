//! `[build]`, its cache, its runtime, and `avrct build`.

use std::os::unix::fs::PermissionsExt;

use super::{project, run};
use crate::support::{DEVICES, Project, ended, succeed};

const KEYS: &str = "device = \"atxmega128a1\"\nbuild.sources = [\"my file.S\"]\nstep = [{ call = \"f()\", returns = \"u8\" }]";

fn fake_clang(project: &Project, name: &str, version: u32) {
    project.write(name, format!("#!/bin/sh\necho 'clang version {version}.0.0'\n[ \"$1\" = --version ] || {{ echo 'ran {name}' >&2; exit 1; }}\n"));
    std::fs::set_permissions(project.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_change_to_any_included_file_is_seen() {
    for directive in ["#include", ".include"] {
        let source = format!("{directive} \"the value.inc\"\n.global f\nf: ldi r24, VALUE\nret\n");
        let project = Project::new(&[("my file.S", &source), ("s.toml", KEYS)]);
        for value in [1, 2, 2, 1] {
            project.write("the value.inc", format!(".set VALUE, {value}\n"));
            assert_eq!(run(&project, &[]).expect(0).step(0)["return"], value, "{directive}");
        }
    }
}

#[test]
fn a_cached_build_needs_no_compiler_run_and_survives_damage() {
    let project = project("step = [{ call = \"look_up(1)\" }]");
    let with_cache = |temporary: &str| {
        ended(
            project
                .command("avrct")
                .args(["run", "s.toml"])
                .env("AVRCT_CACHE", project.path("cache"))
                .env("TMPDIR", project.path(temporary)),
        )
    };
    // A compiler cannot run without a folder for its files.
    with_cache("absent").expect(2);
    let first = with_cache("").expect(0).stdout;
    assert_eq!(with_cache("absent").expect(0).stdout, first);
    project.shell("for entry in cache/builds/*; do printf x >>\"$entry\"; done").expect(0);
    with_cache("absent").expect(2);
    assert_eq!(with_cache("").expect(0).stdout, first);
}

#[test]
fn the_newest_clang_is_chosen_and_an_old_one_refused() {
    let project = project("step = [{ call = \"empty()\" }]");
    let with = |clang: &str| {
        ended(
            project
                .command("avrct")
                .args(["run", "s.toml"])
                .env("PATH", project.path("bin"))
                .env("AVRCT_CLANG", clang),
        )
        .expect(2)
    };
    with("").says(&["needs clang", "apt-get install clang-19 lld-19"]);
    fake_clang(&project, "bin/clang", 14);
    with("").says(&["is clang 14", "19 or newer"]);
    fake_clang(&project, "bin/clang-19", 19);
    fake_clang(&project, "bin/clang-20", 20);
    with("").says(&["ran bin/clang-20"]);
    with("clang-19").says(&["ran bin/clang-19"]);
    with("bin/clang").says(&["is clang 14"]);
    with("clang-99").says(&["AVRCT_CLANG names clang-99"]);
}

#[test]
fn a_failed_build_shows_the_compilers_words() {
    let project = project("step = [{ call = \"empty()\" }]");
    project.edit("f.c", "void empty(void) {}", "void empty(void) { oops; }");
    run(&project, &[]).expect(2).says(&["compiling f.c failed", "f.c:5:", "oops"]);
}

#[test]
fn the_hex_file_holds_what_objcopy_takes_from_the_elf() {
    let project = project("step = [{ call = \"look_up(1)\" }]");
    project.write("padding.S", ".section .text.padding, \"axR\"\n.skip 70000, 7\n");
    project.edit("s.toml", "\"f.c\"", "\"f.c\", \"padding.S\"");
    project.avrct(&["build", "s.toml", "-o", "out"]).expect(0).says(&["out/s.elf", "out/s.hex"]);
    succeed(project.command("sh").args(["-ec", "cd out; avr-objcopy -O binary -j .text -j .data s.elf a; avr-objcopy -I ihex -O binary s.hex b; cmp a b"]));
    assert_eq!(
        project.avrct(&["run", "out/s.elf", "--json", "--call", "look_up(1)"]).expect(0).step(0)["return"],
        8
    );
}

#[test]
fn the_runtimes_helpers_compute_as_rust_does() {
    let (mut source, mut steps) = (String::from("#include <stdint.h>\n"), String::new());
    for (bits, signed) in [8, 16, 32, 64].into_iter().flat_map(|bits| [(bits, false), (bits, true)]) {
        let name = format!("{}int{bits}_t", if signed { "" } else { "u" });
        let wrap = |value: i128| {
            if signed { value << (128 - bits) >> (128 - bits) } else { value & ((1 << bits) - 1) }
        };
        let values = [7, -3, 0x5a5a_1234_89ab_cdef, -0x0123_4567_7654_3281, 0x7fff_ffff_ffff_ff7f].map(wrap);
        for (index, operator) in ["*", "/", "%", "<<", ">>"].into_iter().enumerate() {
            source += &format!("{name} f{index}_{name}({name} a, {name} b) {{ return a {operator} b; }}\n");
            for (a, b) in values
                .into_iter()
                .flat_map(|a| values.map(|b| (a, if index > 2 { b & (bits - 1) } else { b })))
            {
                let result = wrap(
                    [
                        a.wrapping_mul(b),
                        a.checked_div(b).unwrap_or(0),
                        a.checked_rem(b).unwrap_or(0),
                        a << (b & 63),
                        a >> (b & 63),
                    ][index],
                );
                steps += &format!(
                    "[[step]]\ncall = \"f{index}_{name}({a}, {b})\"\nexpect.return = \"{result}\"\n"
                );
            }
        }
    }
    let project = Project::new(&[
        ("f.c", &source),
        ("s.toml", &format!("build = {{ sources = [\"f.c\"], flags = [\"-fwrapv\"] }}\n{steps}")),
    ]);
    for device in DEVICES {
        let ended = project.avrct(&["run", "s.toml", "--device", device]);
        assert_eq!(
            ended.status,
            0,
            "{}{}",
            ended.stdout.lines().filter(|line| line.starts_with("FAILED")).collect::<Vec<_>>().join("\n"),
            ended.stderr
        );
    }
}
