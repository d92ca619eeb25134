//! Instructions with their function and source line, looked up once each.

use std::collections::HashMap;
use std::path::PathBuf;

use avrct_sim::Class;

use crate::base::source_lines;
use crate::model::Listed;
use crate::plan::Plan;

/// Generated sources can have lines of any length.
const MAX_SOURCE_LETTERS: usize = 200;

/// The instructions that have been asked for, numbered in that order.
pub(crate) struct Listing<'a> {
    plan: &'a Plan,
    pub listed: Vec<Listed>,
    numbers: HashMap<u32, usize>,
    /// The number after the last one that was asked for, which is the usual next one.
    expected: usize,
    /// The lines of each source file.
    sources: HashMap<PathBuf, Vec<String>>,
}

impl<'a> Listing<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, listed: Vec::new(), numbers: HashMap::new(), expected: 0, sources: HashMap::new() }
    }

    /// The index into `listed` of the instruction at `pc`.
    #[inline]
    pub fn number(&mut self, pc: u32) -> usize {
        let number = match self.listed.get(self.expected) {
            Some(listed) if listed.pc == pc => self.expected,
            _ => self.numbers.get(&pc).copied().unwrap_or_else(|| self.add(pc)),
        };
        self.expected = number + 1;
        number
    }

    #[cold]
    fn add(&mut self, pc: u32) -> usize {
        let plan = self.plan;
        let (instruction, bytes, class) = decode(plan, pc);
        let is_stub = plan.stubs.iter().any(|stub| stub.address == pc);
        let mut locations = plan.locator.locate(&plan.firmware, pc);
        let innermost = locations[0].clone();
        locations.pop();
        let source = innermost.path.zip(innermost.line).and_then(|(path, line)| self.source_line(path, line));
        self.listed.push(Listed {
            pc,
            bytes: hex::encode(bytes),
            instruction: if is_stub { "(stub)".into() } else { instruction },
            class: if is_stub { Class::Call } else { class }.name().into(),
            function: plan.firmware.functions.at(pc).name.clone(),
            inlined: locations.into_iter().map(|location| location.function).collect(),
            file: innermost.file,
            line: innermost.line,
            source,
        });
        self.numbers.insert(pc, self.listed.len() - 1);
        self.listed.len() - 1
    }

    fn source_line(&mut self, path: PathBuf, line: u32) -> Option<String> {
        let lines = self.sources.entry(path).or_insert_with_key(|path| {
            let shorten = |line: &String| line.trim().chars().take(MAX_SOURCE_LETTERS).collect();
            source_lines(path).iter().map(shorten).collect()
        });
        lines.get((line as usize).checked_sub(1)?).cloned()
    }
}

/// The text, encoding and class of the instruction at `pc`.
fn decode(plan: &Plan, pc: u32) -> (String, &[u8], Class) {
    match plan.firmware.decode(plan.booted(), pc) {
        Some(decoded) => (decoded.text, plan.firmware.bytes(pc..pc + decoded.len), decoded.class),
        None => ("(no code)".into(), &[], Class::Other),
    }
}
