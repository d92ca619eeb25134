//! Cutting a program into straight runs, and choosing each instruction's routine.

use super::execute::ALL_FLAGS;
use super::fast::{CHAIN_CYCLES, Context, Operation, Routine, Step, give_up, go_on, run, run_and_stop};
use super::program::Program;
use super::{Flag, Instruction, Op};

/// A run ends at every multiple of this many words, so that any run fits in a chain.
const MAX_RUN_WORDS: usize = CHAIN_CYCLES as usize / 4;

/// The longest sequence in `fused`. None has an instruction of two words.
const MAX_FUSED: usize = 4;

const NO_FLAGS: u8 = 0;
const CARRY: u8 = 1 << Flag::C as u8;
const ZERO: u8 = 1 << Flag::Z as u8;
const CARRY_AND_ZERO: u8 = CARRY | ZERO;
/// Z, N, V and S.
const RESULT_FLAGS: u8 = 0b1_1110;
/// Those, C and H. No routine leaves out T or I.
const ARITHMETIC_FLAGS: u8 = 0b11_1111;

impl Op {
    /// The flags that it reads and those that it always writes, if it only touches registers.
    /// Any other instruction can end the fast path, and then every flag must be right.
    #[inline(always)]
    fn flag_use(self) -> Option<(u8, u8)> {
        use Op::*;
        Some(match self {
            Add | Sub | Subi | Neg | Cp | Cpi => (NO_FLAGS, ARITHMETIC_FLAGS),
            Adc => (CARRY, ARITHMETIC_FLAGS),
            Sbc | Sbci | Cpc => (CARRY_AND_ZERO, ARITHMETIC_FLAGS),
            And | Andi | Or | Ori | Eor | Inc | Dec => (NO_FLAGS, RESULT_FLAGS),
            Com | Lsr | Asr | Adiw | Sbiw => (NO_FLAGS, CARRY | RESULT_FLAGS),
            Ror => (CARRY, CARRY | RESULT_FLAGS),
            Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => (NO_FLAGS, CARRY_AND_ZERO),
            Mov | Movw | Ldi | Swap | Bst | Bld | Nop | Bset | Bclr => (NO_FLAGS, NO_FLAGS),
            _ => return None,
        })
    }

    #[inline(always)]
    pub(super) fn reads_carry(self) -> bool {
        self.flag_use().is_some_and(|(read, _)| read & CARRY != 0)
    }

    #[inline(always)]
    pub(super) fn may_write_carry(self) -> bool {
        matches!(self, Op::Bset | Op::Bclr)
            || self.flag_use().is_some_and(|(_, written)| written & CARRY != 0)
    }

    fn written(self) -> u8 {
        self.flag_use().map_or(NO_FLAGS, |(_, written)| written)
    }

    /// The flags that are live before it, given those that are live after it.
    fn live_before(self, after: u8) -> u8 {
        match self.flag_use() {
            // A chained Z is only read on its way to the new Z.
            Some((read, written)) => after & !written | read & (after | !ZERO),
            None => ARITHMETIC_FLAGS,
        }
    }
}

macro_rules! operation {
    ($op:ident) => {{
        struct This;
        impl Operation for This {
            const OP: Op = Op::$op;
        }
        This
    }};
}

/// The routine for a sequence of operations, which sets at least the `live` flags.
macro_rules! routine {
    ($live:expr, $($op:ident)+) => {
        match $live {
            NO_FLAGS => routine!(@ NO_FLAGS, $($op)+),
            CARRY => routine!(@ CARRY, $($op)+),
            ZERO | CARRY_AND_ZERO => routine!(@ CARRY_AND_ZERO, $($op)+),
            _ => routine!(@ ALL_FLAGS, $($op)+),
        }
    };
    (@ $flags:ident, $last:ident) => {
        |context: &mut Context, steps: &[Step], thread| run::<_, $flags, false>(operation!($last), context, steps, thread, go_on)
    };
    // The compiler drops what one operation works out for flags that a later one overwrites.
    (@ $flags:ident, $first:ident $($rest:ident)+) => {
        |context: &mut Context, steps: &[Step], thread| {
            run::<_, { $flags | CARRY }, false>(operation!($first), context, steps, thread, routine!(@ $flags, $($rest)+))
        }
    };
}

/// `None` for an operation that is left to the plain path.
fn single(op: Op, live: u8) -> Option<Routine> {
    macro_rules! table {
        (by_flags: $($by_flags:ident)*; others: $($other:ident)*) => {
            match op {
                $(Op::$by_flags => Some(routine!(live, $by_flags)),)*
                $(Op::$other => Some(routine!(@ ALL_FLAGS, $other)),)*
                _ => None,
            }
        };
    }
    table! {
        by_flags: Add Adc Sub Subi Sbc Sbci Neg Cp Cpi Cpc And Andi Or Ori Eor Inc Dec Com Lsr Ror Asr Adiw Sbiw Mul Muls Mulsu;
        others: Fmul Fmuls Fmulsu Mov Movw Ldi Swap Bst Bld Nop Bset Bclr
            Ld LdInc LdDec Lds St StInc StDec Sts Push Pop Xch Las Lac Lat Lpm LpmInc Elpm
            Brbs Brbc Cpse Sbrc Sbrs Rjmp Jmp
    }
}

