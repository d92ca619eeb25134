//! The fast path: straight runs of instructions, paid for in advance, on a bus that is only SRAM.
//!
//! Each word of the program has a routine: [`execute`], specialised for one operation or a few, and
//! for the flags that anything will read. A routine ends by calling the next, which the compiler
//! turns into a jump. Whatever needs more (I/O, a new stack depth, a fault, an event that is due)
//! ends the fast path just before the instruction, and the plain path runs it.

use super::execute::{ALL_FLAGS, Bus, Flow, execute};
use super::program::Slot;
use super::timing::TAKEN_BRANCH;
use super::{Cpu, Flag, Instruction, Machine, Op};
use crate::{Observer, Retired, Transfer};

/// The most cycles in one chain of routines. It bounds the stack of a build whose calls stay calls.
pub(super) const CHAIN_CYCLES: u64 = 1024;

/// Runs the first step, and goes on from there.
pub(super) type Routine = fn(&mut Context, &[Step], Thread) -> Exit;

/// An operation as a type.
pub(super) trait Operation {
    const OP: Op;
}

/// What is handed from routine to routine in the host's registers.
#[derive(Clone, Copy)]
pub(super) struct Thread {
    /// The cycles that the chain has left after the present run.
    budget: i64,
    /// A copy of C. Going through memory would make each addition wait for the one before it.
    carry: bool,
}

/// The instruction at one word address, as the fast path runs it.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub routine: Routine,
    pub d: u8,
    pub r: u8,
    /// For a skip, the words that it skips.
    pub k: i32,
    /// The cycles from here to the end of the run, if it neither branches nor skips.
    pub cycles: u16,
}

pub(super) struct Context<'a> {
    cpu: Cpu,
    bus: SramBus<'a>,
    steps: &'a [Step],
    slots: &'a [Slot],
    /// When a chain has ended: its budget, its last instruction, and the one that comes next.
    budget: i64,
    last: u32,
    next: u32,
}

/// Why a chain ended.
#[derive(Clone, Copy)]
pub(super) enum Exit {
    /// The next instruction is for the plain path.
    GaveUp,
    /// The next run is not within the budget.
    Spent,
    /// The observer must hear of the last instruction.
    Observed(Transfer),
}

struct SramBus<'a> {
    sram: &'a mut [u8],
    sram_start: u32,
    flash: &'a [u8],
    flash_page_mask: u8,
    stack_floor: u32,
    pc_bytes: u32,
}

/// The instruction needs the plain path.
struct GiveUp;

impl Bus for SramBus<'_> {
    type Error = GiveUp;

    #[inline(always)]
    fn pc_bytes(&self) -> u32 {
        if self.pc_bytes == 3 { 3 } else { 2 }
    }

    /// Any I/O address will do, as none is in SRAM.
    #[inline(always)]
    fn io_base(&self) -> u32 {
        0
    }

    #[inline(always)]
    fn flash_page_mask(&self) -> u8 {
        self.flash_page_mask
    }

    #[inline(always)]
    fn wide_data(&self) -> bool {
        false
    }

    #[inline(always)]
    fn load(&mut self, _: &mut Cpu, address: u32) -> Result<u8, GiveUp> {
        self.exchange_cell(address).copied()
    }

    #[inline(always)]
    fn store(&mut self, _: &mut Cpu, address: u32, value: u8) -> Result<(), GiveUp> {
        self.exchange_cell(address).map(|cell| *cell = value)
    }

    #[inline(always)]
    fn exchange_cell(&mut self, address: u32) -> Result<&mut u8, GiveUp> {
        self.sram.get_mut(address.wrapping_sub(self.sram_start) as usize).ok_or(GiveUp)
    }

    #[inline(always)]
    fn load_flash(&mut self, address: u32) -> Result<u8, GiveUp> {
        self.flash.get(address as usize).copied().ok_or(GiveUp)
    }

    #[inline(always)]
    fn claim_stack(&mut self, address: u32) -> Result<(), GiveUp> {
        if address >= self.stack_floor { Ok(()) } else { Err(GiveUp) }
    }
}

impl Context<'_> {
    /// The word address of the first of the remaining steps.
    #[inline(always)]
    fn address(&self, steps: &[Step]) -> u32 {
        (self.steps.len() - steps.len()) as u32
    }

    #[inline(always)]
    fn exit(&mut self, exit: Exit, next: u32, budget: i64) -> Exit {
        (self.next, self.budget) = (next, budget);
        exit
    }

    /// Ends a run with the instruction at `last`.
    #[inline(always)]
    fn leave<const OBSERVED: bool>(
        &mut self,
        last: u32,
        next: u32,
        transfer: Transfer,
        thread: Thread,
    ) -> Exit {
        if !OBSERVED {
            return self.start_run(next, thread);
        }
        self.last = last;
        self.exit(Exit::Observed(transfer), next, thread.budget)
    }

    /// Pays for the run at word address `pc`, and starts it.
    #[inline(always)]
    fn start_run(&mut self, pc: u32, thread: Thread) -> Exit {
        let Some(steps @ [first, ..]) = self.steps.get(pc as usize..) else {
            return self.exit(Exit::GaveUp, pc, thread.budget);
        };
        match thread.budget - i64::from(first.cycles) {
            budget @ 0.. => go_on(self, steps, Thread { budget, ..thread }),
            _ => self.exit(Exit::Spent, pc, thread.budget),
        }
    }
}

