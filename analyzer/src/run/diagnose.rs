//! Faults that take a second look at a run: a broken C ABI, and the RAM that an overflow needs.

use std::ops::ControlFlow;

use avrct_sim::firmware::Firmware;
use avrct_sim::{Caveat, Chip, Fault, FaultKind, Stop, Target};

use super::Run;
use crate::base::text::thousands;
use crate::code::call_stack::CallStack;
use crate::plan::{Inputs, Plan};

/// What a call did to the registers that it must keep.
#[derive(Default)]
pub(super) struct Clobbers {
    /// The first that its caller relies on.
    pub fault: Option<FaultKind>,
    /// The changed registers that may be global register variables, for all that the firmware tells.
    pub doubtful: Vec<u8>,
}

impl Clobbers {
    /// Each register that a call must keep, with its value.
    pub fn kept(firmware: &Firmware, machine: &Chip) -> Vec<(u8, u32)> {
        firmware
            .architecture
            .kept_registers()
            .into_iter()
            .map(|number| (number, machine.register(number)))
            .collect()
    }

    pub fn find(firmware: &Firmware, function: u32, before: &[(u8, u32)], after: &Chip) -> Self {
        let mut clobbers = Self::default();
        for &(register, expected) in before {
            let found = after.register(register);
            if expected == found || firmware.debug.holds_variable(register) {
                continue;
            }
            // Only DWARF tells of a global register variable.
            if firmware.architecture.suits_global_variable(register) && !firmware.debug.has_line(function) {
                clobbers.doubtful.push(register);
            } else {
                clobbers.fault.get_or_insert(FaultKind::BrokenAbi { register, expected, found });
            }
        }
        clobbers
    }

    pub fn caveat(&self) -> Option<Caveat> {
        let names: Vec<_> = self.doubtful.iter().map(|register| format!("r{register}")).collect();
        (!names.is_empty()).then_some(Caveat::ChangedRegisters(names))
    }
}

impl Plan {
    fn stack_start(&self, machine: &Chip) -> u32 {
        self.firmware.architecture.stack_start(machine.sp())
    }

    /// Runs the first steps, and gives the lowest address that the stack reached.
    fn deepest_stack(&self, run: &mut Run, machine: &mut Chip, steps: usize) -> Result<u32, Fault> {
        (0..steps).try_fold(self.stack_start(machine), |lowest, index| {
            let (top, used) = run.step_with(machine, index, |run, machine| {
                let top = self.stack_start(machine) + self.device.call_bytes();
                run.finish_call(machine, &mut (), machine.cycle().saturating_add(self.cycle_limit))
                    .map(|()| top)
            })?;
            Ok(lowest.min(top - used))
        })
    }

    /// Runs every step again with all the SRAM that the model can give, and says how much they used.
    pub(super) fn ram_advice(&self, inputs: &Inputs) -> String {
        let (mut run, mut machine) = self.start(inputs);
        let left = self.stack_start(&machine).saturating_sub(self.stack_limit);
        machine.grow_sram(self.device.max_sram_bytes() - self.device.sram_bytes);
        let top = self.stack_start(&machine);
        let outcome = match self.deepest_stack(&mut run, &mut machine, self.steps.len()) {
            Ok(lowest) => {
                let needed = self.device.sram_bytes + (top - lowest).saturating_sub(left);
                format!(
                    "this run needs {}, so {} bytes of SRAM would do: try `ram = {needed}`",
                    thousands(top - lowest),
                    thousands(needed)
                )
            }
            Err(_) if self.device.sram_bytes == self.device.max_sram_bytes() => {
                "this part has no addresses for more SRAM, so try a larger one".to_owned()
            }
            Err(Fault { kind: FaultKind::StackOverflow { .. }, .. }) => format!(
                "even {} bytes of SRAM would not do, so look for endless recursion",
                thousands(self.device.max_sram_bytes())
            ),
            Err(fault) => {
                format!("with more SRAM, which `ram` gives, the run meets another fault: {}", fault.kind)
            }
        };
        format!(
            "static data and the scenario's entries leave {} bytes for the stack; {outcome}",
            thousands(left)
        )
    }

    /// Runs a step again, to find the last instruction that took `register` from its first value.
    /// Gives its address and call sites.
    pub(super) fn clobberer(&self, inputs: &Inputs, index: usize, register: u8) -> Option<(u32, Vec<u32>)> {
        let (mut run, mut machine) = self.start(inputs);
        self.deepest_stack(&mut run, &mut machine, index).ok()?;
        let find = |run: &mut Run, machine: &mut Chip| -> Result<_, Fault> {
            let mut stack = CallStack::new(&self.firmware.functions, machine);
            let (expected, mut culprit) = (machine.register(register), None);
            loop {
                let was_intact = machine.register(register) == expected;
                let retired = match machine.step()? {
                    ControlFlow::Break(Stop::Returned) => return Ok(culprit),
                    ControlFlow::Break(Stop::Trap) => run.call_stub(machine)?.retired,
                    ControlFlow::Continue(retired) => retired,
                };
                if was_intact && machine.register(register) != expected {
                    culprit = Some((retired.pc, stack.call_sites()));
                }
                stack.follow(&self.firmware.functions, &retired);
            }
        };
        run.step_with(&mut machine, index, find).ok()?.0
    }
}
