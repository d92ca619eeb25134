//! The README and the manual show what the tool really does.

use crate::support::Project;
use crate::support::manual::{assert_transcript, blocks};

#[test]
fn the_readmes_transcripts_are_real() {
    let [source, scenario] = ["c", "toml"].map(|language| blocks("README.md", language).remove(0));
    let project = Project::new(&[("reduce.c", &source), ("reduce.toml", &scenario)]);
    let transcripts = blocks("README.md", "console");
    assert_eq!(transcripts.len(), 2);
    transcripts.iter().for_each(|transcript| assert_transcript(&project, transcript));
}

#[test]
fn the_ci_jobs_command_gates_the_starter_project() {
    let project = Project::new(&[]);
    project.avrct(&["init"]).expect(0);
    project.shell(&blocks("docs/ci.md", "sh")[0]).expect(0);
    let job = blocks("docs/ci.md", "yaml").remove(0);
    let gate = job.lines().find_map(|line| line.split_once("run: avrct check")).unwrap().1;
    project.shell(&format!("avrct check{gate}")).expect(0);
    project.edit(
        "example.c",
        "difference |= expected[i] ^ received[i];",
        "if (expected[i] != received[i]) return 0;",
    );
    project.shell(&format!("avrct check{gate}")).expect(1);
    assert!(project.read("avrct.sarif").contains("example.c"));
}
