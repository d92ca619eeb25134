//! Any text as a scenario file.
#![no_main]

use avrct_analyzer::scenario::Scenario;

libfuzzer_sys::fuzz_target!(|text: &str| {
    avrct_fuzz::resolve(Scenario::parse("fuzzed", "fuzzed.toml", ".".as_ref(), text));
});
