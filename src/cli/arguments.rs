//! The commands and their options.

use std::path::PathBuf;

use avrct::api::Selection;
use avrct_analyzer::model::Kind;
use avrct_analyzer::plan::{CLOCK_HZ, MAX_RUNS, Overrides};
use avrct_analyzer::scenario::value::parse_integer;
use clap::builder::{NonEmptyStringValueParser, PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand, value_parser};
use clap_complete::Shell;

use super::init::Init;
use super::profile::Profile;
use super::trace::Trace;

/// The solver's memory grows with its budget.
const MAX_EFFORT: i64 = 1_000;

const EXIT_STATUSES: &str = "Exit status: 0 all passed, 1 a gate failed, 2 bad input, 3 the firmware faulted.

Example: avrct check rlwe-ia";

/// A cycle-accurate AVR simulator and constant-time analyzer
#[derive(Parser)]
#[command(name = "avrct", version, after_help = EXIT_STATUSES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Count cycles and stack, check outputs and budgets, and profile by function
    #[command(after_help = "Example: avrct run rlwe-ia --variant tuned --runs 100")]
    Run(Measure),
    /// Do all that `run` does, and give each step a constant-time verdict
    #[command(after_help = "Example: avrct check fw.elf --call 'memcmp(secret[16], public[16], 16)'")]
    Check(Check),
    /// Show a scenario's variants side by side
    #[command(after_help = "Example: avrct compare ntt-256")]
    Compare(Compare),
    /// Do all that `check` does, and write it up as a web page and as Markdown, with plots
    #[command(after_help = "Example: avrct report rlwe-ia ntt-256 -o report")]
    Report(Publish),
    /// Show where one run's cycles go: by function, source line, instruction class or instruction
    #[command(after_help = "Example: avrct profile rlwe-ia --variant tuned --step encrypt")]
    Profile(Profile),
    /// Record every instruction of a run, show it, or find where two runs part
    #[command(subcommand, after_help = "Example: avrct trace record rlwe-ia -o rlwe.trace")]
    Trace(Trace),
    /// Run a whole firmware from reset, with its serial port on standard input and output
    #[command(after_help = "Example: echo hello | avrct exec sketch.hex --device atmega328p")]
    Exec(Exec),
    /// List a firmware's instructions with their cycles
    #[command(after_help = "Example: avrct disasm fw.elf memcmp")]
    Disasm(Disasm),
    /// Write a scenario's firmware as ELF and Intel HEX
    #[command(after_help = "Example: avrct build rlwe-ia --variant tuned -o firmware")]
    Build(Build),
    /// List the built-in scenarios and the families of devices
    #[command(after_help = "Example: avrct list --devices 'avr*db'")]
    List(List),
    /// Write a starter project, or a copy of a built-in scenario to edit
    #[command(after_help = "Example: avrct init ntt-256 -o my-ntt")]
    Init(Init),
    /// Print a shell's completion script
    #[command(
        after_help = "Example: avrct completions bash > ~/.local/share/bash-completion/completions/avrct"
    )]
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Cli {
    pub fn completions(shell: Shell) -> String {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::command(), "avrct", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    }
}

#[derive(Args)]
pub struct Choice {
    /// A scenario file, a folder of them, or a built-in name; with --call, an ELF or source file
    #[arg(required = true, value_name = "SCENARIO")]
    pub scenarios: Vec<PathBuf>,
    /// Take only this variant; may be repeated
    #[arg(long = "variant", value_name = "NAME")]
    pub variants: Vec<String>,
    /// Use this device in place of the scenario's or the firmware's
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
}

impl Choice {
    pub fn selection(&self) -> Selection {
        Selection { scenarios: self.scenarios.clone(), variants: self.variants.clone(), call: None }
    }
}

#[derive(Args)]
pub struct Setup {
    #[command(flatten)]
    pub choice: Choice,
    /// Call one function of an ELF or source file, with secret[N], public[N], out[N] and numbers as arguments
    #[arg(long, value_name = "CALL")]
    pub call: Option<String>,
    /// The CPU's clock, for times, the watchdog and the EEPROM
    #[arg(long, value_name = "HZ", value_parser = parse_clock)]
    pub clock: Option<u32>,
    /// The seed of the random data
    #[arg(long, value_name = "N", value_parser = parse_seed)]
    pub seed: Option<u64>,
    /// Replace an entry's contents, or the seed of a stub or of `adc`: at the start, or as STEP.NAME before a step
    #[arg(long = "set", value_name = "NAME=HEX")]
    pub sets: Vec<String>,
}

