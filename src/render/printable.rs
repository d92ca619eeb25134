//! Keeping text from users' files from acting as anything but text.

use std::io::{self, Write};

use avrct_analyzer::Error;
use avrct_analyzer::base::Location;
use avrct_analyzer::base::text::is_active;
use avrct_analyzer::model::{Analysis, Report};

/// Text from a user's file, on one line and with nothing active.
pub fn printable(text: &str) -> String {
    text.replace(is_active, " ")
}

/// Whole output, with nothing active but line ends, tabs and colours.
pub fn for_terminal(text: &str) -> String {
    let starts_colour = |rest: &str| {
        let codes = rest
            .strip_prefix("\x1b[")
            .map(|rest| rest.trim_start_matches(|letter| matches!(letter, '0'..='9' | ';')));
        codes.is_some_and(|after| after.starts_with('m'))
    };
    let (mut shown, mut copied) = (String::with_capacity(text.len()), 0);
    for (at, active) in text.match_indices(is_active) {
        if !matches!(active, "\n" | "\t") && !starts_colour(&text[at..]) {
            shown.extend([&text[copied..at], " "]);
            copied = at + active.len();
        }
    }
    shown + &text[copied..]
}

/// Passes JSON on, with an escape for each active character that its strings still hold.
pub(super) struct Escaping<W>(pub W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        if json.iter().all(|&byte| byte < 0x7f) {
            return self.0.write(json);
        }
        // serde_json writes whole characters.
        for letter in String::from_utf8_lossy(json).chars() {
            match letter {
                '\u{7f}'.. if is_active(letter) => write!(self.0, "\\u{:04x}", u32::from(letter))?,
                _ => write!(self.0, "{letter}")?,
            }
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Makes each name and sentence of a report [`printable`]. In the finished text, a user's line ends and colours
/// could not be told from ours. The arguments of a witness stay as they are, since they get quoted.
pub fn make_printable(report: &mut Report) -> &Report {
    for scenario in &mut report.scenarios {
        clean([&mut scenario.name].into_iter().chain(&mut scenario.variant).chain(&mut scenario.description));
        clean(scenario.compiler.iter_mut().chain(&mut scenario.warnings));
        for step in &mut scenario.steps {
            clean([&mut step.name]);
            clean(step.failures.iter_mut().map(|failure| &mut failure.message));
            clean(step.functions.iter_mut().map(|function| &mut function.name));
            clean(step.published.iter_mut().map(|published| &mut published.source));
            step.analysis.iter_mut().for_each(clean_analysis);
        }
    }
    report
}

fn clean_analysis(analysis: &mut Analysis) {
    clean(analysis.secrets.iter_mut().chain(&mut analysis.assumptions).chain(&mut analysis.undecided));
    clean(analysis.released.iter_mut().map(|release| &mut release.reason));
    let released = analysis.released.iter_mut().map(|release| &mut release.place);
    let not_run = analysis.not_run.iter_mut().map(|branch| &mut branch.place);
    let places =
        released.chain(not_run).chain(&mut analysis.covers_stopped_at).chain(&mut analysis.one_way_branches);
    clean_locations(places.map(|place| &mut place.location));
    for finding in &mut analysis.findings {
        clean(finding.secrets.iter_mut().chain([&mut finding.detail]).chain(&mut finding.help));
        clean_locations(finding.callers.iter_mut().chain([&mut finding.place.location]));
    }
}

/// An error with nothing active in it but the line ends of a compiler's output.
pub fn printable_error(error: &Error) -> Error {
    let mut error = error.clone();
    match &mut error {
        Error::Input(input) => {
            clean([&mut input.message].into_iter().chain(&mut input.help));
            clean(input.place.iter_mut().map(|place| &mut place.file));
            if let Some(output) = &mut input.output {
                *output = anstream::adapter::strip_str(output).to_string();
            }
        }
        Error::Fault(fault) => {
            clean([&mut fault.message].into_iter().chain(&mut fault.help));
            clean_locations(&mut fault.stack);
        }
    }
    error
}

fn clean_locations<'a>(locations: impl IntoIterator<Item = &'a mut Location>) {
    clean(locations.into_iter().map(|location| &mut location.function));
}

fn clean<'a>(texts: impl IntoIterator<Item = &'a mut String>) {
    texts.into_iter().filter(|text| text.contains(is_active)).for_each(|text| *text = printable(text));
}
