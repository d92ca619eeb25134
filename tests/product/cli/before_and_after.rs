//! `compare OLD NEW --call`.

use serde_json::json;

use crate::support::manual::blocks;
use crate::support::{Project, items};

/// `mix` costs `NOPS` cycles more than with none. `PAD` moves the buffers, and the pointer that is returned.
const SOURCE: &str = "volatile char pad[PAD];
__attribute__((noinline)) char mix(char a, char b) { __asm__ volatile(\".rept \" NOPS \"\\nnop\\n.endr\"); return a ^ b; }
char *seal(char *out, char *text, int length, char *key) {
    for (int i = 0; i < length; i++) out[i] = mix(text[i], key[i & 15]);
    pad[0] = 0;
    return out;
}
int main(void) {}
";

fn build(project: &Project, name: &str, source: &str, options: &str) {
    project.write("f.c", source);
    project.shell(&format!("avr-gcc -mmcu=atmega328p -Os {options} f.c -o {name}")).expect(0);
}

const OLD: &str = "-gdwarf-4 -DPAD=1 -DNOPS='\"5\"'";
const NEW: &str = "-gdwarf-4 -DPAD=9 -DNOPS='\"2\"'";

fn builds() -> (Project, String) {
    let project = Project::new(&[]);
    build(&project, "old.elf", SOURCE, OLD);
    build(&project, "new.elf", SOURCE, NEW);
    (project, blocks("docs/reference/commands.md", "sh")[0].trim().replace("--runs 100", "--runs 3"))
}

#[test]
fn two_builds_give_one_table_and_the_change_by_function() {
    let (project, command) = builds();
    let text = project
        .shell(&command)
        .expect(0)
        .says(&["agree in 3 runs: `out`, `public`, `secret`, `return`"])
        .stdout;
    assert_eq!(text.matches("To best").count(), 1, "{text}");
    // 32 calls, each 3 cycles shorter.
    let changed = text.lines().skip_while(|line| !line.starts_with("Function")).nth(1).unwrap();
    assert!(changed.starts_with("mix ") && changed.contains(" -96 ("), "{text}");
    let report = project.shell(&format!("{command} --json")).expect(0).json();
    assert_eq!(
        Vec::from_iter(items(&report["scenarios"]).iter().map(|one| &one["variant"])),
        ["old.elf", "new.elf"]
    );
}

#[test]
fn a_change_in_any_buffer_or_in_the_result_fails_and_replays() {
    let (project, command) = builds();
    for (old, new, name) in [
        ("a ^ b", "a | b", "out"),
        ("pad[0] = 0", "key[3]++", "secret"),
        ("return out", "return out + 1", "return"),
    ] {
        build(&project, "new.elf", &SOURCE.replace(old, new), NEW);
        let step =
            project.shell(&format!("{command} --json")).expect(1).json()["scenarios"][1]["steps"][0].take();
        let [mismatch] = items(&step["mismatches"]) else { panic!("{step}") };
        assert_eq!(mismatch["name"], name);
        let replayed = project.shell(mismatch["replay"].as_str().unwrap()).expect(1);
        assert!(!replayed.says(&[mismatch["found"].as_str().unwrap()]).stdout.contains("outputs agree"));
    }
    build(&project, "new.elf", SOURCE, &NEW.replace("-gdwarf-4", ""));
    project.shell(&command).expect(0).says(&["what `seal` returns is not compared", "`public`, `secret`.\n"]);
}

#[test]
fn sources_of_one_name_are_told_apart_and_a_result_may_change_its_width() {
    let project = Project::new(&[
        ("a/f.c", "char f(char *x) { return *x & 7; }"),
        ("b/f.c", "long f(char *x) { return *x & 7; }"),
    ]);
    let compare = |files: &str| {
        project.shell(&format!("avrct compare {files} --device atmega328p --call 'f(public[1])' --json"))
    };
    assert_eq!(compare("a/f.c b/f.c a/f.c").expect(0).json()["scenarios"][2]["variant"], "a/f.c (2)");
    assert_eq!(compare("a/f.c lost.c").expect(2).json()["error"]["variants"], json!(["f/lost.c"]));
}