/// Leaves the first step to the plain path, and refunds the rest of its run.
#[cold]
#[inline(never)]
pub(super) fn give_up(context: &mut Context, steps: &[Step], thread: Thread) -> Exit {
    let refund = steps.first().map_or(0, |step| i64::from(step.cycles));
    context.exit(Exit::GaveUp, context.address(steps), thread.budget + refund)
}

/// Goes on with the next step's own routine.
#[inline(always)]
pub(super) fn go_on(context: &mut Context, steps: &[Step], thread: Thread) -> Exit {
    (steps[0].routine)(context, steps, thread)
}

/// Runs the first step as one operation, setting only the `LIVE` flags. Hands the rest of its run to `then`;
/// or, if it transfers control, starts the next run unless that is `OBSERVED`.
#[inline(always)]
pub(super) fn run<O: Operation, const LIVE: u8, const OBSERVED: bool>(
    _: O,
    context: &mut Context,
    steps: &[Step],
    mut thread: Thread,
    then: impl Fn(&mut Context, &[Step], Thread) -> Exit,
) -> Exit {
    let op = O::OP;
    let words = Instruction { op, d: 0, r: 0, k: 0 }.words();
    // The program ends in spare steps, so this only tells the compiler that they exist.
    if steps.len() <= words as usize {
        return give_up(context, steps, thread);
    }
    let (Step { d, r, k, .. }, pc) = (steps[0], context.address(steps));
    if op.reads_carry() {
        context.cpu.set_flag(Flag::C, thread.carry);
    }
    let Ok(flow) =
        execute::<_, LIVE>(&mut context.cpu, &mut context.bus, op, Instruction { op, d, r, k }, pc)
    else {
        return give_up(context, steps, thread);
    };
    if op.may_write_carry() {
        thread.carry = context.cpu.flag(Flag::C);
    }
    let after = |cycles: u64| Thread { budget: thread.budget - cycles as i64, ..thread };
    // Each way has its own jump to the next routine, which the host predicts apart from the others.
    match flow {
        Flow::Next => then(context, &steps[words as usize..], thread),
        Flow::Stay => context.leave::<OBSERVED>(pc, pc + 1, Transfer::Next, thread),
        Flow::Skip => context.leave::<OBSERVED>(pc, pc + 1 + k as u32, Transfer::Jump, after(k as u64)),
        Flow::Branch(target) => context.leave::<OBSERVED>(pc, target, Transfer::Jump, after(TAKEN_BRANCH)),
        Flow::Jump(target) => context.leave::<OBSERVED>(pc, target, Transfer::Jump, thread),
        Flow::Call(target) => context.leave::<OBSERVED>(pc, target, Transfer::Call, thread),
        Flow::Return(target) => context.leave::<OBSERVED>(pc, target, Transfer::Return, thread),
    }
}

/// Runs any instruction that goes on to the next, and tells the observer.
pub(super) fn run_and_stop(context: &mut Context, steps: &[Step], thread: Thread) -> Exit {
    let pc = context.address(steps);
    let instruction = context.slots[pc as usize].instruction;
    if execute::<_, ALL_FLAGS>(&mut context.cpu, &mut context.bus, instruction.op, instruction, pc).is_err() {
        return give_up(context, steps, thread);
    }
    context.leave::<true>(pc, pc + instruction.words(), Transfer::Next, thread)
}

impl Machine {
    /// Runs instructions that all start before cycle `deadline`. It may run none.
    #[inline(never)]
    pub(super) fn run_fast<O: Observer>(&mut self, observer: &mut O, deadline: u64) {
        let paged = self.device.wide_data && self.cpu.extensions[..Cpu::EIND] != [0; 4];
        let bus = SramBus {
            sram: if paged { &mut [] } else { &mut self.system.sram },
            sram_start: self.device.sram_start,
            flash: &self.flash,
            flash_page_mask: self.device.flash_page_mask(),
            stack_floor: self.system.stack.fast_floor(),
            pc_bytes: self.device.pc_bytes(),
        };
        let (steps, slots) = (self.program.fast_steps(), &self.program.slots);
        let mut context =
            Context { cpu: self.cpu.clone(), bus, steps, slots, budget: 0, last: 0, next: self.pc };
        let mut cycle = self.cycle;
        loop {
            let budget = deadline.saturating_sub(cycle).min(CHAIN_CYCLES) as i64;
            let exit = context.start_run(context.next, Thread { budget, carry: context.cpu.flag(Flag::C) });
            cycle += (budget - context.budget) as u64;
            match exit {
                Exit::Observed(transfer) => {
                    let (pc, next, sp) = (2 * context.last, 2 * context.next, context.cpu.sp.into());
                    observer.retire(&Retired { pc, next, cycle, sp, transfer });
                }
                Exit::Spent if context.budget != budget => {}
                Exit::Spent | Exit::GaveUp => break,
            }
        }
        (self.cpu, self.pc, self.cycle) = (context.cpu, context.next, cycle);
    }
}
