//! The cycle tables, from the AVR Instruction Set Manual (DS40002198B, tables 5-2 to 5-6).

use super::{Core, Device, Instruction, Op};

/// What a taken branch adds. A skip adds one cycle for each word that it skips.
pub(super) const TAKEN_BRANCH: u64 = 1;

/// What a DES instruction adds when it does not follow another.
pub(super) const FIRST_DES: u64 = 1;

impl Device {
    /// An instruction's cycles when its data is in SRAM and it neither branches nor skips.
    pub fn cycles(&self, instruction: Instruction) -> u8 {
        use Op::*;
        let third_byte = u8::from(self.pc_bytes() == 3);
        let displaced = instruction.k > 0;
        let (mega, xmega) = match instruction.op {
            Add | Adc | Sub | Subi | Sbc | Sbci | And | Andi | Or | Ori | Eor | Com | Neg | Inc | Dec
            | Cp | Cpc | Cpi | Lsr | Ror | Asr | Swap | Bst | Bld | Bset | Bclr | Mov | Movw | Ldi | In
            | Out | Nop | Sleep | Wdr | Break | Des => (1, 1),
            Brbs | Brbc | Cpse | Sbrc | Sbrs => (1, 1),
            Adiw | Sbiw | Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => (2, 2),
            Rjmp | Ijmp | Eijmp => (2, 2),
            Jmp => (3, 3),
            Sbic | Sbis => (1, 2),
            Sbi | Cbi => (2, 1),
            Rcall | Icall | Eicall => (3 + third_byte, 2 + third_byte),
            Call => (4 + third_byte, 3 + third_byte),
            Ret | Reti => (4 + third_byte, 4 + third_byte),
            Ld if displaced => (2, 3),
            Ld | LdInc => (2, 2),
            LdDec | Lds => (2, 3),
            St if displaced => (2, 2),
            St | StInc | Push => (2, 1),
            StDec | Sts | Pop => (2, 2),
            Lpm | LpmInc | Elpm | ElpmInc => (3, 3),
            Xch | Las | Lac | Lat => (2, 2),
            // These fault.
            Spm | SpmInc | Illegal => (0, 0),
        };
        match self.core {
            Core::Mega => mega,
            Core::Xmega => xmega,
        }
    }

    /// The cycles that an instruction saves when it addresses I/O in place of SRAM.
    pub fn io_saving(&self, op: Op) -> u8 {
        u8::from(self.core == Core::Xmega && matches!(op, Op::Ld | Op::LdInc | Op::LdDec | Op::Lds))
    }

    /// The cycles from accepting an interrupt to the first instruction of its vector.
    pub(super) fn interrupt_cycles(&self, asleep: bool) -> u64 {
        let push = u64::from(self.pc_bytes());
        match self.core {
            Core::Mega => (push + 2) * (1 + u64::from(asleep)),
            // The manual gives 2, with no word on a third byte; calls pay 1 for it.
            Core::Xmega => push + 5 * u64::from(asleep),
        }
    }
}
