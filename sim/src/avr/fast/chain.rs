//! Running a chain of handlers.

use super::bus::{SramBus, TrackingBus};
use super::{FastHooks, FastPlan};
use crate::avr::isa::execute::{Flow, execute};
use crate::avr::isa::timing::TAKEN_BRANCH;
use crate::avr::{Cpu, Flag, Instruction, Machine, Op};
use crate::{Retired, Transfer};

/// The most cycles in one chain of handlers. It bounds the stack where a call stays a call.
pub(super) const CHAIN_CYCLES: u64 = 4096;

/// Runs the first step, and goes on from there. It is handed a copy of C, because going through
/// memory would make each addition wait for the one before it.
pub(super) type Handler<C> = fn(&mut Chain<C>, &[ThreadedOp<C>], Carry);

/// As wide as a host register, or each handler would widen it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Carry {
    Clear,
    Set,
}

impl Carry {
    #[inline(always)]
    fn of(cpu: &Cpu) -> Self {
        if cpu.flag(Flag::C) { Self::Set } else { Self::Clear }
    }
}

/// An operation as a type, with the operands that are known in advance.
pub(super) trait Operation {
    const OP: Op;
    const D: Option<u8>;
    /// Or [`SAME`]. For a call or a return, the bytes of the return address.
    const R: Option<u8>;
    /// Whether the hooks must hear of it.
    const OBSERVED: bool;
}

/// In place of the operand `r`: the same register as `d`.
pub(super) const SAME: u8 = 32;

macro_rules! field {
    ($($value:ident)*) => {
        /// A five-bit operand. Its type tells the compiler that it needs no check as an index.
        #[derive(Clone, Copy)]
        pub(super) enum Field { $($value),* }

        impl Field {
            pub fn new(value: u8) -> Self {
                [$(Self::$value),*][usize::from(value)]
            }
        }
    };
}
field!(R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R16 R17 R18 R19 R20 R21 R22 R23 R24 R25 R26 R27 R28 R29 R30 R31);

/// The instruction at one word address, as the fast path runs it.
pub(super) struct ThreadedOp<C: FastHooks> {
    pub handler: Handler<C>,
    pub d: Field,
    pub r: Field,
    /// The operand `k`, above a byte for [`Self::code`]. For a skip, the words that it skips.
    pub k_and_code: i32,
    /// The cycles from here to the end of the run, if it neither branches nor skips.
    pub cycles: u16,
}

impl<C: FastHooks> ThreadedOp<C> {
    /// See [`super::unrolled`].
    #[inline(always)]
    pub fn code(&self) -> u8 {
        self.k_and_code as u8
    }
}

pub(super) struct Chain<'a, 's, C: FastHooks> {
    pub cpu: Cpu,
    bus: SramBus<'a>,
    hooks: C::State<'s>,
    steps: &'a [ThreadedOp<C>],
    /// The cycles that the chain has left after the present run.
    budget: i64,
    /// When a chain has ended: the instruction that comes next, and whether it is for the plain path.
    next: u32,
    gave_up: bool,
    /// The transfer with which it ended, if the hooks declined that.
    declined: Option<Retired>,
    /// The cycle on which the budget would be zero.
    end: u64,
}

impl<C: FastHooks> Chain<'_, '_, C> {
    /// The word address of the first of the remaining steps.
    #[inline(always)]
    fn address(&self, steps: &[ThreadedOp<C>]) -> u32 {
        (self.steps.len() - steps.len()) as u32
    }

    /// Ends a run with the instruction at `pc`, which took `extra` cycles more than was paid.
    #[inline(always)]
    fn leave<O: Operation>(&mut self, pc: u32, next: u32, transfer: Transfer, extra: u64, carry: Carry) {
        let budget = self.budget - extra as i64;
        if O::OBSERVED {
            let retired = self.retired(pc, next, transfer, budget);
            if !C::follow_usual(&mut self.hooks, &retired) {
                self.budget = budget;
                return self.follow_unusual(pc, next, transfer, carry);
            }
        }
        self.start_run(next, budget, carry)
    }

    #[cold]
    #[inline(never)]
    fn follow_unusual(&mut self, pc: u32, next: u32, transfer: Transfer, carry: Carry) {
        let retired = self.retired(pc, next, transfer, self.budget);
        if C::follow_unusual(&mut self.hooks, &retired) {
            self.start_run(next, self.budget, carry)
        } else {
            (self.next, self.declined) = (next, Some(retired));
        }
    }

    #[inline(always)]
    fn retired(&self, pc: u32, next: u32, transfer: Transfer, budget: i64) -> Retired {
        let (cycle, sp) = (self.end.wrapping_sub(budget as u64), self.cpu.sp.into());
        Retired { pc: 2 * pc, next: 2 * next, cycle, sp, transfer }
    }

    /// Pays for the run at word address `pc` and starts it, if it is within the budget.
    #[inline(always)]
    fn start_run(&mut self, pc: u32, budget: i64, carry: Carry) {
        match self.steps.get(pc as usize).map(|first| budget - i64::from(first.cycles)) {
            Some(left @ 0..) => {
                self.budget = left;
                go_on(self, &self.steps[pc as usize..], carry)
            }
            _ => (self.next, self.budget) = (pc, budget),
        }
    }
}

/// Leaves the first step to the plain path, and refunds the rest of its run.
#[cold]
#[inline(never)]
pub(super) fn give_up<C: FastHooks>(chain: &mut Chain<C>, steps: &[ThreadedOp<C>], _carry: Carry) {
    chain.budget += steps.first().map_or(0, |step| i64::from(step.cycles));
    (chain.next, chain.gave_up) = (chain.address(steps), true);
}

