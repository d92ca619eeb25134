//! What the reader should know of a scenario and its firmware, whatever the runs find.

use avrct_sim::Device;
use avrct_sim::firmware::Prototype;

use super::Plan;
use crate::base::text::thousands;
use crate::scenario::value::{IntType, TomlValue};

impl Plan {
    /// What the reader should know about the scenario and its firmware.
    pub fn warnings(&self) -> Vec<String> {
        let damage = self.firmware.debug.damage.as_ref();
        let damage =
            damage.map(|cause| format!("some source lines are missing: the DWARF data is damaged ({cause})"));
        let first = self
            .ram_warning()
            .into_iter()
            .chain(self.records_warning())
            .chain(damage)
            .chain(self.miscompiled_steps());
        first
            .chain(self.result_warning())
            .chain(self.debug_warnings())
            .chain(self.byte_order_warnings())
            .collect()
    }

    fn result_warning(&self) -> Option<String> {
        let step = self.steps.iter().find(|step| step.keys.agrees_on_result && step.returns.is_none())?;
        let cause = match self.firmware.debug.prototype(step.address) {
            Some(prototype) => prototype.returns.map(|_| "it is no integer and no pointer")?,
            None => "no prototype gives its type; build with -gdwarf-4",
        };
        Some(format!("what `{}` returns is not compared, since {cause}", step.name))
    }

    fn ram_warning(&self) -> Option<String> {
        let real =
            Device::named(self.device.name).filter(|real| real.sram_bytes != self.device.sram_bytes)?;
        let (given, own) = (thousands(self.device.sram_bytes), thousands(real.sram_bytes));
        Some(format!("`ram` gives this run {given} bytes of SRAM; the {} has {own}", real.name))
    }

    /// Where a call pushes three bytes, clang looks for stack arguments above two.
    fn miscompiled_steps(&self) -> impl Iterator<Item = String> {
        let firmware = &self.firmware;
        let is_prone = self.device.call_bytes() == 3
            && firmware.compiler.as_ref().is_some_and(|name| name.contains("clang"));
        let uses_stack = |prototype: &Prototype| {
            firmware.architecture.passes_on_stack(
                prototype.parameters.iter().map(|parameter| parameter.size()),
                prototype.variadic,
            )
        };
        let steps = self
            .steps
            .iter()
            .filter(move |step| is_prone && firmware.debug.prototype(step.address).is_some_and(uses_stack));
        steps.map(|step| {
            format!("`{}` takes arguments on the stack, which clang 19 to 22 read one byte off on the {}; avr-gcc does not", step.name, self.device.name)
        })
    }

    fn debug_warnings(&self) -> Vec<String> {
        let (firmware, debug) = (&self.firmware, &self.firmware.debug);
        let has_lines = |has| self.steps.iter().any(|step| debug.has_line(step.address) == has);
        let lacks_all = firmware.compiler.is_some()
            && !firmware.functions.all().iter().any(|function| debug.has_line(function.range.start));
        let no_lines = (lacks_all || firmware.has_stabs && has_lines(false)).then(|| {
            let remark = if firmware.has_stabs {
                "plain -g gives STABS, which avrct does not read"
            } else {
                "with -flto, give it both to compile and to link"
            };
            format!("for source lines and checked calls, build with -gdwarf-4; {remark}")
        });
        let relaxed = (firmware.is_relaxed && has_lines(true)).then(|| {
            "source lines may be wrong: the linker relaxed the code (-mrelax), and does not mend the line table"
                .to_owned()
        });
        let unseen = self.stubs.iter().filter(|stub| stub.secret && self.hides_inlining()).map(|stub| {
            format!(
                "any inlined copy of `{}` bypasses its stub and gives public bytes; DWARF data (-gdwarf-4) would \
                 show one",
                stub.name
            )
        });
        no_lines.into_iter().chain(relaxed).chain(unseen).collect()
    }

    /// Whether DWARF does not tell what was inlined into some step.
    pub(crate) fn hides_inlining(&self) -> bool {
        self.steps.iter().any(|step| !self.firmware.debug.describes(step.address))
    }

    fn byte_order_warnings(&self) -> impl Iterator<Item = String> {
        let first_contents =
            self.entries.iter().zip(self.scenario.keys.data.values()).filter_map(|(entry, data)| {
                let hex = data.hex.iter().map(|hex| (hex.get_ref().as_str(), "as `value = NUMBER`"));
                let sweep = data
                    .sweep
                    .iter()
                    .flat_map(|sweep| sweep.listed())
                    .filter_map(|value| in_quotes(value.get_ref()));
                hex.chain(sweep).find_map(|(text, remedy)| misread(&entry.name, entry.element, text, remedy))
            });
        let expected = self.steps.iter().flat_map(|step| step.keys.expect.iter().zip(&step.expect));
        let expected = expected.filter_map(|((name, value), (operand, _))| {
            let (super::Operand::Part(part), (text, remedy)) = (operand, in_quotes(value.get_ref())?) else {
                return None;
            };
            misread(name.get_ref(), self.entries[part.entry].element, text, remedy)
        });
        first_contents.chain(expected)
    }
}

fn in_quotes(value: &TomlValue) -> Option<(&str, &str)> {
    if let TomlValue::Text(text) = value { Some((text, "as NUMBER, without quotes")) } else { None }
}

/// A warning if bytes in hex look like a number, which they are not.
fn misread(name: &str, element: IntType, text: &str, remedy: &str) -> Option<String> {
    text.split(|letter: char| letter.is_whitespace() || letter == ',').find_map(|group| {
        let bytes = hex::decode(group.strip_prefix("0x").or(group.strip_prefix("0X"))?.replace('_', "")).ok()?;
        let reversed: Vec<_> = bytes.iter().rev().copied().collect();
        (bytes.len() == element.size && reversed != bytes).then(|| {
            format!(
                "`{name}`: hex is bytes in memory order, so \"{group}\" is the {element} 0x{}; write a number {}",
                hex::encode(reversed),
                remedy.replace("NUMBER", group)
            )
        })
    })
}
