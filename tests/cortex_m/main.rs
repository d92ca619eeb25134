//! The STM32F407, through the binary. Without the feature, only how that build answers.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "cortex-m")]
mod calls;
#[cfg(feature = "cortex-m")]
mod commands;
#[cfg(feature = "cortex-m")]
mod compiled;
#[cfg(feature = "cortex-m")]
mod faults;
#[cfg(feature = "cortex-m")]
mod leftovers;
#[cfg(feature = "cortex-m")]
mod peripherals;
#[cfg(feature = "cortex-m")]
mod timing;
#[cfg(feature = "cortex-m")]
mod verdicts;

#[cfg(not(feature = "cortex-m"))]
mod without_the_feature;

use support::Project;

/// A project whose `s.toml` builds one source file for the STM32F407, and has these other keys.
fn project(file: &str, source: &str, keys: &str) -> Project {
    let scenario = format!("device = \"stm32f407\"\nbuild.sources = [\"{file}\"]\n{keys}");
    Project::new(&[(file, source), ("s.toml", &scenario)])
}

/// A project of assembly functions named `f0`, `f1` and so on. `|` ends a line, and each function
/// ends with a return.
#[cfg(feature = "cortex-m")]
fn assembly<S: AsRef<str>>(bodies: impl IntoIterator<Item = S>, keys: &str) -> Project {
    let functions = bodies.into_iter().enumerate().map(|(number, body)| {
        let (name, body) = (format!("f{number}"), body.as_ref());
        format!(".balign 4|.global {name}|.type {name}, %function|{name}:|{body}|bx lr|.ltorg|")
    });
    let source = "#include <avrct.h>|.syntax unified|.thumb|.fpu fpv4-sp-d16|".to_owned();
    project("f.S", &functions.fold(source, |source, function| source + &function).replace('|', "\n"), keys)
}
