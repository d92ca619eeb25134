//! The firmware's instructions, decoded a function at a time.

use std::sync::OnceLock;

use avrct_sim::firmware::{Function, SymbolKind};
use avrct_sim::{Class, Decoded};

use crate::code::is_compiler_helper;
use crate::plan::Plan;

/// The firmware's instructions, decoded as far as they are needed.
pub(crate) struct Disassembly<'a> {
    pub plan: &'a Plan,
    functions: Vec<OnceLock<Vec<Decoded>>>,
}

impl<'a> Disassembly<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, functions: vec![OnceLock::new(); plan.firmware.functions.all().len()] }
    }

    /// The instructions of the function at an address. A table has none.
    pub fn at(&self, address: u32) -> &[Decoded] {
        let firmware = &self.plan.firmware;
        self.functions[firmware.functions.index_at(address) as usize].get_or_init(|| {
            let Function { name, range } = firmware.functions.at(address);
            let is_table = firmware.symbols_named(name).any(|symbol| symbol.kind == SymbolKind::Object);
            firmware.list(
                self.plan.booted(),
                if is_table { 0..0 } else { range.start..range.end.min(firmware.image_end()) },
            )
        })
    }

    /// Whether an instruction goes to a computed address in its function, alone or through a helper.
    pub fn jumps_indirectly(&self, listed: &Decoded) -> bool {
        let returns_to_pushed = || {
            let code = self.at(listed.pc);
            let index = code.partition_point(|other| other.pc < listed.pc);
            listed.text == "ret" && index > 0 && code[index - 1].text.starts_with("push")
        };
        let is_switch_helper = |target| {
            let name = &self.plan.firmware.functions.at(target).name;
            is_compiler_helper(name) && (name.contains("tablejump") || name.contains("thumb1_case"))
        };
        let is_dispatcher = |target| {
            let is_elsewhere = self.plan.firmware.functions.index_at(target)
                != self.plan.firmware.functions.index_at(listed.pc);
            // The shared prologue only goes on after the jump to it.
            is_elsewhere
                && listed.class != Class::Call
                && self.plan.firmware.functions.at(target).name != "__prologue_saves__"
                && self.at(target).iter().any(|other| other.jumps_indirectly)
        };
        listed.jumps_indirectly
            || returns_to_pushed()
            || listed.target.is_some_and(|target| is_switch_helper(target) || is_dispatcher(target))
    }
}
