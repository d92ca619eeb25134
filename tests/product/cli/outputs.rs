//! Files that commands write: what they may replace, streams, and what is left when they are stopped.

use std::os::unix::fs::PermissionsExt;

use super::project;
use crate::support::Project;

const STEP: &str = "data.x = { secret = true }\nstep = [{ call = \"widen(x, 1)\" }]";

/// Each command, and the file that it writes.
const OUTPUTS: [(&str, &str); 9] = [
    ("run s.toml --junit a", "a"),
    ("compare s.toml --sarif b", "b"),
    ("check s.toml --update-baseline --baseline c", "c"),
    ("trace record s.toml -o d", "d"),
    ("build s.toml -o e", "e/s.elf"),
    ("build s.toml -o f", "f/s.hex"),
    ("report s.toml -o g", "g/index.html"),
    ("report s.toml -o h", "h/index.md"),
    ("report s.toml -o i", "i/profile.svg"),
];

fn bytes(project: &Project, name: &str) -> Vec<u8> {
    std::fs::read(project.path(name)).unwrap()
}

#[test]
fn an_output_replaces_only_an_empty_file_or_one_of_its_kind_and_keeps_its_mode() {
    let project = project(STEP);
    for (command, file) in OUTPUTS {
        project.write(file, "");
        let output = project.path(file);
        std::fs::set_permissions(&output, PermissionsExt::from_mode(0o600)).unwrap();
        project.shell(&format!("avrct {command}; avrct {command}")).expect(0);
        assert_eq!(output.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file}");
    }
    let others =
        ["s.toml", "f.c", "a", "b", "c", "d", "e/s.elf", "f/s.hex"].map(|name| (name, bytes(&project, name)));
    // A build would fail, so a refusal shows that it came first. A report's plots are not known so early.
    project.write("broken.c", "!");
    for (command, file) in OUTPUTS.into_iter().rev() {
        for (_, contents) in others.iter().filter(|(name, _)| *name != file) {
            project.write(file, contents);
            let error = project.shell(&format!("avrct {command}")).expect(2).stderr;
            assert!(
                error.contains(&format!(" {file} is not ")) || error.contains("cannot read c: "),
                "{error}"
            );
            assert_eq!(bytes(&project, file), *contents);
        }
        if file.ends_with(".svg") {
            project.edit("s.toml", "f.c", "broken.c");
        }
    }
}

#[test]
fn a_pattern_after_an_output_option_loses_no_scenario() {
    let project = project(STEP);
    project.shell("cp s.toml t.toml; avrct check --sarif out --junit *.toml").expect(2);
    assert_eq!(project.read("s.toml"), project.read("t.toml"));
    assert!(project.read("out").contains("s.toml is not a JUnit report"));
}

#[test]
fn two_outputs_cannot_share_a_place() {
    let project = project(STEP);
    for options in [
        "check s.toml --junit new --sarif ./new",
        "check s.toml --junit - --sarif /dev/stdout",
        "check s.toml --junit - --json",
        "check s.toml --baseline b --update-baseline --sarif b",
        "report s.toml -o out --junit out/index.html",
    ] {
        project.shell(&format!("avrct {options}")).expect(2).says(&["would both be written"]);
    }
    project.shell("avrct check s.toml --junit /dev/null --sarif /dev/null").expect(0);
}

#[test]
fn a_stream_is_added_to() {
    let project = project(STEP);
    for redirected in
        ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log", "link >> log", "- >> log"]
    {
        project.write("log", "earlier\n");
        project.shell(&format!("ln -sf /dev/stdout link; avrct run s.toml --junit {redirected}")).expect(0);
        assert!(project.read("log").starts_with("earlier\n<?xml"), "{redirected}");
    }
    project.shell("avrct run s.toml --junit /dev/stdout > log").expect(0);
    assert!(project.read("log").split_once("</testsuites>").unwrap().1.contains("PASSED"));
}

#[test]
fn a_dash_has_standard_output_to_itself() {
    let project = project(STEP);
    let junit = project.shell("avrct run s.toml --junit -").expect(0);
    assert!(roxmltree::Document::parse(&junit.stdout).is_ok() && junit.stderr.contains("PASSED"));
    let sarif = project.shell("avrct check s.toml --sarif -").expect(0).stdout;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&sarif).unwrap()["version"], "2.1.0");
    project.shell("avrct trace record s.toml -o - > t; avrct trace record s.toml -o u; cmp t u").expect(0);
    for command in [
        "build s.toml -o -",
        "report s.toml -o -",
        "init -o -",
        "check s.toml --baseline - --update-baseline",
    ] {
        project.shell(&format!("avrct {command}")).expect(2);
    }
    assert!(!project.path("-").exists());
}

