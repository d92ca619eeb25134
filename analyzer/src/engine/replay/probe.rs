//! What a replay needs to see of each instruction, for each architecture.

use std::ops::ControlFlow;

use avrct_sim::avr::{Cpu, FastHooks, FastPlan, Instruction, Machine, Op, Upcoming};
use avrct_sim::{Chip, Fault, Retired, Stop, Target};

use crate::engine::follower::StackFollower;

/// What an instruction decided, beside where it went on and how long it took.
#[derive(Clone, Copy, Default)]
pub(super) struct Decided {
    /// Whether its condition failed.
    pub skipped: bool,
    /// Its pointer.
    pub address: u32,
    /// The value that sets its time, or the hardware's.
    pub setting: u32,
}

pub(super) trait Probe: Target {
    /// Like [`Target::step`]. It also updates the bits by which the latest comparison is off from
    /// equal. Lowering them leads the search to a secret that random values never hit.
    fn probe(
        &mut self,
        distance: &mut u32,
        decided: Option<&mut Decided>,
    ) -> Result<ControlFlow<Stop, Retired>, Fault>;

    /// Runs as far as the fast path goes, if there is one, and updates those bits likewise.
    /// See [`Machine::run_fast`].
    fn run_ahead(
        &mut self,
        _: &ReplayPlan,
        _distance: &mut u32,
        _: StackFollower,
        _limit: u64,
    ) -> Option<Retired> {
        None
    }
}

/// The fast path's hooks, which measure comparisons.
pub(super) struct Comparisons;

impl FastHooks for Comparisons {
    type State<'a> = (&'a mut u32, StackFollower<'a>);
    type Note = ();

    const HAS_SUPERINSTRUCTIONS: bool = false;

    #[inline(always)]
    fn before<const LIVE: u8>(
        (distance, _): &mut Self::State<'_>,
        op: Op,
        instruction: Instruction,
        cpu: &Cpu,
        _: u32,
    ) -> Option<()> {
        **distance = distance_after(cpu, Instruction { op, ..instruction }, **distance);
        Some(())
    }

    #[inline(always)]
    fn accessed(_: &mut Self::State<'_>, _: Op, _: Instruction, _: u32, _: ()) {}

    #[inline(always)]
    fn follow_usual((_, follower): &mut Self::State<'_>, retired: &Retired) -> bool {
        follower.follow_usual(retired)
    }

    #[inline(always)]
    fn follow_unusual((_, follower): &mut Self::State<'_>, retired: &Retired) -> bool {
        follower.follow_unusual(retired)
    }
}

/// The fast path of a machine that has one.
pub(super) struct ReplayPlan(Option<FastPlan<Comparisons>>);

impl ReplayPlan {
    /// It will stop at each byte address for which `stops` holds.
    pub fn new(machine: &Chip, stops: impl Fn(u32) -> bool) -> Self {
        Self(machine.avr().map(|machine| FastPlan::new(machine, stops)))
    }
}

impl Probe for Machine {
    #[inline(always)]
    fn run_ahead(
        &mut self,
        plan: &ReplayPlan,
        distance: &mut u32,
        follower: StackFollower,
        limit: u64,
    ) -> Option<Retired> {
        let plan = plan.0.as_ref().filter(|plan| plan.starts_at(self.pc()))?;
        self.run_fast(plan, (distance, follower), limit)
    }

    #[inline(always)]
    fn probe(
        &mut self,
        distance: &mut u32,
        decided: Option<&mut Decided>,
    ) -> Result<ControlFlow<Stop, Retired>, Fault> {
        let instruction = match self.upcoming()? {
            Upcoming::Stop(stop) => return Ok(ControlFlow::Break(stop)),
            Upcoming::Interrupt => return self.enter_interrupt().map(ControlFlow::Continue),
            Upcoming::Instruction(instruction) => instruction,
        };
        *distance = distance_after(&self.cpu, instruction, *distance);
        if let Some(decided) = decided {
            decided.address = self.cpu.pair(instruction.r).into();
            decided.setting = self.cpu.get(instruction.d).into();
        }
        self.run_instruction().map(ControlFlow::Continue)
    }
}

/// A comparison counts over all its bytes.
#[inline(always)]
fn distance_after(cpu: &Cpu, Instruction { op, d, r, k }: Instruction, distance: u32) -> u32 {
    let apart = |other: u8| (cpu.get(d) ^ other).count_ones();
    let further = |other: u8| (distance + apart(other)).min(u16::MAX.into());
    match op {
        // Testing a boolean says nothing new: the comparison that made it still counts.
        Op::Cpi if k == 0 && cpu.get(d) <= 1 => distance,
        Op::Cp | Op::Cpse | Op::And if cpu.get(d) | cpu.get(r) <= 1 => distance,
        Op::Cp | Op::Sub | Op::Eor | Op::Cpse => apart(cpu.get(r)),
        Op::Cpi | Op::Subi => apart(k as u8),
        Op::Cpc | Op::Sbc => further(cpu.get(r)),
        Op::Sbci => further(k as u8),
        Op::Sbiw => (cpu.pair(d) ^ k as u16).count_ones(),
        Op::Or => (cpu.get(d) | cpu.get(r)).count_ones(),
        Op::And => (cpu.get(d) & cpu.get(r)).count_ones(),
        _ => distance,
    }
}

#[cfg(feature = "cortex-m")]
mod thumb {
    use avrct_sim::cortex_m::{Alu, Machine, Op, Operand, Upcoming};

    use super::{ControlFlow, Decided, Fault, Probe, Retired, Stop, Target};

    impl Probe for Machine {
        fn probe(
            &mut self,
            distance: &mut u32,
            decided: Option<&mut Decided>,
        ) -> Result<ControlFlow<Stop, Retired>, Fault> {
            let instruction = match self.upcoming()? {
                Upcoming::Stop(stop) => return Ok(ControlFlow::Break(stop)),
                Upcoming::Instruction(instruction) => instruction,
            };
            let (began, skipped) = (self.cycle(), !self.passes());
            *distance = distance_after(self, &instruction.op).filter(|_| !skipped).unwrap_or(*distance);
            let access = match &instruction.op {
                Op::Access(access) if decided.is_some() => {
                    Some((self.address(access), self.register(access.first)))
                }
                _ => None,
            };
            let retired = self.run_instruction(&instruction)?;
            if let Some(decided) = decided {
                let (address, setting) = access.unwrap_or((self.sp(), (retired.cycle - began) as u32));
                *decided = Decided { skipped, address, setting };
            }
            Ok(ControlFlow::Continue(retired))
        }
    }

    fn distance_after(machine: &Machine, op: &Op) -> Option<u32> {
        let (function, a, b) = match *op {
            Op::Alu { function, n, m: Operand::Constant(b) } => (function, machine.register(n), b),
            Op::Alu { function, n, m: Operand::Shifted(m, _, 0) } => {
                (function, machine.register(n), machine.register(m))
            }
            _ => return None,
        };
        match function {
            // Testing a boolean says nothing new: the comparison that made it still counts.
            _ if a | b <= 1 => None,
            Alu::Sub | Alu::Eor => Some((a ^ b).count_ones()),
            Alu::Orr => Some((a | b).count_ones()),
            Alu::And => Some((a & b).count_ones()),
            _ => None,
        }
    }
}