/// The routine for a transfer of control that an observer must hear of.
fn observed(op: Op) -> Option<Routine> {
    macro_rules! table {
        ($($op:ident)*) => {
            match op {
                $(Op::$op => Some(|context, steps, thread| run::<_, ALL_FLAGS, true>(operation!($op), context, steps, thread, go_on)),)*
                _ => None,
            }
        };
    }
    table!(Brbs Brbc Cpse Sbrc Sbrs Rjmp Jmp Ijmp Eijmp Rcall Call Icall Eicall Ret)
}

/// One routine for the first few operations, if they are a common sequence. Each comes with the
/// flags that are live after it.
fn fused(ahead: &[(Op, u8)]) -> Option<Routine> {
    macro_rules! table {
        (in_registers: $($($op:ident)+),*; others: $($($other:ident)+),*) => {
            match ahead {
                $([$((Op::$other, _)),+, ..] => Some(routine!(@ ALL_FLAGS, $($other)+)),)*
                $([$((Op::$op, _)),+, ..] => {
                    let (_, live) = ahead[[$(Op::$op),+].len() - 1];
                    Some(routine!(live & ($(Op::$op.written())|+), $($op)+))
                })*
                _ => None,
            }
        };
    }
    // Longer sequences come before those that they start with.
    table! {
        in_registers: Add Adc Adc Adc, Adc Adc Adc Adc, Lsr Ror Ror Ror, Ror Ror Ror Ror, Sub Sbc Sbc Sbc, Eor Eor Eor Eor,
            Mul Add Adc, Mul Sub Sbc, Add Adc Adc, Add Adc, Adc Adc, Sub Sbc, Sbc Sbc, Subi Sbci, Sbci Sbci, Cp Cpc, Cpc Cpc,
            Lsr Ror, Asr Ror, Ror Ror, Eor Eor, Or Or, And And, Mul Add, Mul Movw, Movw Mul, Mov Eor, Eor Adc, Adc Eor;
        others: Ld Ld Ld Ld, St St St St, Push Push Push Push, Pop Pop Pop Pop, Mov Mov Mov Mov, Movw Movw Movw Movw,
            Ld Ld, St St, LdInc LdInc, StInc StInc, LpmInc LpmInc, Push Push, Pop Pop, Mov Mov, Movw Movw, Ldi Ldi,
            Ld Eor, Ld Add, Ld Adc, Ld St, St Ld, Ld Mov, Mov Ld,
            Dec Brbc, Subi Brbc, Subi Brbs, Cpi Brbc, Cpi Brbs, Cpc Brbc, Sbiw Brbc
    }
}

/// One step for each word, and some to spare. It works backwards, since what an instruction must
/// do depends on those after it.
pub(super) fn plan(program: &Program) -> Vec<Step> {
    let words = program.slots.len();
    let mut steps = vec![Step { routine: give_up, d: 0, r: 0, k: 0, cycles: 0 }; words + 3];
    // For each word: the flags live before it; and, if it can be fused with the one before, its
    // operation and the flags live after it.
    let mut live = vec![(ARITHMETIC_FLAGS, None); words + 3];
    let mut ahead = Vec::new();
    let regions = program.regions();
    for (pc, slot) in program.slots.iter().enumerate().rev().filter(|(_, slot)| slot.runnable) {
        let instruction @ Instruction { op, d, r, mut k } = slot.instruction;
        let Some(any_routine) =
            single(op, ALL_FLAGS).or(observed(op)).filter(|_| (op, r) != (Op::Bset, Flag::I as u8))
        else {
            continue;
        };
        let next = pc + instruction.words() as usize;
        let crosses =
            |to: usize| regions.get(to).is_none_or(|&(region, watched)| watched || region != regions[pc].0);
        let is_observed = match instruction.target(pc as u32) {
            _ if instruction.is_call() => true,
            Some(target) => crosses(target as usize) || crosses(next) && !instruction.never_falls_through(),
            None if instruction.is_skip() => {
                k = program.skipped_words(pc as u32) as i32;
                crosses(next) || crosses(next + k as usize)
            }
            None => {
                instruction.never_falls_through()
                    || crosses(next)
                    || next / MAX_RUN_WORDS != pc / MAX_RUN_WORDS
            }
        };
        let ends_run = is_observed || observed(op).is_some();
        let routine = if is_observed {
            observed(op).unwrap_or(run_and_stop)
        } else if ends_run {
            live[pc].1 = Some((op, ARITHMETIC_FLAGS));
            any_routine
        } else {
            let after = live[next].0;
            live[pc] = (op.live_before(after), Some((op, after)));
            ahead.clear();
            ahead.extend(live[pc..].iter().take(MAX_FUSED).map_while(|&(_, fusable)| fusable));
            fused(&ahead).or(single(op, after & op.written())).unwrap_or(any_routine)
        };
        steps[pc] = Step {
            routine,
            d,
            r,
            k,
            cycles: u16::from(slot.cycles) + if ends_run { 0 } else { steps[next].cycles },
        };
    }
    steps
}
