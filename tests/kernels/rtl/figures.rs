//! The generated files and reports/rtl.md are today's, and the report's figures meet their targets.

use std::fs::read_to_string;

use super::bench::{edited, rtl, script_of};
use crate::support::figures::is_updating;
use crate::support::{ended, files_under, repository};

#[test]
fn the_roms_and_the_example_keys_are_what_the_generators_make() {
    let generated = avrct_kernels::rtl::generate();
    for (name, text) in &generated {
        let stored = read_to_string(repository("kernels/rtl").join(name)).unwrap();
        assert!(stored == *text, "{name} is stale; run cargo run -p avrct-kernels --example roms");
    }
    assert_eq!(files_under("kernels/rtl/rom").len() + files_under("kernels/rtl/keys").len(), generated.len());
}

/// `scripts/reports` picks this by its name, and has it rewrite them.
#[test]
fn the_avr_columns_of_the_engines_reports_are_current() {
    let arguments = ["report", "--only-avr", "--check"];
    rtl(&arguments[..if is_updating() { 2 } else { 3 }]).expect(0);
}

#[test]
fn a_stale_report_is_noticed_and_rewritten() {
    let copy = edited("reports/rtl.md", "| `bliss-iv` | ", "| `bliss-iv` | 9");
    let report = |options: &[&str]| ended(script_of(&copy).args(["report", "--only-avr"]).args(options));
    report(&["--check"]).expect(2).says(&["is stale", "`bliss-iv`"]);
    report(&[]).expect(0).says(&["\"changed\": true"]);
    assert!(!copy.read("reports/rtl.md").contains("| `bliss-iv` | 9"));
}

#[test]
#[ignore = "simulates and synthesizes every row, in about eight minutes of CPU time"]
fn the_report_has_todays_cycles_and_area() {
    rtl(&["report", "--check"]).expect(0);
}

/// The targets are half of the paper's cycles, 4 and 12 for a sample, and the paper's area. That area is well
/// within the XC6SLX25.
#[test]
fn the_reported_figures_meet_their_targets() {
    let report = read_to_string(repository("reports/rtl.md")).unwrap();
    // Ours and the paper's in turn: cycles, LUTs, flip-flops, block RAMs and DSPs.
    let row = |title: &str| -> Vec<f64> {
        let cells = report.lines().find_map(|line| line.strip_prefix(&format!("| {title} | "))).unwrap();
        cells.split_terminator('|').map(|cell| cell.trim().replace(',', "").parse().unwrap()).collect()
    };
    let signers = ["I", "III", "IV", "I, Huffman", "I, Bernoulli"].map(|name| format!("Sign {name}"));
    let verifiers = ["I", "III", "IV", "I, Huffman"].map(|name| format!("Verify {name}"));
    for title in signers.iter().chain(&verifiers) {
        let figures = row(title);
        assert!(figures.len() == 10 && figures.chunks(2).all(|pair| pair[0] <= pair[1]), "{title}");
        // The Huffman encoder and the Bernoulli samplers add to the signer's time, and have only the limit.
        assert!(title.starts_with("Sign I, ") || figures[0] <= figures[1] / 2.0, "{title}");
    }
    for (sampler, target) in [("CDT I", 4.0), ("CDT III", 4.0), ("CDT IV", 4.0), ("Bernoulli", 12.0)] {
        assert!(row(&format!("A sample, {sampler}"))[0] <= target, "{sampler}");
    }
}