/// Calls [`give_up`] after giving a pointer its old halves.
#[cold]
#[inline(never)]
pub(super) fn take_back<C: FastHooks>(
    chain: &mut Chain<C>,
    steps: &[ThreadedOp<C>],
    pointer: u8,
    low: u8,
    high: u8,
) {
    chain.cpu.set_pair(pointer, u16::from_le_bytes([low, high]));
    give_up(chain, steps, Carry::Clear)
}

/// Goes on with the next step's own handler.
#[inline(always)]
pub(super) fn go_on<C: FastHooks>(chain: &mut Chain<C>, steps: &[ThreadedOp<C>], carry: Carry) {
    (steps[0].handler)(chain, steps, carry)
}

/// What became of one operation.
pub(super) enum Ran<'s, C: FastHooks> {
    /// Its run goes on with these steps, and this C.
    Next(&'s [ThreadedOp<C>], Carry),
    /// It needs the plain path, and has changed nothing.
    Not,
    /// It ended its run, and the rest of the chain has run too.
    Last,
}

/// Runs the first step as one operation, setting only the `LIVE` flags.
#[inline(always)]
pub(super) fn run<'s, O: Operation, C: FastHooks, const LIVE: u8>(
    _: O,
    chain: &mut Chain<C>,
    steps: &'s [ThreadedOp<C>],
    mut carry: Carry,
) -> Ran<'s, C> {
    let (op, step, pc) = (O::OP, &steps[0], chain.address(steps));
    let d = O::D.unwrap_or(step.d as u8);
    let r = if O::R == Some(SAME) { d } else { O::R.unwrap_or(step.r as u8) };
    // The host loads a byte in one instruction, and the whole in two.
    let is_byte = matches!(op, Op::Ld | Op::St | Op::Adiw | Op::Sbiw);
    let k = (step.k_and_code >> 8) & if is_byte { 0xff } else { -1 };
    let instruction = Instruction { op, d, r, k };
    if op.reads_carry() {
        chain.cpu.set_flag(Flag::C, carry == Carry::Set);
    }
    let Some(note) = C::before::<LIVE>(&mut chain.hooks, op, instruction, &chain.cpu, 2 * pc) else {
        return Ran::Not;
    };
    let mut bus = TrackingBus { bus: &mut chain.bus, pc_bytes: r.into(), accessed: None };
    let Ok(flow) = execute::<_, LIVE>(&mut chain.cpu, &mut bus, op, instruction, pc) else {
        return Ran::Not;
    };
    if let Some(address) = bus.accessed {
        C::accessed(&mut chain.hooks, op, instruction, address, note);
    }
    if op.may_write_carry() && LIVE & Flag::CARRY != 0 {
        carry = Carry::of(&chain.cpu);
    }
    // Each way has its own jump to the next handler, which the host predicts apart from the others.
    match flow {
        Flow::Next if !O::OBSERVED => return Ran::Next(&steps[op.words() as usize..], carry),
        Flow::Next | Flow::Stay => chain.leave::<O>(pc, pc + op.words(), Transfer::Next, 0, carry),
        Flow::Skip => chain.leave::<O>(pc, pc + 1 + k as u32, Transfer::Jump, k as u64, carry),
        Flow::Branch(target) => chain.leave::<O>(pc, target, Transfer::Jump, TAKEN_BRANCH, carry),
        Flow::Jump(target) => chain.leave::<O>(pc, target, Transfer::Jump, 0, carry),
        Flow::Call(target) => chain.leave::<O>(pc, target, Transfer::Call, 0, carry),
        Flow::Return(target) => chain.leave::<O>(pc, target, Transfer::Return, 0, carry),
    }
    Ran::Last
}

impl Machine {
    /// Runs as many instructions as the fast path can, which all start before cycle `limit`. It may
    /// run none. `plan` must have been made for this machine's program. Gives the transfer with
    /// which it stopped, if the hooks declined that.
    #[inline(never)]
    pub fn run_fast<C: FastHooks>(
        &mut self,
        plan: &FastPlan<C>,
        hooks: C::State<'_>,
        limit: u64,
    ) -> Option<Retired> {
        if self.asleep || self.interrupts_held() || self.system.peripherals.redirects_lpm {
            return None;
        }
        let deadline = self.next_event().min(limit);
        let paged = self.device.wide_data && self.cpu.extensions[..Cpu::EIND] != [0; 4];
        let bus = SramBus {
            sram: if paged { &mut [] } else { &mut self.system.sram },
            sram_start: self.device.sram_start,
            flash: &self.flash,
            flash_page_mask: self.device.flash_page_mask(),
            stack_floor: self.system.stack.fast_floor(),
        };
        let mut chain = Chain {
            cpu: self.cpu.clone(),
            bus,
            hooks,
            steps: &plan.steps,
            budget: 0,
            next: self.pc,
            gave_up: false,
            declined: None,
            end: 0,
        };
        loop {
            let (began, granted) = (self.cycle, deadline.saturating_sub(self.cycle).min(CHAIN_CYCLES) as i64);
            chain.end = began + granted as u64;
            chain.start_run(chain.next, granted, Carry::of(&chain.cpu));
            self.cycle = chain.end.wrapping_sub(chain.budget as u64);
            if chain.gave_up || chain.declined.is_some() || self.cycle == began {
                break;
            }
        }
        (self.cpu, self.pc) = (chain.cpu, chain.next);
        chain.declined
    }
}
