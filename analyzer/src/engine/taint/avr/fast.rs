//! The proof on the simulator's fast path, which it takes until a secret decides something.

use avrct_sim::avr::{Cpu, FastHooks, FastPlan, Instruction, Op, Round, Z};
use avrct_sim::{Fault, Retired, Target};

use super::compute::compute;
use super::look_ups::LookUps;
use super::registers::Registers;
use super::{Path, Tracker};
use crate::engine::Origin;
use crate::engine::follower::StackFollower;
use crate::engine::observation::SiteRecords;
use crate::engine::taint::cell::Cell;
use crate::engine::taint::memory::ShadowMemory;
use crate::engine::ways::Arms;

/// The fast path's hooks.
pub(in crate::engine::taint) struct Shadow;

/// The parts of a path and its tracker that the fast path changes.
pub(in crate::engine::taint) struct Parts<'a> {
    registers: &'a mut Registers,
    memory: &'a mut ShadowMemory,
    flash: &'a ShadowMemory,
    written: &'a mut [bool],
    arms: &'a mut Arms,
    read: &'a mut Origin,
    look_ups: &'a LookUps,
    records: &'a mut SiteRecords,
    pc_bytes: u32,
    follower: StackFollower<'a>,
}

impl FastHooks for Shadow {
    type State<'a> = Parts<'a>;

    /// The look-up that a load from a secret address repeats.
    type Note = Option<usize>;

    const HAS_SUPERINSTRUCTIONS: bool = false;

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
                _ => compute::<LIVE>(registers, cpu, op, instruction),
            };
        let word = pc as usize / 2;
        match op {
            _ if !is_followed => {}
            Brbs | Brbc => parts.arms.note_branch(word, cpu.flag_at(r) == (op == Brbs)),
            Sbrc | Sbrs => parts.arms.note_branch(word, (cpu.get(d) >> (r & 7) & 1 == 1) == (op == Sbrs)),
            Cpse => parts.arms.note_branch(word, cpu.get(d) == cpu.get(r)),
            Ijmp => parts.arms.note_target(cpu.pair(Z).into()),
            _ => {}
        }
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
            return *parts.read |= parts.look_ups.repeat(index, d, r, parts.registers, parts.records);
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

    #[inline(always)]
    fn follow_usual(parts: &mut Parts, retired: &Retired) -> bool {
        parts.follower.follow_usual(retired)
    }

    #[inline(always)]
    fn follow_unusual(parts: &mut Parts, retired: &Retired) -> bool {
        parts.follower.follow_unusual(retired)
    }
}

impl Tracker<'_> {
    /// Runs as far as the fast path goes, which is never past a marker or a `between` label.
    pub(super) fn run_fast(&mut self, path: &mut Path) {
        if let Some(retired) = self.run_to_transfer(path) {
            self.retire_notable(path, retired);
        }
    }

    /// Gives the transfer that stopped it, if that led to a mark.
    fn run_to_transfer(&mut self, path: &mut Path) -> Option<Retired> {
        let (state, taint) = (&mut path.state, self.taint);
        let plan = taint
            .avr_plan
            .get_or_init(|| FastPlan::new(&state.machine, |pc| taint.declassifiers.is_marked(pc)));
        let machine = &mut state.machine;
        if !plan.starts_at(machine.pc())
            || machine.device().wide_data && state.extensions.iter().any(|cell| cell.is_secret())
        {
            return None;
        }
        let parts = Parts {
            registers: &mut state.registers,
            memory: &mut state.memory,
            flash: &self.flash,
            written: &mut self.written,
            arms: &mut self.arms,
            read: &mut self.observation.read,
            look_ups: &self.own.look_ups,
            records: &mut self.observation.sites,
            pc_bytes: machine.device().pc_bytes(),
            follower: StackFollower {
                functions: &self.plan.firmware.functions,
                declassifiers: &taint.declassifiers,
                stack: &mut path.stack,
            },
        };
        machine.run_fast(plan, parts, u64::MAX)
    }

    /// Skips the rounds of a polling loop that would change nothing and find nothing.
    pub(super) fn skip_polling(&mut self, path: &mut Path) -> Result<(), Fault> {
        let Some(mut round) = Round::begin(&path.state.machine, u64::MAX) else { return Ok(()) };
        let before = path.state.registers.clone();
        while let Some(instruction) = round.next(&mut path.state.machine) {
            let state = &path.state;
            let is_eventful = self.taint.declassifiers.is_marked(state.machine.pc())
                || self.own.peripheral_taint.exist()
                || self.own.peripheral_taint.hold_secrets()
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
