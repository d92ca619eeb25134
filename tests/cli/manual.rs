//! The README and the manual show what the tool really does.

use crate::support::{Project, repository};

/// The fenced blocks of one language in a page.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository(page)).unwrap();
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

/// Asserts that each line of a transcript is printed, in order. `…` stands for any text.
#[track_caller]
fn assert_transcript(project: &Project, transcript: &str) {
    let (command, shown) = transcript.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
    let output = project.shell(command).stdout;
    // Another compiler than the one that it names moves the numbers a little.
    let is_exact = shown.lines().filter(|line| line.contains(", clang ")).all(|line| output.contains(line));
    let [shown, output] =
        [shown, &output].map(|text| text.replace(|letter: char| !is_exact && letter.is_ascii_digit(), ""));
    let mut rest = output.as_str();
    for piece in shown.lines().flat_map(|line| line.split('…')) {
        rest = rest
            .split_once(piece)
            .unwrap_or_else(|| panic!("`{command}` does not print `{piece}`:\n{output}"))
            .1;
    }
}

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
