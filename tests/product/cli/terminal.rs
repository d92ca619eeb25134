//! What differs between a terminal and a pipe, and the help.

use std::process::Stdio;

use super::project;
use crate::support::{Project, ended};

const EMPTY: &str = "step = [{ call = \"empty()\" }]";

/// Runs a line with both streams on a pseudo-terminal.
fn on_terminal(project: &Project, line: &str) -> String {
    let mut command = project.command("script");
    command
        .args(["-qec", line, "/dev/null"])
        .env("TERM", "xterm")
        .env_remove("NO_COLOR")
        .env_remove("CLICOLOR");
    ended(command.stdin(Stdio::null())).stdout
}

/// Whether there is a sequence that sets a colour or a weight.
fn has_colour(text: &str) -> bool {
    let mut sequences = text.split("\x1b[").skip(1);
    sequences.any(|rest| {
        rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ';').starts_with('m')
    })
}

#[test]
fn colour_needs_a_terminal_and_yields_to_no_color() {
    let project = project(EMPTY);
    for (command, words) in
        [("avrct run s.toml", "PASSED"), ("avrct run absent.toml", "error"), ("avrct --help", "Usage")]
    {
        let (coloured, plain) =
            (on_terminal(&project, command), on_terminal(&project, &format!("NO_COLOR=1 {command}")));
        assert!(has_colour(&coloured) && !has_colour(&plain) && plain.contains(words), "{coloured}\n{plain}");
        let piped = project.shell(command).says(&[words]);
        assert!(!(piped.stdout + &piped.stderr).contains('\x1b'));
    }
}

#[test]
fn a_name_cannot_steer_the_terminal_and_stays_whole_in_json() {
    let project = project(r#"step = [{ call = "empty()", name = "a\u001b[2Jb\u009bc\u202ed\u0007e" }]"#);
    for command in ["run", "compare"] {
        let shown = on_terminal(&project, &format!("avrct {command} s.toml 2>/dev/null"));
        assert!(
            shown.contains("a [2Jb c d e") && !shown.contains(['\u{9b}', '\u{202e}', '\u{7}']),
            "{shown:?}"
        );
    }
    let step = project.avrct(&["run", "s.toml", "--json"]).expect(0).step(0);
    assert_eq!(step["name"], "a\u{1b}[2Jb\u{9b}c\u{202e}d\u{7}e");
}

#[test]
fn long_work_shows_progress_on_a_terminal_alone() {
    let project = project(EMPTY);
    project.write("clang-19", "#!/bin/sh\nsleep 2\nexit 1\n");
    let command = "chmod +x clang-19; NO_COLOR=1 AVRCT_CLANG=./clang-19 avrct run s.toml";
    let shown = on_terminal(&project, command);
    let (before, after) = shown.split_once("error").unwrap();
    assert!(
        before.contains("Running [") && before.ends_with("\x1b[2K") && !after.contains("Running"),
        "{shown:?}"
    );
    assert!(!has_colour(&shown));
    assert!(project.shell(command).expect(2).stderr.starts_with("error"));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let project = project(EMPTY);
    project.avrct(&["build", "s.toml", "-o", "."]).expect(0);
    for command in [
        "list",
        "--help",
        "completions bash",
        "run s.toml",
        "run s.toml --json",
        "report s.toml -o out",
        "disasm s.elf",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ended = ended(project.command("avrct").args(command.split(' ')).stdout(writer)).expect(0);
        assert_eq!(ended.stderr, "", "{command}");
    }
}

#[test]
fn every_commands_help_has_an_example_of_it() {
    let project = Project::new(&[]);
    let (mut waiting, mut seen) = (vec!["avrct".to_owned()], 0);
    while let Some(command) = waiting.pop() {
        let help = project.shell(&format!("{command} --help")).expect(0).stdout;
        assert!(help.split_once("Example").is_some_and(|(_, example)| example.contains(&command)), "{help}");
        let listed = help.lines().skip_while(|line| *line != "Commands:").take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        waiting.extend(
            names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{command} {name}")),
        );
        seen += 1;
    }
    assert!(seen > 10);
}

#[test]
fn bash_completes_commands_and_options() {
    let project = Project::new(&[]);
    let complete = |words: &str| {
        let script = format!(
            "eval \"$(avrct completions bash)\"; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
            _avrct avrct \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[*]}}\""
        );
        ended(project.command("bash").args(["-c", &script])).expect(0).stdout
    };
    assert_eq!(complete("avrct rep"), "report\n");
    assert_eq!(complete("avrct check --deny ad"), "address\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        project.avrct(&["completions", shell]).expect(0).says(&["update-baseline"]);
    }
}

#[test]
fn check_leaves_only_the_variants_that_pass_to_the_overview() {
    let project = project(
        "data.x = { secret = true, range = [0, 3] }\nstep = [{ call = \"look_up(x)\" }]\n\
        variant = [{ name = \"first\" }, { name = \"quiet\" }, { name = \"loud\", deny = [\"address\"] }]",
    );
    let brief = project.avrct(&["check", "s.toml"]).expect(1);
    let brief = brief.says(&[
        "s/first\n",
        "s/loud\n",
        "error[address]",
        "of `quiet`, add --variant",
        "starts within 0 to 3",
    ]);
    assert!(!brief.stdout.contains("s/quiet"));
    project
        .avrct(&["check", "s.toml", "--variant", "first", "--variant", "quiet"])
        .expect(0)
        .says(&["s/quiet\n"]);
}

#[test]
fn an_error_in_a_call_shows_no_scenario_text() {
    let project = project(EMPTY);
    project.avrct(&["build", "s.toml", "-o", "."]).expect(0);
    let error = project.avrct(&["run", "s.elf", "--call", "emty(secret[4])"]).expect(2).stderr;
    assert!(
        error.starts_with("error: --call: ") && error.contains("`empty`") && !error.contains("call ="),
        "{error}"
    );
}
