//! Running the examples of the README and the manual.

use super::figures::can_compare;
use super::{Project, repository};

/// The fenced blocks of one language in a page.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository(page)).unwrap();
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

/// The version of clang in the heading of a report.
fn named_clang(text: &str) -> Option<&str> {
    text.split_once(", clang ")?.1.split([' ', ',', '\n']).next()
}

/// Runs each `$ ` line of a transcript, and asserts that the lines under it are printed, in order.
/// `…` stands for any text.
#[track_caller]
pub fn assert_transcript(project: &Project, transcript: &str) {
    for exchange in transcript.strip_prefix("$ ").unwrap().split("\n$ ") {
        let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let ended = project.shell(command);
        assert!(ended.status <= 1, "`{command}` failed: {ended:?}");
        let (recorded, found) = (named_clang(shown), named_clang(&ended.stdout));
        let is_exact = recorded.is_none_or(|recorded| can_compare(command, recorded, found.unwrap()));
        let shown = recorded.zip(found).map_or(shown.to_owned(), |(old, new)| shown.replace(old, new));
        let [shown, output] = [&shown, &ended.stdout]
            .map(|text| text.replace(|letter: char| !is_exact && letter.is_ascii_digit(), ""));
        let mut rest = output.as_str();
        for piece in shown.lines().flat_map(|line| line.split('…')) {
            rest = rest
                .split_once(piece)
                .unwrap_or_else(|| panic!("`{command}` does not print `{piece}`:\n{output}"))
                .1;
        }
    }
}
