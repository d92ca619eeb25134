//! Where entries lie in a machine, and what they hold.

use avrct_sim::{Space, Target};

use super::{Operand, Part, Plan};

impl Plan {
    /// The bytes of a pointer to an address within an entry.
    pub(crate) fn pointer(&self, entry: usize, address: u32) -> Vec<u8> {
        address.wrapping_add(self.entries[entry].pointer_shift).to_le_bytes()
            [..self.firmware.architecture.pointer_bytes()]
            .into()
    }

    /// The whole of the entry with this index.
    pub fn whole(&self, entry: usize) -> Part {
        Part { entry, bytes: 0..self.entries[entry].size }
    }

    /// Where some bytes of an entry start.
    pub fn address_of(&self, part: &Part) -> (Space, u32) {
        let entry = &self.entries[part.entry];
        (entry.space, entry.address + part.bytes.start as u32)
    }

    /// The present contents of some bytes of an entry.
    pub fn read<'t>(&self, target: &'t impl Target, part: &Part) -> &'t [u8] {
        let (space, address) = self.address_of(part);
        target.read(space, address, part.bytes.len())
    }

    /// An operand's bytes, just after a step.
    pub fn value(&self, target: &impl Target, operand: &Operand) -> Vec<u8> {
        match operand {
            Operand::Part(part) => self.read(target, part).to_vec(),
            Operand::Return(returns) => returns.truncate(target.return_value(returns.size).into()),
        }
    }
}
