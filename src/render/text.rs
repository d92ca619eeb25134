//! The report of `run` and `check` for a terminal.

use avrct_analyzer::base::text::{counted, quoted_list, thousands};
use avrct_analyzer::model::{Analysis, Finding, Report, ScenarioReport, StepReport, Timing, Verdict};

use super::duration;
use super::table::Align::{Left, Right};
use super::table::Table;
use super::{
    BOLD, DOUBTFUL, PlaceNamer, Sources, compare, diagnostics, mean_cycles, paint, painted_verdict,
    replay_command, shown_location,
};

/// The profile shows this many functions, and sums up the rest.
const PROFILE_ROWS: usize = 10;

/// With `is_brief`, a variant after the first is only in the overview, unless it has something to answer for.
pub fn text(report: &Report, is_brief: bool) -> String {
    let (mut sections, mut overviews) = (Vec::new(), Vec::new());
    for variants in compare::by_scenario(report) {
        let mut left_out = Vec::new();
        for (index, scenario) in variants.iter().enumerate() {
            let analyses = scenario.steps.iter().filter_map(|step| step.analysis.as_ref());
            let is_tolerated =
                analyses.flat_map(|analysis| &analysis.findings).any(|finding| finding.tolerated);
            if is_brief && index > 0 && scenario.passed && !is_tolerated {
                left_out.push(compare::variant_name(scenario));
            } else {
                let (table, sources) = summary(scenario, |analysis| painted_verdict(analysis.verdict));
                sections.extend([
                    heading(scenario),
                    format!("{table}{}", sources.footnotes()),
                    profile(scenario),
                ]);
                sections.extend(scenario.steps.iter().flat_map(|step| details(scenario, step)));
            }
            sections.push(warnings(scenario));
        }
        if variants.len() > 1 {
            overviews.push(format!(
                "{}: all variants\n\n{}",
                paint(BOLD, &variants[0].name),
                compare::table(variants)
            ));
        }
        if !left_out.is_empty() {
            let hint =
                format!("For the findings and profile of {}, add --variant NAME.\n", quoted_list(left_out));
            overviews.extend([compare::assumptions(variants), hint]);
        }
    }
    sections.extend(overviews);
    sections.push(super::conclusion(report));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}

fn heading(scenario: &ScenarioReport) -> String {
    let description = scenario.description.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
    let compiler =
        scenario.compiler.as_ref().map(|name| format!(", {}", short_compiler(name))).unwrap_or_default();
    format!(
        "{}{description}\n{}{compiler}\n{}\n",
        paint(BOLD, scenario.title()),
        super::setting(scenario),
        sizes(scenario)
    )
}

pub(super) fn sizes(scenario: &ScenarioReport) -> String {
    let flash_buffers = match scenario.flash_buffer_bytes {
        0 => String::new(),
        bytes => format!(" and {} B in buffers", thousands(bytes)),
    };
    format!(
        "Flash {} B{flash_buffers}; RAM {} B static and {} B in buffers",
        thousands(scenario.flash_bytes),
        thousands(scenario.ram_bytes),
        thousands(scenario.buffer_bytes),
    )
}

/// `clang 19.1.7` or `gcc 5.4.0`, without the vendor's additions.
pub(super) fn short_compiler(name: &str) -> String {
    match (
        name.split_once("clang version "),
        name.strip_prefix("GCC: ").and_then(|rest| rest.rsplit_once(") ")),
    ) {
        (Some((_, version)), _) => format!("clang {}", version.split(' ').next().unwrap_or(version)),
        (_, Some((_, version))) => format!("gcc {version}"),
        _ => name.to_owned(),
    }
}

pub(super) fn summary<Cell: From<String> + Default + PartialEq>(
    scenario: &ScenarioReport,
    verdict: impl Fn(&Analysis) -> Cell,
) -> (Table<Cell>, Sources<'_>) {
    let is_constant = scenario.steps.iter().all(|step| step.cycles.min == step.cycles.max);
    let mut table = Table::new(&[
        ("Step", Left),
        (if is_constant { "Cycles" } else { "Mean cycles" }, Right),
        ("Min", Right),
        ("Max", Right),
        ("Time", Right),
        ("Stack", Right),
        ("Returns", Right),
        ("Published", Right),
        ("Speed-up", Right),
        ("Verdict", Left),
    ]);
    let mut sources = Sources::default();
    for step in &scenario.steps {
        let extreme = |cycles| if is_constant { String::new() } else { thousands(cycles) };
        let best = step.published.iter().min_by_key(|published| published.cycles);
        let figures = [
            step.name.clone(),
            mean_cycles(step),
            extreme(step.cycles.min),
            extreme(step.cycles.max),
            duration(step.cycles.mean, scenario.clock_hz),
            format!("{} B", thousands(step.stack_bytes)),
            step.returned.as_ref().map(ToString::to_string).unwrap_or_default(),
            best.map(|published| sources.cite(published)).unwrap_or_default(),
            best.map(|published| format!("{:.2}x", published.cycles as f64 / step.cycles.mean))
                .unwrap_or_default(),
        ];
        table.row(
            figures.map(Cell::from).into_iter().chain([step
                .analysis
                .as_ref()
                .map(&verdict)
                .unwrap_or_default()]),
        );
    }
    (table, sources)
}

