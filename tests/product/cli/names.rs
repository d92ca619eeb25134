//! Users' names stay text in every output, and survive the commands that are printed.

use crate::support::Project;
use crate::support::ended;

const LEAKY: &str = "void odd(char x) { if (x & 1) __asm__ volatile(\"nop\\n nop\\n nop\"); }\n";

/// A line that would pass for a result, a colour that hides text, a bell, and what XML forbids.
const HOSTILE: &str = "a\nPASSED\x1b[8m\x07\r\u{9b}\u{202e}\u{ffff}z";

/// JSON's strings are also TOML's.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[track_caller]
fn assert_inert(text: &str, what: &str) {
    let has_escape =
        text.contains(['\x07', '\r', '\u{9b}', '\u{202e}', '\u{ffff}']) || text.contains("\x1b[8m");
    assert!(!has_escape && !text.contains("\nPASSED"), "{what}:\n{text:?}");
}

#[test]
fn line_ends_and_escape_codes_in_names_reach_no_terminal_and_no_file() {
    let (name, file) = (quoted(HOSTILE), format!("{HOSTILE}.toml"));
    let scenario = format!(
        "description = {name}\ndevice = \"atmega328p\"\nbuild.sources = [{}]\ndata.x = {{ secret = true }}\n\
        allow = [{{ function = \"free\", kind = \"branch\", reason = {name} }}]\n\
        step = [{{ call = \"free(x)\" }}, {{ name = {name}, call = \"odd(x)\", max_cycles = 1, published = [{{ cycles = 9, source = {name} }}] }}]\n\
        variant = [{{ name = {name} }}, {{ name = \"other\" }}]",
        quoted("a\x1b[8m\x07.c")
    );
    let source = format!("{LEAKY}{}", LEAKY.replace("odd", "free").replace("1)", "2)/*\x1b[8m\x07*/"));
    let project = Project::new(&[(&file, &scenario), ("a\x1b[8m\x07.c", &source)]);
    let (trace, elf) = (format!("{HOSTILE}.trace"), "out/a-PASSED--8m-----z-other.elf");
    let commands: [(&[&str], i32); 16] = [
        (&["run", &file], 1),
        (&["check", &file, "--junit", "out/j.xml", "--sarif", "out/s.sarif"], 1),
        (&["check", &file, "--json"], 1),
        (&["compare", &file], 1),
        (&["report", &file, "-o", "out"], 1),
        (&["profile", &file], 0),
        (&["profile", &file, "--listing"], 0),
        (&["profile", &file, "--folded"], 0),
        (&["trace", "record", &file, "-o", &trace], 0),
        (&["trace", "show", &trace], 0),
        (&["trace", "show", &trace, "--json"], 0),
        (&["trace", "diff", &trace, &trace], 0),
        (&["build", &file, "-o", "out"], 0),
        (&["disasm", elf], 0),
        (&["run", &file, "--variant", "absent"], 2),
        (&["run", &file, "--set", &format!("{HOSTILE}=00")], 2),
    ];
    for (arguments, status) in commands {
        let ended =
            ended(project.command("avrct").env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").args(arguments))
                .expect(status);
        assert_inert(&(ended.stdout + &ended.stderr), &format!("{arguments:?}"));
    }
    for name in [
        "j.xml",
        "s.sarif",
        "index.html",
        "index.md",
        "cycles.svg",
        "flash.svg",
        "profile.svg",
        "secrets.svg",
    ] {
        let text = project.read(&format!("out/{name}"));
        assert_inert(&text, name);
        assert!(text.contains("PASSED"), "{name}");
        if name.ends_with(".svg") || name.ends_with(".xml") {
            roxmltree::Document::parse(&text).unwrap();
        }
    }
}

#[test]
fn a_printed_witness_replays_whatever_the_names() {
    for name in ["-Os", "it's $HOME `x` *", "-\\n\n\x1b[1m%s'é"] {
        // The second step's secret is set by the step's name.
        let scenario = format!(
            "device = \"atmega328p\"\nbuild.sources = [\"f.c\"]\ndata.x = {{ value = 0 }}\n\
            step = [{{ name = {0}, call = \"odd(x)\", secret = [\"x\"] }}]\nvariant = [{{ name = {0} }}]",
            quoted(name)
        );
        let file = format!("{name}.toml");
        let project = Project::new(&[("f.c", LEAKY), (&file, &scenario)]);
        let text = project.avrct(&["check", "--", &file]).expect(1).stdout;
        let commands = text.lines().map(str::trim).filter(|line| line.starts_with("avrct run"));
        let cycles: Vec<_> = commands
            .map(|line| ended(project.command("bash").args(["-c", &format!("{line} --json")])).expect(0).step(0)["cycles"]["max"].take())
            .collect();
        let witness = project.avrct(&["check", "--json", "--", &file]).step(0)["witness"].take();
        assert_eq!(cycles, [witness[0]["cycles"].clone(), witness[1]["cycles"].clone()], "{text}");
    }
}

#[test]
fn advice_quotes_its_arguments() {
    let project = Project::new(&[("-my f.c", LEAKY)]);
    let told = project.avrct(&["init", "--output=-my dir"]).expect(0).stderr;
    project.shell(told.strip_prefix("Next: ").unwrap()).expect(0);
    project
        .avrct(&["check", "--baseline=-my b", "./-my dir"])
        .expect(2)
        .says(&["--baseline='-my b' --update-baseline"]);
    project.avrct(&["check", "--", "-my f.c"]).expect(2).says(&["'./-my f.c' --device"]);
}