#[test]
fn a_link_stays_a_link_even_before_its_file_exists() {
    let project = project(STEP);
    project.shell("ln -s real link; avrct run s.toml --junit link; avrct run s.toml --junit link").expect(0);
    assert!(project.path("link").is_symlink() && project.read("real").starts_with("<?xml"));
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_while_a_trace_is_written_leaves_the_old_file_and_nothing_else() {
    let project = project("step = [{ call = \"spin(1)\" }]");
    project.write("f.c", "void spin(unsigned long n) { while (n--) __asm__ volatile(\"nop\"); }");
    project.shell("avrct trace record s.toml -o out/t").expect(0);
    let old = bytes(&project, "out/t");
    project.edit("s.toml", "spin(1)", "spin(1000000)");
    let mut child =
        project.command("avrct").args(["trace", "record", "s.toml", "-o", "out/t"]).spawn().unwrap();
    let is_writing = |id| {
        let open = std::fs::read_dir(format!("/proc/{id}/fd")).unwrap().flatten();
        open.filter_map(|file| file.path().read_link().ok())
            .any(|path| path.parent().is_some_and(|folder| folder.ends_with("out")) && !path.ends_with("t"))
    };
    while !is_writing(child.id()) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it was stopped");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    // A test that runs in the background of a script inherits an ignored SIGINT.
    project.shell(&format!("kill -INT {0}; kill -TERM {0}", child.id())).expect(0);
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!((project.shell("ls -A out").stdout.as_str(), bytes(&project, "out/t")), ("t\n", old));
}

#[test]
fn build_does_not_replace_the_firmware_that_a_scenario_reads() {
    let project = project(STEP);
    project.shell("avrct build s.toml -o .; mv s.elf s-new.elf").expect(0);
    let shipped = bytes(&project, "s-new.elf");
    let variants = "\nvariant = [{ name = \"old\", firmware = \"s-new.elf\" }, { name = \"new\", build.flags = [\"-g0\"] }]";
    project.write("s.toml", project.read("s.toml") + variants);
    project.shell("avrct build s.toml -o .").expect(2).says(&["s-new.elf is an input"]);
    assert_eq!(bytes(&project, "s-new.elf"), shipped);
}

#[test]
fn the_hex_file_has_the_eeprom_as_objcopy_lays_it_out() {
    let source = "#include <avr/io.h>\n__attribute__((section(\".eeprom\"))) char stored[20] = {1, 2, 42};\n\
        int main(void) { EEAR = (unsigned)&stored[2]; EECR = 1 << EERE; return EEDR; }";
    for toolchain in ["gcc", "llvm"] {
        let scenario = format!(
            "device = \"atmega328p\"\nbuild = {{ sources = [\"f.c\"], toolchain = \"{toolchain}\" }}"
        );
        let project = Project::new(&[("f.c", source), ("s.toml", &scenario)]);
        project.shell("avrct build s.toml -o .; avr-objcopy -O ihex -j .eeprom s.elf theirs.hex").expect(0);
        let eeprom = |name| {
            let text = project.read(name);
            text.lines().skip_while(|line| *line != ":02000004008179").map(str::to_owned).collect::<Vec<_>>()
        };
        assert!(eeprom("s.hex").len() == 4 && eeprom("s.hex") == eeprom("theirs.hex"), "{toolchain}");
        project.shell("avrct exec s.elf").expect(0).says(&["main returned 42"]);
        project.shell("avrct exec s.hex --device atmega328p").expect(0);
    }
}

#[test]
fn every_toml_file_of_a_folder_is_run_or_named_as_skipped() {
    let project = project(STEP);
    let failing = project.read("s.toml").replace("1)\"", "1)\", max_cycles = 1");
    for name in ["LEAK.TOML", "deny.toml"] {
        project.write(name, &failing);
        project
            .shell(&format!("trap 'rm {name}' EXIT; avrct check ."))
            .expect(1)
            .says(&["exceed `max_cycles`"]);
    }
    project.write("deny.toml", "[licenses]\nallow = [\"MIT\"]\n");
    project.write(".old.toml", &failing);
    project.avrct(&["check", "."]).expect(0).says(&["skipped ./deny.toml", "skipped ./.old.toml"]);
}