fn profile(scenario: &ScenarioReport) -> String {
    let mut table = Table::new(&[
        ("Step", Left),
        ("Function", Left),
        ("Calls", Right),
        ("Own cycles", Right),
        ("Share", Right),
        ("With callees", Right),
    ]);
    for step in &scenario.steps {
        let all: u64 = step.functions.iter().map(|function| function.self_cycles).sum();
        let share = |cycles: u64| format!("{:.1} %", 100.0 * cycles as f64 / all as f64);
        let (shown, rest) = step.functions.split_at(if step.functions.len() > PROFILE_ROWS + 1 {
            PROFILE_ROWS
        } else {
            step.functions.len()
        });
        for (index, function) in shown.iter().enumerate() {
            let label = if index == 0 { step.name.clone() } else { String::new() };
            let own = function.self_cycles;
            table.row([
                label,
                function.name.clone(),
                thousands(function.calls),
                thousands(own),
                share(own),
                thousands(function.total_cycles),
            ]);
        }
        if !rest.is_empty() {
            let own: u64 = rest.iter().map(|function| function.self_cycles).sum();
            table.row([
                String::new(),
                format!("({} more)", rest.len()),
                String::new(),
                thousands(own),
                share(own),
                String::new(),
            ]);
        }
    }
    // A step that is one function has no more to show than its cycles.
    if scenario.steps.iter().all(|step| step.functions.len() == 1) {
        String::new()
    } else {
        table.to_string()
    }
}

/// A step's notes, and then each finding that needs attention.
fn details(scenario: &ScenarioReport, step: &StepReport) -> Vec<String> {
    let mut notes = Vec::new();
    if step.inexact_runs > 0 {
        notes.push(format!(
            "inexact   {} of {} needed `max_bit_errors`",
            step.inexact_runs,
            counted(scenario.runs, "run")
        ));
    }
    let Some(analysis) = &step.analysis else {
        notes.extend(step.caveats.iter().map(|caveat| format!("caveat    {caveat}")));
        return vec![if notes.is_empty() { String::new() } else { block(&paint(BOLD, &step.name), &notes) }];
    };
    notes.extend(analysis_notes(analysis, shown_location).map(|(kind, note)| format!("{kind:9} {note}")));
    let secrets = secrets_read(analysis);
    let verdict = if analysis.verdict == Verdict::Leak { "has a" } else { "is" };
    let mut sections = vec![block(
        &format!("{} {verdict} {}; {secrets}", paint(BOLD, &step.name), painted_verdict(analysis.verdict)),
        &notes,
    )];
    sections
        .extend(diagnostics::findings(analysis.findings.iter().filter(|finding| needs_attention(finding))));
    if let Some(witness) = &analysis.witness {
        let sides = witness
            .iter()
            .map(|side| format!("# {}\n  {}", counted(side.cycles, "cycle"), replay_command(scenario, side)));
        sections.push(block(
            &format!("{} for `{}`: these two differ only in secrets", paint(BOLD, "Witness"), step.name),
            &sides.collect::<Vec<_>>(),
        ));
    }
    sections
}

pub(super) fn needs_attention(finding: &Finding) -> bool {
    finding.fails || finding.timing != Timing::Uniform
}

pub(super) fn secrets_read(analysis: &Analysis) -> String {
    match &analysis.secrets[..] {
        [] => "it reads no secret".to_owned(),
        secrets => format!("it reads the secrets in {}", quoted_list(secrets)),
    }
}

/// What a verdict rests on, each with a word for its kind.
pub(super) fn analysis_notes(
    analysis: &Analysis,
    name: PlaceNamer,
) -> impl Iterator<Item = (&'static str, String)> {
    let uniform = analysis.findings.iter().filter(|finding| !needs_attention(finding)).map(move |finding| {
        let caller = finding
            .blamed_caller
            .map(|_| format!(", called from {}", name(finding.blamed())))
            .unwrap_or_default();
        (
            "uniform",
            format!(
                "{} `{}` in {}{caller}",
                finding.kind,
                finding.instruction,
                name(&finding.place.location)
            ),
        )
    });
    let released = analysis.released.iter().map(move |release| {
        (
            "released",
            format!(
                "{} in {}: {}",
                counted(release.bits, "bit"),
                name(&release.place.location),
                release.reason
            ),
        )
    });
    super::distinct(
        super::covers::notes(analysis, name)
            .chain(uniform)
            .chain(released)
            .chain(analysis.assumptions.iter().map(|assumption| ("assumes", assumption.clone()))),
    )
    .into_iter()
}

fn block(heading: &str, lines: &[String]) -> String {
    lines.iter().fold(format!("{heading}\n"), |text, line| format!("{text}  {line}\n"))
}

pub(super) fn warnings(scenario: &ScenarioReport) -> String {
    scenario
        .warnings
        .iter()
        .map(|warning| format!("{}: {}: {warning}\n", paint(DOUBTFUL, "warning"), scenario.title()))
        .collect()
}
