//! Runs `scripts/rtl`, and the commands of kernels/rtl/tools/bench.cpp on a module.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use avrct_kernels::bliss::Set;

use crate::support::{Ended, Project, ended, files_under, repository};

pub fn rtl(arguments: &[&str]) -> Ended {
    ended(Command::new(repository("scripts/rtl")).args(arguments))
}

/// A copy of the engine and its tools, with one text of one file replaced.
pub fn edited(file: &str, old: &str, new: &str) -> Project {
    let project = Project::new(&[]);
    let others = ["scripts/rtl", "reports/rtl.md", "docs/kernels/bliss.md"].map(repository);
    for path in files_under("kernels/rtl").into_iter().chain(others) {
        let copy = project.path(path.strip_prefix(repository("")).unwrap().to_str().unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(path, copy).unwrap();
    }
    project.edit(file, old, new);
    project
}

/// The `scripts/rtl` of such a copy, with a cache of its own.
pub fn script_of(project: &Project) -> Command {
    let mut command = Command::new("bash");
    command.arg(project.path("scripts/rtl")).env_remove("CARGO_TARGET_DIR");
    command
}

/// What a `take` or a `get` gave.
#[derive(Debug, PartialEq)]
pub struct Reply {
    pub cycles: u64,
    pub values: Vec<u64>,
}

impl Reply {
    /// The values, in two's complement of this width.
    pub fn signed(&self, bits: u32) -> Vec<i32> {
        self.values.iter().map(|&value| field(value, 0, bits)).collect()
    }

    /// The values, as this many little-endian bytes each.
    pub fn bytes(&self, width: usize) -> Vec<u8> {
        self.values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(width)).collect()
    }
}

/// A signed part of a word.
pub fn field(word: u64, lowest: u32, bits: u32) -> i32 {
    ((word << (64 - lowest - bits)) as i64 >> (64 - bits)) as i32
}

/// Values with their widths as one word, the first highest.
pub fn joined(fields: &[(i32, u32)]) -> u64 {
    fields.iter().fold(0, |word, &(value, bits)| word << bits | value as u64 & ((1 << bits) - 1))
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u16> {
    bytes.as_chunks().0.iter().map(|&word| u16::from_le_bytes(word))
}

/// A module with its parameters, and the commands so far.
pub struct Bench {
    design: String,
    commands: String,
}

impl Bench {
    pub fn new(design: &str) -> Self {
        Self { design: design.into(), commands: String::new() }
    }

    pub fn for_set(module: &str, set: Set) -> Self {
        Self::new(&format!("{module} SET={}", set.number))
    }

    /// Adds commands, parted by semicolons.
    pub fn then(&mut self, commands: &str) -> &mut Self {
        writeln!(self.commands, "{}", commands.replace(';', "\n")).unwrap();
        self
    }

    pub fn set(&mut self, port: &str, value: impl Into<i128>) -> &mut Self {
        self.then(&format!("set {port} {:x}", value.into()))
    }

    pub fn feed(&mut self, stream: &str, values: impl IntoIterator<Item: Into<i128>>) -> &mut Self {
        write!(self.commands, "feed {stream}").unwrap();
        values.into_iter().for_each(|value| write!(self.commands, " {:x}", value.into()).unwrap());
        self.then("")
    }

    pub fn feed_bytes(&mut self, stream: &str, bytes: &[u8]) -> &mut Self {
        self.feed(stream, bytes.iter().copied())
    }

    /// The transfer that ends a message has no byte, so its data must not count.
    pub fn feed_message(&mut self, message: &[u8]) -> &mut Self {
        self.feed_bytes("message", &[message, &[0x5A]].concat())
    }

    pub fn feed_seed(&mut self, seed: &[u8]) -> &mut Self {
        self.feed("seed", [i128::from_le_bytes(seed.try_into().unwrap())])
    }

    pub fn take(&mut self, stream: &str, count: usize) -> &mut Self {
        self.then(&format!("take {stream} {count}"))
    }

    pub fn run(&self) -> Vec<Reply> {
        self.run_with(Command::new(repository("scripts/rtl")), &[])
    }

    pub fn run_with(&self, mut script: Command, options: &[&str]) -> Vec<Reply> {
        let input = tempfile::NamedTempFile::new().unwrap();
        fs::write(&input, &self.commands).unwrap();
        script.arg("bench").args(options).arg(&self.design).stdin(input.reopen().unwrap());
        let reply = |line: &str| {
            let (cycles, values) = line.split_once(' ').unwrap();
            let values = values.split(' ').map(|value| u64::from_str_radix(value, 16).unwrap()).collect();
            Reply { cycles: cycles.parse().unwrap(), values }
        };
        ended(&mut script).expect(0).stdout.lines().map(reply).collect()
    }

    /// The values of all replies in a row.
    pub fn values(&self) -> Vec<u64> {
        self.run().into_iter().flat_map(|reply| reply.values).collect()
    }
}

/// Names the first difference, where `assert_eq!` would print thousands of values.
#[track_caller]
pub fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert!(found.len() == expected.len() && !found.is_empty(), "{} of {}", found.len(), expected.len());
    for (number, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "number {number}");
    }
}