impl Setup {
    pub fn selection(&self) -> Selection {
        Selection { call: self.call.clone(), ..self.choice.selection() }
    }

    pub fn overrides(&self) -> Overrides {
        let (device, sets) = (self.choice.device.clone(), self.sets.clone());
        Overrides { seed: self.seed, clock_hz: self.clock, device, sets, ..Overrides::default() }
    }
}

#[derive(Args)]
pub struct Measure {
    #[command(flatten)]
    pub setup: Setup,
    /// How many times to run the steps, each time with new random data
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_RUNS))]
    pub runs: Option<u64>,
    /// Also write a JUnit report; - is standard output
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write the steps' line and branch coverage in LCOV's format; - is standard output
    #[arg(long, value_name = "FILE")]
    pub lcov: Option<PathBuf>,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub measure: Measure,
    /// Fail on findings of this kind even when their timing is uniform; may be repeated
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind_parser())]
    pub deny: Vec<Kind>,
    /// Give the solver this many times its usual budget; 0 leaves all to taint and the search for witnesses
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(..=MAX_EFFORT))]
    pub effort: u32,
    /// Also write the findings as SARIF 2.1.0; - is standard output
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub analysis: Compare,
    /// Tolerate the findings in this file, and fail on a new one or a rise in cycles
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write today's findings and cycles to the baseline
    #[arg(long, requires = "baseline")]
    pub update_baseline: bool,
}

#[derive(Args)]
pub struct Publish {
    /// The folder for index.html, index.md and the plots
    #[arg(short, long, value_name = "DIR", value_parser = folder_parser())]
    pub output: PathBuf,
    #[command(flatten)]
    pub check: Check,
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pub choice: Choice,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR", value_parser = folder_parser())]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct FirmwareFile {
    /// An ELF or Intel HEX file
    pub firmware: PathBuf,
    /// The device, where the file names none or another
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
}

#[derive(Args)]
pub struct Exec {
    #[command(flatten)]
    pub file: FirmwareFile,
    /// Wait for avr-gdb on this loopback port; 0 picks a free one [default: 1234]
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "1234")]
    pub gdb: Option<u16>,
    /// Fault after this many cycles [default: 2,000,000,000; none at a terminal or with --gdb]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub cycle_limit: Option<u64>,
    /// Exit with 1 unless main returns 0, or exit is called with 0
    #[arg(long)]
    pub exit_code: bool,
    /// Exit with 0 once the serial output holds this text, and with 1 if the firmware ends first
    #[arg(long, value_name = "TEXT", conflicts_with = "gdb", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
    pub until: Option<String>,
    /// The CPU's clock, for the time, the baud rate, the watchdog and the EEPROM
    #[arg(long, value_name = "HZ", value_parser = parse_clock)]
    pub clock: Option<u32>,
    /// The seed of the ADC's noise
    #[arg(long, value_name = "N", value_parser = parse_seed, default_value = "0")]
    pub seed: u64,
    /// Let the stack enter static data, where an RTOS keeps its tasks' stacks
    #[arg(long)]
    pub no_stack_check: bool,
}

#[derive(Args)]
pub struct Disasm {
    #[command(flatten)]
    pub file: FirmwareFile,
    /// List only this function
    pub function: Option<String>,
}

#[derive(Args)]
pub struct List {
    /// List the devices, or those whose name or core holds this pattern, in which * is any text
    #[arg(long, value_name = "PATTERN", num_args = 0..=1, default_missing_value = "")]
    pub devices: Option<String>,
}

fn parse_seed(text: &str) -> Result<u64, &'static str> {
    parse_integer(text).and_then(|seed| seed.try_into().ok()).ok_or("a seed is an integer from 0 to 2^64 - 1")
}

fn parse_clock(text: &str) -> Result<u32, String> {
    let hz = parse_integer(text).and_then(|hz| hz.try_into().ok()).filter(|hz| CLOCK_HZ.contains(hz));
    hz.ok_or_else(|| {
        format!("a clock is a number of Hz from {} to {}, such as 16000000", CLOCK_HZ.start(), CLOCK_HZ.end())
    })
}

/// A folder to write into. Other outputs take `-` for standard output, so it is no folder's name either.
pub fn folder_parser() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        (path.as_os_str() != "-")
            .then_some(path)
            .ok_or("several files cannot go to standard output; name a folder")
    })
}

fn kind_parser() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(["branch", "address", "latency", "residue"])
        .try_map(|name| serde_json::from_value(name.into()))
}
