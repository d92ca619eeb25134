//! The STM32F407, through the binary.

mod calls;
mod commands;
mod compiled;
mod faults;
mod leftovers;
mod peripherals;
mod timing;
mod verdicts;

use crate::support::Project;

/// A project whose `s.toml` builds one source file for the STM32F407, and has these other keys.
fn project(file: &str, source: &str, keys: &str) -> Project {
    let scenario = format!("device = \"stm32f407\"\nbuild.sources = [\"{file}\"]\n{keys}");
    Project::new(&[(file, source), ("s.toml", &scenario)])
}

/// A project of assembly functions named `f0`, `f1` and so on. `|` ends a line, and each function
/// ends with a return.
fn assembly<S: AsRef<str>>(bodies: impl IntoIterator<Item = S>, keys: &str) -> Project {
    let functions = bodies.into_iter().enumerate().map(|(number, body)| {
        let (name, body) = (format!("f{number}"), body.as_ref());
        format!(".balign 4|.global {name}|.type {name}, %function|{name}:|{body}|bx lr|.ltorg|")
    });
    let source = "#include <avrct.h>|.syntax unified|.thumb|.fpu fpv4-sp-d16|".to_owned();
    project("f.S", &functions.fold(source, |source, function| source + &function).replace('|', "\n"), keys)
}
