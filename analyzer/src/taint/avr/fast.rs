//! The proof on the simulator's fast path, which it takes until a secret decides something.

use avrct_sim::avr::{Companion, Cpu, FastPlan, Instruction, Op, Round, Z};
use avrct_sim::firmware::Functions;
use avrct_sim::{Fault, Observer, Retired, Target};

use super::compute::Step;
use super::look_ups::LookUps;
use super::registers::Registers;
use super::{Path, Tracker};
use crate::call_stack::CallStack;
use crate::taint::Origin;
use crate::taint::cell::Cell;
use crate::taint::memory::ShadowMemory;
use crate::taint::observation::Sightings;

/// The fast path's companion.
pub(in crate::taint) struct Shadow;

/// The parts of a path and its tracker that the fast path changes.
pub(in crate::taint) struct Parts<'a> {
    registers: &'a mut Registers,
    memory: &'a mut ShadowMemory,
    flash: &'a ShadowMemory,
    written: &'a mut [bool],
    read: &'a mut Origin,
    look_ups: &'a LookUps,
    sightings: &'a mut Sightings,
    pc_bytes: u32,
}

impl Companion for Shadow {
    type State<'a> = Parts<'a>;

    /// The look-up that a load from a secret address repeats.
    type Note = Option<usize>;

    const FUSES: bool = false;

    /// A decision that a secret or a released value might take part in is left to the plain path.
    #[inline(always)]
    fn before<const LIVE: u8>(
        parts: &mut Parts,
        op: Op,
        instruction: Instruction,
        cpu: &Cpu,
        pc: u32,
    ) -> Option<Self::Note> {
        use Op::*;
        let (Instruction { d, r, .. }, registers) = (instruction, &mut *parts.registers);
        let is_plain = |cell: Cell| !cell.is_secret() && cell.origin == Origin::NONE;
        let is_followed =
            match op {
                Ld | LdInc | LdDec | Lpm | LpmInc if registers.is_pair_secret(r) => {
                    return parts.look_ups.find(pc, registers, cpu, r, parts.written).map(Some);
                }
                St | StInc | StDec => !registers.is_pair_secret(r),
                Ld | LdInc | LdDec | Lpm | LpmInc | Lds | Sts | Push | Pop | Rjmp | Jmp | Rcall | Call
                | Nop => true,
                Brbs | Brbc => {
                    let (bit, origin) = registers.flag_at(cpu, r);
                    !bit.is_secret() && origin == Origin::NONE
                }
                Sbrc | Sbrs => is_plain(registers.cell(d)),
                Cpse => is_plain(registers.cell(d)) && is_plain(registers.cell(r)),
                Ijmp | Icall => is_plain(registers.cell(Z)) && is_plain(registers.cell(Z + 1)),
                Ret => (1..parts.pc_bytes + 1)
                    .all(|offset| is_plain(parts.memory.get(u32::from(cpu.sp) + offset))),
                _ => Step::<LIVE> { registers, cpu }.compute(op, instruction),
            };
        is_followed.then_some(None)
    }

    #[inline(always)]
    fn accessed(
        parts: &mut Parts,
        op: Op,
        Instruction { d, r, .. }: Instruction,
        address: u32,
        look_up: Self::Note,
    ) {
        use Op::*;
        if let Some(index) = look_up {
            return *parts.read |= parts.look_ups.repeat(index, d, r, parts.registers, parts.sightings);
        }
        match op {
            Ld | LdInc | LdDec | Lds | Lpm | LpmInc => {
                let cell = if matches!(op, Lpm | LpmInc) { parts.flash } else { &*parts.memory }.get(address);
                *parts.read |= cell.origin;
                parts.registers.set_cell(d, cell);
            }
            Pop => parts.registers.set_cell(d, parts.memory.get(address)),
            St | StInc | StDec | Sts | Push => {
                parts.written[address as usize] = true;
                parts.memory.set(address, parts.registers.cell(d));
            }
            Rcall | Call | Icall => (address..address + parts.pc_bytes)
                .for_each(|address| parts.memory.set(address, Cell::default())),
            _ => {}
        }
    }
}

/// Keeps a path's call stack, and the last instruction that it heard of.
struct Follower<'a> {
    functions: &'a Functions,
    stack: &'a mut CallStack,
    last: Option<Retired>,
}

impl Observer for Follower<'_> {
    const EVERY_INSTRUCTION: bool = false;

    #[inline(always)]
    fn retire(&mut self, retired: &Retired) {
        self.retire_all(std::slice::from_ref(retired));
    }

    fn retire_all(&mut self, retired: &[Retired]) {
        self.stack.follow_all(self.functions, retired, &mut ());
        self.last = retired.last().copied().or(self.last);
    }
}

impl Tracker<'_> {
    /// Runs as far as the fast path goes, which is never past a marker or a `between` label.
    pub(super) fn run_fast(&mut self, path: &mut Path) {
        let (state, rules) = (&mut path.state, self.rules);
        let plan = rules.avr_plan.get_or_init(|| FastPlan::new(&state.machine, |pc| rules.is_marked(pc)));
        let machine = &mut state.machine;
        if !plan.starts_at(machine.pc())
            || machine.device().wide_data && state.extensions.iter().any(|cell| cell.is_secret())
        {
            return;
        }
        let parts = Parts {
            registers: &mut state.registers,
            memory: &mut state.memory,
            flash: &self.flash,
            written: &mut self.written,
            read: &mut self.observation.read,
            look_ups: &self.own.look_ups,
            sightings: &mut self.observation.sites,
            pc_bytes: machine.device().pc_bytes(),
        };
        let mut follower =
            Follower { functions: &self.plan.firmware.functions, stack: &mut path.stack, last: None };
        machine.run_fast(plan, parts, &mut follower, u64::MAX);
        if let Some(last) = follower.last.filter(|last| rules.is_marked(last.next)) {
            self.arrive_at_mark(path, &last);
        }
    }

    /// Skips the rounds of a polling loop that would change nothing and find nothing.
    pub(super) fn skip_polling(&mut self, path: &mut Path) -> Result<(), Fault> {
        let Some(mut round) = Round::begin(&path.state.machine, u64::MAX) else { return Ok(()) };
        let before = path.state.registers.clone();
        while let Some(instruction) = round.next(&mut path.state.machine) {
            let state = &path.state;
            let is_eventful = self.rules.is_marked(state.machine.pc())
                || self.own.doubts.exist()
                || state.extensions.iter().any(|cell| cell.is_secret())
                || instruction.op == Op::Ld && state.registers.is_pair_secret(instruction.r)
                || state
                    .decision(instruction)
                    .is_some_and(|decision| decision.is_secret || decision.origin.has(Origin::RELEASED));
            if is_eventful {
                return Ok(());
            }
            self.execute(path, instruction)?;
        }
        if path.state.registers == before {
            round.repeat(&mut path.state.machine);
        }
        Ok(())
    }
}
