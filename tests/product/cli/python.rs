//! The Python module, from the checkout. `tests/install` has the wheel.

use crate::support::manual::blocks;
use crate::support::{Ended, Project, ended, repository};

fn python(project: &Project, arguments: &[&str]) -> Ended {
    let mut command = project.command("python3");
    command.args(["-B", "-W", "error"]).args(arguments).env("PYTHONPATH", repository("python"));
    ended(command.env("AVRCT_COMMAND", env!("CARGO_BIN_EXE_avrct")))
}

#[test]
fn the_modules_own_tests_pass() {
    let tests = repository("python/tests/test_module.py");
    let ended = python(&Project::new(&[]), &[tests.to_str().unwrap()]).expect(0);
    assert!(ended.stderr.ends_with("\nOK\n") && !ended.stderr.contains("Warning"), "{}", ended.stderr);
}

#[test]
fn the_guides_examples_run() {
    let project = Project::new(&[]);
    project.avrct(&["init"]).expect(0);
    python(&project, &["-c", &blocks("docs/guide/python.md", "python").concat()]).expect(0).says(&["[]"]);
}

#[test]
fn the_simulators_process_answers_a_bad_request_and_goes_on() {
    let project = super::project("step = [{ call = \"negate(5)\" }]");
    let ended =
        project.shell("printf 'nonsense\\n[]\\n{\"x\": 1}\\n\\377\\n{}' | avrct serve s.toml").expect(0);
    let lines: Vec<_> = ended.stdout.lines().collect();
    assert!(lines[1..5].iter().all(|line| line.contains("bad request")), "{lines:?}");
    assert!(lines[5].contains("\"return\":-5"), "{lines:?}");
}
