//! Line and branch coverage in LCOV's format, as `geninfo(1)` describes it.

use avrct_analyzer::model::{FileCoverage, Report};

use super::printable;

/// A test for each variant, with a record for each of its source files.
pub fn lcov(report: &Report) -> String {
    let records = report.scenarios.iter().flat_map(|scenario| {
        // A test's name has only letters, digits and underscores.
        let test = scenario.title().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        scenario.coverage.iter().map(move |file| record(&test, file))
    });
    let records: String = records.collect();
    if records.is_empty() { "TN:\n".into() } else { records }
}

fn record(test: &str, file: &FileCoverage) -> String {
    let mut lines = vec![format!("TN:{test}"), format!("SF:{}", file.path.display())];
    let totals = |key: &str, counts: &mut dyn Iterator<Item = u64>| {
        let (found, hit) = counts.fold((0, 0), |(found, hit), count| (found + 1, hit + u64::from(count > 0)));
        [format!("{key}F:{found}"), format!("{key}H:{hit}")]
    };
    lines.extend(file.functions.iter().map(|function| format!("FN:{},{}", function.line, function.name)));
    lines.extend(file.functions.iter().map(|function| format!("FNDA:{},{}", function.calls, function.name)));
    lines.extend(totals("FN", &mut file.functions.iter().map(|function| function.calls)));

    let mut branches: Vec<_> = file.branches.iter().collect();
    branches.sort_by_key(|branch| branch.line);
    for (block, branch) in branches.chunk_by(|a, b| a.line == b.line).flat_map(|line| line.iter().enumerate())
    {
        lines.extend(branch.arms.iter().enumerate().map(|(arm, count)| {
            let taken = if branch.arms == [0, 0] { "-".into() } else { count.to_string() };
            format!("BRDA:{},{block},{arm},{taken}", branch.line)
        }));
    }
    lines.extend(totals("BR", &mut branches.iter().flat_map(|branch| branch.arms)));

    lines.extend(file.lines.iter().map(|(line, count)| format!("DA:{line},{count}")));
    lines.extend(totals("L", &mut file.lines.values().copied()));
    lines.push("end_of_record".into());
    lines.iter().map(|line| printable(line) + "\n").collect()
}
