//! What a replay needs to see of each instruction, for each architecture.

use std::ops::ControlFlow;

use avrct_sim::avr::{Instruction, Machine, Op, Upcoming};
use avrct_sim::{Fault, Retired, Stop, Target};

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
}

impl Probe for Machine {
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
        *distance = distance_after(self, instruction, *distance);
        if let Some(decided) = decided {
            decided.address = self.cpu.pair(instruction.r).into();
            decided.setting = self.cpu.get(instruction.d).into();
        }
        self.run_instruction().map(ControlFlow::Continue)
    }
}

/// A comparison counts over all its bytes.
#[inline(always)]
fn distance_after(machine: &Machine, Instruction { op, d, r, k }: Instruction, distance: u32) -> u32 {
    let cpu = &machine.cpu;
    let apart = |other: u8| (cpu.get(d) ^ other).count_ones();
    match op {
        // Testing a boolean says nothing new: the comparison that made it still counts.
        Op::Cpi if k == 0 && cpu.get(d) <= 1 => distance,
        Op::Cp | Op::Cpse | Op::And if cpu.get(d) | cpu.get(r) <= 1 => distance,
        Op::Cp | Op::Sub | Op::Eor | Op::Cpse => apart(cpu.get(r)),
        Op::Cpi | Op::Subi => apart(k as u8),
        Op::Cpc | Op::Sbc => distance + apart(cpu.get(r)),
        Op::Sbci => distance + apart(k as u8),
        Op::Sbiw => (cpu.pair(d) ^ k as u16).count_ones(),
        Op::Or => (cpu.get(d) | cpu.get(r)).count_ones(),
        Op::And => (cpu.get(d) & cpu.get(r)).count_ones(),
        _ => distance,
    }
    .min(u16::MAX.into())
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
