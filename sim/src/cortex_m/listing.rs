//! Thumb code as a reader sees it.

use std::ops::Range;

use super::cpu::{Condition, LR, PC, SP, advance_it, it_condition};
use super::instruction::{Alu, Instruction, Op, Operand};
use super::program::FLASH_START;
use super::syntax::disassemble;
use super::timing::Pipeline;
use super::{Machine, timing};
use crate::{Class, Decoded};

impl Machine {
    /// The instructions that start in `range`. What an instruction reads as and costs depends on those
    /// before it, so they are followed from `start`. `literals` are the data among the code.
    pub(crate) fn list(&self, start: u32, range: Range<u32>, literals: &[Range<u32>]) -> Vec<Decoded> {
        let (mut pc, mut it, mut pipeline, mut listed) = (start, 0, Pipeline::default(), Vec::new());
        while let Some(instruction) = self.instruction_at(pc).filter(|_| pc < range.end) {
            let pool = literals.get(literals.partition_point(|pool| pool.end <= pc));
            if let Some(pool) = pool.filter(|pool| pool.contains(&pc)) {
                let len = if pool.end - pc >= 4 && pc.is_multiple_of(4) { 4 } else { 2 };
                listed.extend(range.contains(&pc).then(|| self.literal(pc, len)));
                (pc, it, pipeline) = (pc + len, 0, Pipeline::default());
                continue;
            }
            listed.extend(
                range.contains(&pc).then(|| self.describe(pc, instruction, it_condition(it), pipeline)),
            );
            it = if let Op::It(state) = instruction.op { state } else { advance_it(it) };
            pipeline = if instruction.op.leaves() {
                Pipeline::default()
            } else {
                Pipeline::after(instruction, true)
            };
            pc += u32::from(instruction.len);
        }
        listed
    }

    fn code(&self, pc: u32, len: u32) -> &[u8] {
        &self.program.flash[(pc - FLASH_START) as usize..][..len as usize]
    }

    fn literal(&self, pc: u32, len: u32) -> Decoded {
        let digits: String = self.code(pc, len).iter().rev().map(|byte| format!("{byte:02x}")).collect();
        Decoded {
            pc,
            len,
            text: format!(".{} 0x{digits}", if len == 4 { "word" } else { "short" }),
            class: Class::Other,
            cycles: Vec::new(),
            target: None,
            register: None,
            falls_through: false,
            jumps_indirectly: false,
        }
    }

    fn describe(
        &self,
        pc: u32,
        instruction: &Instruction,
        condition: Option<Condition>,
        pipeline: Pipeline,
    ) -> Decoded {
        let (op, len) = (&instruction.op, instruction.len.into());
        let Some((mnemonic, operands)) = disassemble(self.code(pc, len), pc) else {
            return self.literal(pc, len);
        };
        let (mut name, width) = mnemonic.split_at(mnemonic.find('.').unwrap_or(mnemonic.len()));
        if instruction.flags_written(condition.is_some()) != instruction.flags_set {
            name = name.strip_suffix('s').unwrap_or(name);
        }
        let suffix = condition.map_or("", |condition| Condition::NAMES[usize::from(condition.0)]);
        let target = match *op {
            Op::Branch { target, .. } | Op::BranchOnZero { target, .. } => Some(target),
            _ => None,
        };
        let may_stay = condition.is_some()
            || matches!(op, Op::Branch { condition: Some(_), .. } | Op::BranchOnZero { .. });
        let own = pipeline.cycles(op);
        let refill = |target, len| own + timing::refill(op, target, len);
        let mut cycles = match target {
            Some(target) => vec![refill(target, self.instruction_at(target).map_or(2, |next| next.len))],
            None if op.leaves() => vec![refill(0, 2), refill(2, 4)],
            None if matches!(op, Op::Divide { .. }) => timing::DIVISION.into(),
            None => vec![own],
        };
        if may_stay && cycles[0] != 1 {
            cycles.insert(0, 1);
        }
        let class = op.class();
        Decoded {
            pc,
            len,
            text: format!("{name}{suffix}{width} {operands}").trim_end().into(),
            class,
            cycles,
            target,
            register: None,
            falls_through: may_stay || !op.leaves() || op.links(),
            jumps_indirectly: op.leaves() && target.is_none() && class != Class::Call,
        }
    }
}

impl Op {
    /// Whether it can write the PC.
    fn leaves(&self) -> bool {
        match self {
            Self::Access(access) => access.loaded() >> PC & 1 == 1,
            _ => matches!(
                self,
                Self::Branch { .. } | Self::BranchOnZero { .. } | Self::Jump { .. } | Self::Table(_)
            ),
        }
    }

    fn class(&self) -> Class {
        match *self {
            Self::Alu { function: Alu::Add | Alu::Adc | Alu::Sub | Alu::Sbc | Alu::Rsb, .. } => {
                Class::Arithmetic
            }
            Self::Alu { function: Alu::Mov, m: Operand::Constant(_) | Operand::Shifted(_, _, 0), .. } => {
                Class::Move
            }
            Self::Copy { .. } | Self::Merge { m: Operand::Constant(_), mask: 0xffff_0000, .. } => Class::Move,
            Self::Multiply { .. } | Self::Dsp { multiplies: true, .. } => Class::Multiply,
            Self::Dsp { .. } | Self::Saturate { .. } | Self::Extend { n: Some(_), .. } => Class::Arithmetic,
            Self::Alu { .. } | Self::Merge { .. } | Self::Extend { .. } => Class::Logic,
            Self::Reverse { .. } | Self::CountZeros { .. } => Class::Logic,
            Self::Divide { .. } => Class::Divide,
            Self::Access(access) | Self::Exclusive { access, .. } => match (access.base, access.step) {
                (SP, Some(_)) if self.leaves() => Class::Call,
                (SP, Some(_)) => Class::Stack,
                (PC, _) => Class::FlashLoad,
                _ if access.load => Class::Load,
                _ => Class::Store,
            },
            Self::Branch { link: true, .. } | Self::Jump { link: true, .. } | Self::Jump { m: LR, .. } => {
                Class::Call
            }
            Self::Branch { .. }
            | Self::BranchOnZero { .. }
            | Self::Jump { .. }
            | Self::Table(_)
            | Self::It(_) => Class::Branch,
            _ => Class::Other,
        }
    }
}
