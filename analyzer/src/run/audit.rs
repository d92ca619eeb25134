//! Refusing a proof of code that the scenario's secrets do not reach as it says.

use avrct_sim::firmware::SymbolKind;
use avrct_sim::{Chip, Space, Target};

use crate::plan::{Inputs, Plan, Step, Stub};
use crate::{Error, Result};

/// How long a trial call is watched. A function uses its parameters early.
const TRIAL_CYCLES: u64 = 100_000;
/// How many bytes a trial asks of a stubbed function.
const TRIAL_BYTES: u32 = 1;

const NOINLINE: &str = "define it in a file of its own or with `__attribute__((noinline))`";

impl Plan {
    /// `has_drawn` says whether any step took a byte from the stub with this index.
    pub(crate) fn audit(&self, has_drawn: impl Fn(usize) -> bool) -> Result<()> {
        let (inputs, source) = (self.inputs(0), &self.scenario.source);
        if let Some(step) = self.steps.iter().find(|step| self.reads_a_further_argument(&inputs, step)) {
            let problem = format!("`{}` uses an argument after those that the call gives", step.name);
            let advice = "C++ passes `this` first, and before that goes a pointer to any large struct or class \
                with a destructor that is returned; with DWARF data (-gdwarf-4), calls are checked in full";
            return Err(source.error(&step.keys.call, problem).help(advice.to_owned()));
        }
        for (index, (stub, key)) in self.stubs.iter().zip(self.scenario.keys.stub.keys()).enumerate() {
            if stub.secret {
                self.audit_stub(&inputs, stub, has_drawn(index)).map_err(|error| source.blame(key, error))?;
            }
        }
        Ok(())
    }

    fn audit_stub(&self, inputs: &Inputs, stub: &Stub, has_drawn: bool) -> Result<()> {
        let name = &stub.name;
        let (problem, advice) = if stub.ran_before_main {
            (
                format!(
                    "start-up code calls the real `{name}` before `main`, so those bytes would count as public"
                ),
                "draw them in a step, and not in a constructor".to_owned(),
            )
        } else if !has_drawn {
            let length = if stub.has_prototype {
                ""
            } else {
                "; if its length is wider than a pointer, define it, so that DWARF data has its prototype"
            };
            (
                format!("no step took a byte from the secret stub `{name}`"),
                format!(
                    "if the compiler inlined it, {NOINLINE}{length}; if no step needs it, remove the stub"
                ),
            )
        } else if self.hides_inlining() && self.changes_state_of(inputs, stub) == Some(true) {
            (
                format!("a step changes the variables of the real `{name}`, so a copy of it may be inlined"),
                format!("{NOINLINE}, and build with -gdwarf-4, which shows what was inlined"),
            )
        } else {
            return Ok(());
        };
        Err(Error::input(problem).help(advice))
    }

    /// Whether the steps change a static byte that the stubbed function would, had it run.
    fn changes_state_of(&self, inputs: &Inputs, stub: &Stub) -> Option<bool> {
        let (mut run, mut machine) = self.start(inputs);
        let (before, mut real) = (self.static_bytes(&machine), machine.clone());
        let [pointer, length] = stub.parameter_sizes;
        let bytes = |value: u32, size| u64::from(value).to_le_bytes()[..size].to_vec();
        real.trap(stub.address, false);
        real.begin_call(stub.address, &[bytes(self.stack_limit, pointer), bytes(TRIAL_BYTES, length)], false)
            .ok()?;
        let limit = real.cycle() + TRIAL_CYCLES;
        // It may wait for hardware for ever. What it has changed until then still counts.
        _ = real.run(&mut (), limit);
        let by_real = self.static_bytes(&real);
        for index in 0..self.steps.len() {
            run.step(&mut machine, index).ok()?;
            let now = self.static_bytes(&machine);
            if (0..before.len()).any(|at| by_real[at] != before[at] && now[at] != before[at]) {
                return Some(true);
            }
        }
        Some(false)
    }

    fn static_bytes(&self, machine: &Chip) -> Vec<u8> {
        let ranges = self.firmware.static_data.iter();
        ranges.flat_map(|range| machine.read(Space::Data, range.start, range.len())).copied().collect()
    }

    /// With no prototype to count by, tries whether one more argument changes how a compiled function runs.
    fn reads_a_further_argument(&self, inputs: &Inputs, step: &Step) -> bool {
        let (firmware, debug) = (&self.firmware, &self.firmware.debug);
        let is_function = || {
            let mut symbols = firmware.symbols.iter();
            symbols.any(|symbol| symbol.address == step.address && symbol.kind == SymbolKind::Function)
        };
        if debug.prototype(step.address).is_some() || debug.is_assembly(step.address) || !is_function() {
            return false;
        }
        let trial = |byte: u8| {
            let (mut run, mut machine) = self.start(inputs);
            let mut arguments = run.arguments(&machine, step);
            arguments.push(vec![byte; firmware.architecture.pointer_bytes()]);
            let limit = machine.cycle() + TRIAL_CYCLES;
            let begun = machine.begin_call(step.address, &arguments, false);
            (begun.and_then(|()| run.finish_call(&mut machine, &mut (), limit)), machine.cycle())
        };
        let first = trial(0);
        [0x55, 0xff].into_iter().any(|byte| trial(byte) != first)
    }
}
