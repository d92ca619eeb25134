//! The proof for AVR code: a run in which every instruction also steps a shadow of the machine.

mod access;
mod aes;
mod boundary;
mod compute;
mod decide;
mod effects;
mod fast;
mod footprint;
mod look_ups;
mod memo;
mod merge;
mod peripherals;
mod registers;
mod rule_cache;
mod state;
#[cfg(test)]
mod tests;
mod trace;
mod transfer;

use avrct_sim::avr::{Instruction, Op, Upcoming};
use avrct_sim::{Effects, Fault, Retired, Stop, Target, Transfer};
use rustc_hash::FxHashMap;

use super::release::Arrival;
use super::value::{Byte, Word};
use crate::engine::{Origin, Proof, Site, SiteRecord};
use crate::model::Kind;
pub(super) use fast::Shadow;
pub(super) use footprint::Footprints;

/// Something that arms must do alike, and on the same cycle, to merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Visible {
    Read {
        address: u32,
    },
    /// The value is left out where the peripheral only holds it.
    Write {
        address: u32,
        value: Option<u8>,
    },
    Bit {
        address: u32,
        op: Op,
        bit: u8,
    },
    Label(u32),
}

type Path = super::tracker::Path<Avr>;
type Tracker<'a> = super::tracker::Tracker<'a, Avr>;

/// What the proof keeps for AVR code alone.
#[derive(Default)]
pub(super) struct Avr {
    /// What a load can give from each set of flash addresses, by page and pointer.
    tables: FxHashMap<(Byte, Word), (Byte, Origin)>,
    /// What a load can give from each public table in SRAM, by offset and pointer, until this step writes to one.
    sram_tables: FxHashMap<(u32, Word), (Byte, Origin)>,
    /// What a load can give from each table in mapped flash, by offset and pointer.
    window_tables: FxHashMap<(u32, Word), (Byte, Origin)>,
    look_ups: look_ups::LookUps,
    began: boundary::Beginning,
    peripheral_taint: peripherals::PeripheralTaint,
    /// The last traced instruction's, whose room the next one takes over.
    effects: Effects,
}

impl Tracker<'_> {
    /// Runs a function that has been entered until it returns. Only tests do without `FAST`.
    fn follow<const FAST: bool>(&mut self, path: &mut Path) -> Result<(), Fault> {
        loop {
            if path.arrival != Arrival::Indifferent {
                self.pass_markers(path);
            }
            match path.state.machine.upcoming()? {
                Upcoming::Stop(Stop::Returned) => return Ok(()),
                Upcoming::Stop(Stop::Trap) => self.call_stub(path)?,
                Upcoming::Interrupt => self.enter_interrupt(path)?,
                Upcoming::Instruction(instruction) => match path.state.decision(instruction) {
                    Some(decision) if decision.is_secret => {
                        self.secret_branch(path, instruction, decision.origin)?
                    }
                    Some(decision) if decision.origin.has(Origin::RELEASED) => {
                        self.released_branch(path, instruction)?
                    }
                    _ => self.execute(path, instruction)?,
                },
            }
            if self.gives_up() {
                return Ok(());
            }
            if FAST {
                self.run_fast(path);
                self.skip_polling(path)?;
            }
        }
    }

    #[inline(never)]
    fn secret_branch(
        &mut self,
        path: &mut Path,
        instruction: Instruction,
        origin: Origin,
    ) -> Result<(), Fault> {
        let site = self.site(path, Kind::Branch);
        if self.release(path, site, 1) {
            return self.released_branch(path, instruction);
        }
        match self.merge_arms(path, site, instruction, origin) {
            Some(merged) => *path = merged,
            None => self.execute(path, instruction)?,
        }
        Ok(())
    }

    /// Records a secret branch, and gives the path on which its arms meet if they do so in step.
    fn merge_arms(&mut self, path: &Path, site: Site, branch: Instruction, origin: Origin) -> Option<Path> {
        // One failure voids the proof, so trying again would only cost time.
        if let Some(site_record) =
            self.observation.sites.get_mut(&site).filter(|site_record| !site_record.proof.is_uniform())
        {
            site_record.count += 1;
            site_record.origin |= origin;
            return None;
        }
        self.report(path, Kind::Branch, Proof::Balanced, origin, 1);
        let stopped = |obstacle| SiteRecord {
            proof: Proof::Stopped(obstacle),
            origin,
            count: 0,
            call_sites: path.stack.call_sites(),
        };
        self.merge(path, branch, origin).map_err(|obstacle| self.record(site, stopped(obstacle))).ok()
    }

    #[inline(never)]
    fn released_branch(&mut self, path: &mut Path, instruction: Instruction) -> Result<(), Fault> {
        let pc = path.state.machine.pc();
        self.execute(path, instruction)?;
        self.observation.note_released_branch(pc, path.state.machine.pc(), false);
        Ok(())
    }

    /// Steps the shadow and then the machine. A decision goes the way that the machine takes.
    #[inline(never)]
    fn execute(&mut self, path: &mut Path, instruction: Instruction) -> Result<(), Fault> {
        let later = if path.state.compute(instruction) { None } else { self.access(path, instruction) };
        let retired = path.state.machine.run_instruction()?;
        if let Some(access) = later {
            self.finish_aes_access(&mut path.state, access);
        }
        match instruction.op {
            Op::Ijmp | Op::Eijmp => self.arms.note_target(retired.next as usize / 2),
            op if matches!(op, Op::Brbs | Op::Brbc) || instruction.is_skip() => {
                self.arms.note_branch(retired.pc as usize / 2, retired.transfer != Transfer::Next)
            }
            Op::Sleep => self.own.peripheral_taint.note_halt(true),
            _ => {}
        }
        self.watch_interrupt_flag(&path.state);
        self.retire(path, &retired);
        Ok(())
    }

    fn enter_interrupt(&mut self, path: &mut Path) -> Result<(), Fault> {
        self.push_return_address(&mut path.state);
        let retired = path.state.machine.enter_interrupt()?;
        self.retire(path, &retired);
        Ok(())
    }

    #[inline(always)]
    fn retire(&mut self, path: &mut Path, retired: &Retired) {
        path.arrival = Arrival::Indifferent;
        if retired.transfer != Transfer::Next
            || self.taint.notable.get(retired.next as usize / 2) != Some(&false)
        {
            self.retire_notable(path, *retired);
        }
    }

    #[inline(never)]
    fn retire_notable(&mut self, path: &mut Path, retired: Retired) {
        path.stack.follow(&self.plan.firmware.functions, &retired);
        if self.taint.declassifiers.is_marked(retired.next) {
            self.arrive_at_mark(path, &retired);
        }
    }

    /// Notes how control got to an address that has a marker or a `between` label.
    #[inline(never)]
    fn arrive_at_mark(&mut self, path: &mut Path, retired: &Retired) {
        if self.labels.contains(&retired.next) {
            self.show(path, Visible::Label(retired.next));
        }
        let from = path.state.machine.instruction_at(retired.pc);
        path.arrival = match retired.transfer {
            // The markers were dealt with before the interrupt.
            Transfer::Return if from.is_some_and(|from| from.op == Op::Reti) => Arrival::Indifferent,
            Transfer::Jump if from.is_some_and(|from| from.is_skip()) => Arrival::Through,
            _ => self.arrival(path, retired),
        };
    }

    fn show(&self, path: &mut Path, visible: Visible) {
        if self.exploration.is_some() {
            path.shown.push((path.state.machine.cycle(), visible));
        }
    }
}
