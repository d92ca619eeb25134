//! Any text as the value of `--call`.
#![no_main]

use avrct_analyzer::scenario::Scenario;

libfuzzer_sys::fuzz_target!(|text: &str| {
    avrct_fuzz::resolve(Scenario::for_call(&avrct_fuzz::subject(), text));
});
