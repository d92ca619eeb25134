//! The cycle tables, from the AVR Instruction Set Manual (DS40002198B, tables 5-2 to 5-6).

use crate::avr::{Core, Device, Instruction, Location, Op, Register};

/// What a taken branch adds. A skip adds one cycle for each word that it skips.
pub(in crate::avr) const TAKEN_BRANCH: u64 = 1;

/// What a DES instruction adds when it does not follow another.
pub(in crate::avr) const FIRST_DES: u64 = 1;

/// What an AVRxt's load or store adds when it reaches non-volatile memory. The manual says "at least" this.
pub(in crate::avr) const NVM_ACCESS: u64 = 1;

/// An AVRxt has its lock bits, fuses and signature rows from here on, and then its EEPROM.
const XT_ROWS_START: u32 = 0x1040;

impl Device {
    /// An instruction's cycles when its data is in SRAM and it neither branches nor skips.
    pub fn cycles(&self, instruction: Instruction) -> u8 {
        use Op::*;
        let third_byte = u8::from(self.pc_bytes() == 3);
        let displaced = instruction.k > 0;
        let is_sp =
            |port: i32| matches!(self.locate(self.io_base() + port as u32), Location::Io(Register::Stack(_)));
        let (mega, xmega, xt) = match instruction.op {
            // The manual gives 1. Power traces of an ATxmega128D4 show 2: see docs/reference/timing.md.
            Out if is_sp(instruction.k) => (1, 2, 1),
            Add | Adc | Sub | Subi | Sbc | Sbci | And | Andi | Or | Ori | Eor | Com | Neg | Inc | Dec
            | Cp | Cpc | Cpi | Lsr | Ror | Asr | Swap | Bst | Bld | Bset | Bclr | Mov | Movw | Ldi | In
            | Out | Nop | Sleep | Wdr | Break | Des => (1, 1, 1),
            Brbs | Brbc | Cpse | Sbrc | Sbrs => (1, 1, 1),
            Adiw | Sbiw | Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => (2, 2, 2),
            Rjmp | Ijmp | Eijmp => (2, 2, 2),
            Jmp => (3, 3, 3),
            Sbic | Sbis => (1, 2, 1),
            Sbi | Cbi => (2, 1, 1),
            Rcall | Icall | Eicall => (3, 2, 2),
            Call => (4, 3, 3),
            Ret | Reti => (4, 4, 4),
            Ld if displaced => (2, 3, 2),
            Ld | LdInc => (2, 2, 2),
            LdDec => (2, 3, 2),
            Lds => (2, 3, 3),
            St if displaced => (2, 2, 1),
            St | StInc | Push => (2, 1, 1),
            StDec => (2, 2, 1),
            Sts | Pop => (2, 2, 2),
            Lpm | LpmInc | Elpm | ElpmInc => (3, 3, 3),
            Xch | Las | Lac | Lat => (2, 2, 2),
            // These fault.
            Spm | SpmInc | Illegal => (0, 0, 0),
        };
        let column = match self.core {
            Core::Mega => mega,
            Core::Xmega => xmega,
            Core::Xt => xt,
        };
        column + if instruction.is_call() || matches!(instruction.op, Ret | Reti) { third_byte } else { 0 }
    }

    /// Whether an access to a data address costs an AVRxt [`NVM_ACCESS`] more.
    pub fn is_nvm(&self, address: u32) -> bool {
        self.core == Core::Xt && address >= XT_ROWS_START && self.locate(address) != Location::Sram
    }

    /// Every count that an instruction can have, the smallest first, given the one after it. An
    /// access through a pointer is taken to reach SRAM.
    pub fn possible_cycles(&self, instruction: Instruction, next: Option<Instruction>) -> Vec<u8> {
        let (op, cycles) = (instruction.op, self.cycles(instruction));
        let is_io = self.fixed_address(instruction).is_some_and(|address| address < self.io_end());
        match op {
            _ if cycles == 0 || !self.can_run(instruction) => Vec::new(),
            _ if self.fixed_address(instruction).is_some_and(|address| self.is_nvm(address)) => {
                vec![cycles + NVM_ACCESS as u8]
            }
            Op::Brbs | Op::Brbc => vec![cycles, cycles + TAKEN_BRANCH as u8],
            Op::Des => vec![cycles, cycles + FIRST_DES as u8],
            _ if instruction.is_skip() => vec![cycles, cycles + next.map_or(1, Instruction::words) as u8],
            _ => vec![cycles - if is_io { self.io_saving(op) } else { 0 }],
        }
    }

    /// The data address that an instruction spells out.
    pub fn fixed_address(&self, instruction: Instruction) -> Option<u32> {
        use Op::*;
        match instruction.op {
            Lds | Sts => Some(instruction.k as u32),
            In | Out | Sbi | Cbi | Sbic | Sbis => Some(self.io_base() + instruction.k as u32),
            _ => None,
        }
    }

    /// The cycles that an instruction saves when it addresses I/O in place of SRAM.
    pub fn io_saving(&self, op: Op) -> u8 {
        u8::from(self.core == Core::Xmega && matches!(op, Op::Ld | Op::LdInc | Op::LdDec | Op::Lds))
    }

    /// The cycles from accepting an interrupt to the first instruction of its vector.
    pub(in crate::avr) fn interrupt_cycles(&self, asleep: bool) -> u64 {
        let push = u64::from(self.pc_bytes());
        match self.core {
            Core::Mega => (push + 2) * (1 + u64::from(asleep)),
            // The manual gives 2, with no word on a third byte; calls pay 1 for it.
            Core::Xmega | Core::Xt => push + 5 * u64::from(asleep),
        }
    }
}
