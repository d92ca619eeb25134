//! What each instruction means. The plain and the fast path both run this code, on different buses.
//!
//! An instruction changes no register before its last access that can fail, so the fast path can
//! give up on it and the plain path start it again.

use super::des;
use crate::avr::{Cpu, Flag, Instruction, Op, Z};

/// Memory as an instruction sees it. I/O registers can reach back into the CPU.
pub(in crate::avr) trait Bus {
    type Error;

    /// See [`crate::avr::Device`] for these three.
    fn pc_bytes(&self) -> u32;
    fn io_base(&self) -> u32;
    fn flash_page_mask(&self) -> u8;
    /// Whether RAMP registers take part in data addresses.
    fn wide_data(&self) -> bool;
    /// The bits of a data address without them.
    const ADDRESS_MASK: u32 = 0xffff;
    fn load(&mut self, cpu: &mut Cpu, address: u32) -> Result<u8, Self::Error>;
    fn store(&mut self, cpu: &mut Cpu, address: u32, value: u8) -> Result<(), Self::Error>;
    /// Changes a byte of SRAM as XCH, LAS, LAC or LAT does, and gives its old value.
    fn exchange(&mut self, address: u32, change: impl Fn(u8) -> u8) -> Result<u8, Self::Error>;
    fn load_flash(&mut self, address: u32) -> Result<u8, Self::Error>;
    /// Lets the stack grow by so many bytes, from `sp` down.
    fn claim_stack(&mut self, sp: u32, bytes: u32) -> Result<(), Self::Error>;

    /// Loads a big-endian value of up to four bytes, from the lowest address up.
    #[inline(always)]
    fn load_upward(&mut self, cpu: &mut Cpu, low: u32, bytes: u32) -> Result<u32, Self::Error> {
        (0..bytes).try_fold(0, |value, index| Ok(value << 8 | u32::from(self.load(cpu, low + index)?)))
    }

    /// Stores one, from the highest address down.
    #[inline(always)]
    fn store_downward(
        &mut self,
        cpu: &mut Cpu,
        high: u32,
        value: u32,
        bytes: u32,
    ) -> Result<(), Self::Error> {
        (0..bytes)
            .try_for_each(|index| self.store(cpu, high.wrapping_sub(index), (value >> (8 * index)) as u8))
    }
}

/// Where control goes next. Addresses count words.
pub(in crate::avr) enum Flow {
    Next,
    /// A conditional branch that is not taken, or a skip instruction that does not skip.
    Stay,
    Skip,
    Branch(u32),
    Jump(u32),
    Call(u32),
    Return(u32),
}

/// Every flag of SREG, as a mask.
pub(in crate::avr) const ALL_FLAGS: u8 = 0xff;

/// Runs the instruction at word address `pc`. Arithmetic sets only the flags in `LIVE`.
///
/// `op` repeats the instruction's, so that the compiler copies only one arm where it is a constant.
#[inline(always)]
pub(in crate::avr) fn execute<B: Bus, const LIVE: u8>(
    cpu: &mut Cpu,
    bus: &mut B,
    op: Op,
    instruction: Instruction,
    pc: u32,
) -> Result<Flow, B::Error> {
    use Op::*;
    let Instruction { d, r, k, .. } = instruction;
    let constant = k as u8;
    let bit = r & 7;
    let carry = |cpu: &Cpu| Some(cpu.flag(Flag::C));
    let skip_if = |condition| Ok(if condition { Flow::Skip } else { Flow::Stay });
    let branch_if =
        |condition| Ok(if condition { Flow::Branch(instruction.relative_to(pc)) } else { Flow::Stay });
    let io_address = |bus: &B| bus.io_base() + k as u32;
    let indirect = |cpu: &Cpu| u32::from(cpu.pair(Z));
    let extended = |cpu: &Cpu| u32::from(cpu.extensions[Cpu::EIND]) << 16 | indirect(cpu);
    match op {
        Add => cpu.add::<LIVE>(d, cpu.get(r), false),
        Adc => cpu.add::<LIVE>(d, cpu.get(r), cpu.flag(Flag::C)),
        Sub => cpu.subtract::<LIVE>(d, cpu.get(d), cpu.get(r), None),
        Subi => cpu.subtract::<LIVE>(d, cpu.get(d), constant, None),
        Sbc => cpu.subtract::<LIVE>(d, cpu.get(d), cpu.get(r), carry(cpu)),
        Sbci => cpu.subtract::<LIVE>(d, cpu.get(d), constant, carry(cpu)),
        Neg => cpu.subtract::<LIVE>(d, 0, cpu.get(d), None),
        Cp => _ = cpu.compare::<LIVE>(cpu.get(d), cpu.get(r), None),
        Cpi => _ = cpu.compare::<LIVE>(cpu.get(d), constant, None),
        Cpc => _ = cpu.compare::<LIVE>(cpu.get(d), cpu.get(r), carry(cpu)),
        And => cpu.finish::<LIVE>(d, cpu.get(d) & cpu.get(r), false),
        Andi => cpu.finish::<LIVE>(d, cpu.get(d) & constant, false),
        Or => cpu.finish::<LIVE>(d, cpu.get(d) | cpu.get(r), false),
        Ori => cpu.finish::<LIVE>(d, cpu.get(d) | constant, false),
        Eor => cpu.finish::<LIVE>(d, cpu.get(d) ^ cpu.get(r), false),
        Com => {
            cpu.finish::<LIVE>(d, !cpu.get(d), false);
            cpu.note::<LIVE>(Flag::C, 1);
        }
        Inc => cpu.finish::<LIVE>(d, cpu.get(d).wrapping_add(1), cpu.get(d) == 0x7f),
        Dec => cpu.finish::<LIVE>(d, cpu.get(d).wrapping_sub(1), cpu.get(d) == 0x80),
        Lsr => cpu.shift_right::<LIVE>(d, false),
        Ror => cpu.shift_right::<LIVE>(d, cpu.flag(Flag::C)),
        Asr => cpu.shift_right::<LIVE>(d, cpu.get(d) >= 0x80),
        Swap => cpu.set(d, cpu.get(d).rotate_left(4)),
        Adiw => cpu.add_to_pair::<LIVE>(d, k),
        Sbiw => cpu.add_to_pair::<LIVE>(d, -k),
        Mul => cpu.product::<LIVE>(cpu.unsigned(d) * cpu.unsigned(r), 0),
        Muls => cpu.product::<LIVE>(cpu.signed(d) * cpu.signed(r), 0),
        Mulsu => cpu.product::<LIVE>(cpu.signed(d) * cpu.unsigned(r), 0),
        Fmul => cpu.product::<LIVE>(cpu.unsigned(d) * cpu.unsigned(r), 1),
        Fmuls => cpu.product::<LIVE>(cpu.signed(d) * cpu.signed(r), 1),
        Fmulsu => cpu.product::<LIVE>(cpu.signed(d) * cpu.unsigned(r), 1),
        Mov => cpu.set(d, cpu.get(r)),
        Movw => {
            let (low, high) = (cpu.get(r), cpu.get(r ^ 1));
            cpu.set(d, low);
            cpu.set(d ^ 1, high);
        }
        Ldi => cpu.set(d, constant),
        Bst => cpu.set_flag(Flag::T, cpu.get(d) >> bit & 1 == 1),
        Bld => cpu.set(d, cpu.get(d) & !(1 << bit) | u8::from(cpu.flag(Flag::T)) << bit),
        Bset => cpu.set_flag_at(bit, true),
        Bclr => cpu.set_flag_at(bit, false),
        Des => des::round(cpu, constant),

        Ld | Lds | In => _ = load(cpu, bus, instruction)?,
        LdInc | LdDec => {
            let address = load(cpu, bus, instruction)?;
            set_pointer(cpu, bus, r, address + u32::from(op == LdInc));
        }
        St | Sts | Out => _ = store(cpu, bus, instruction)?,
        StInc | StDec => {
            let address = store(cpu, bus, instruction)?;
            set_pointer(cpu, bus, r, address + u32::from(op == StInc));
        }
        Sbi | Cbi => {
            let others = bus.load(cpu, io_address(bus))? & !(1 << bit);
            bus.store(cpu, io_address(bus), others | u8::from(op == Sbi) << bit)?;
        }
        Xch => exchange(cpu, bus, d, |_, register| register)?,
        Las => exchange(cpu, bus, d, |old, register| old | register)?,
        Lac => exchange(cpu, bus, d, |old, register| old & !register)?,
        Lat => exchange(cpu, bus, d, |old, register| old ^ register)?,
        Push => push(cpu, bus, cpu.get(d).into(), 1)?,
        Pop => {
            let value = pop(cpu, bus, 1)?;
            cpu.set(d, value as u8);
        }
        Lpm => cpu.set(d, bus.load_flash(indirect(cpu))?),
        LpmInc => {
            cpu.set(d, bus.load_flash(indirect(cpu))?);
            cpu.set_pair(Z, cpu.pair(Z).wrapping_add(1));
        }
        Elpm | ElpmInc => {
            let page = cpu.extensions[Cpu::RAMPZ] & bus.flash_page_mask();
            cpu.set(d, bus.load_flash(u32::from(page) << 16 | indirect(cpu))?);
            if op == ElpmInc {
                let (z, carry) = cpu.pair(Z).overflowing_add(1);
                cpu.set_pair(Z, z);
                cpu.extensions[Cpu::RAMPZ] = cpu.extensions[Cpu::RAMPZ].wrapping_add(carry.into());
            }
        }

        Brbs => return branch_if(cpu.flag_at(bit)),
        Brbc => return branch_if(!cpu.flag_at(bit)),
        Cpse => return skip_if(cpu.get(d) == cpu.get(r)),
        Sbrc => return skip_if(cpu.get(d) >> bit & 1 == 0),
        Sbrs => return skip_if(cpu.get(d) >> bit & 1 == 1),
        Sbic => return skip_if(bus.load(cpu, io_address(bus))? >> bit & 1 == 0),
        Sbis => return skip_if(bus.load(cpu, io_address(bus))? >> bit & 1 == 1),
        Rjmp => return Ok(Flow::Jump(instruction.relative_to(pc))),
        Jmp => return Ok(Flow::Jump(k as u32)),
        Ijmp => return Ok(Flow::Jump(indirect(cpu))),
        Eijmp => return Ok(Flow::Jump(extended(cpu))),
        Rcall => return call(cpu, bus, instruction.relative_to(pc), pc + 1),
        Call => return call(cpu, bus, k as u32, pc + 2),
        Icall => return call(cpu, bus, indirect(cpu), pc + 1),
        Eicall => return call(cpu, bus, extended(cpu), pc + 1),
        Ret | Reti => return pop(cpu, bus, bus.pc_bytes()).map(Flow::Return),

        // The machine puts the CPU to sleep, and faults before SPM or an illegal word gets here.
        Nop | Wdr | Break | Sleep | Spm | SpmInc | Illegal => {}
    }
    Ok(Flow::Next)
}

/// The data address that a load, store or bit instruction is about to use.
#[inline(always)]
pub(in crate::avr) fn data_address(cpu: &Cpu, bus: &impl Bus, instruction: Instruction) -> u32 {
    use Op::*;
    match instruction.op {
        Lds | Sts => direct(cpu, bus, instruction.k),
        In | Out | Sbi | Cbi | Sbic | Sbis => bus.io_base() + instruction.k as u32,
        LdDec | StDec => pointer(cpu, bus, instruction.r, -1),
        LdInc | StInc => pointer(cpu, bus, instruction.r, 0),
        _ => pointer(cpu, bus, instruction.r, instruction.k),
    }
}

/// The address that X, Y or Z holds, plus `offset`.
#[inline(always)]
fn pointer<B: Bus>(cpu: &Cpu, bus: &B, low: u8, offset: i32) -> u32 {
    if bus.wide_data() {
        let page = u32::from(cpu.extensions[Cpu::ramp_of(low)]);
        (page << 16 | u32::from(cpu.pair(low))).wrapping_add_signed(offset) & 0xff_ffff
    } else {
        cpu.pair_plus(low, offset) & B::ADDRESS_MASK
    }
}

#[inline(always)]
fn set_pointer(cpu: &mut Cpu, bus: &impl Bus, low: u8, address: u32) {
    cpu.set_pair(low, address as u16);
    if bus.wide_data() {
        cpu.extensions[Cpu::ramp_of(low)] = (address >> 16) as u8;
    }
}

/// The address of LDS or STS.
#[inline(always)]
fn direct(cpu: &Cpu, bus: &impl Bus, address: i32) -> u32 {
    let page = if bus.wide_data() { cpu.extensions[Cpu::RAMPD] } else { 0 };
    u32::from(page) << 16 | address as u32
}

/// Loads a register, and gives the address back.
#[inline(always)]
fn load<B: Bus>(cpu: &mut Cpu, bus: &mut B, instruction: Instruction) -> Result<u32, B::Error> {
    let address = data_address(cpu, bus, instruction);
    let value = bus.load(cpu, address)?;
    cpu.set(instruction.d, value);
    Ok(address)
}

/// Stores a register, and gives the address back.
#[inline(always)]
fn store<B: Bus>(cpu: &mut Cpu, bus: &mut B, instruction: Instruction) -> Result<u32, B::Error> {
    let address = data_address(cpu, bus, instruction);
    bus.store(cpu, address, cpu.get(instruction.d))?;
    Ok(address)
}

#[inline(always)]
fn exchange<B: Bus>(
    cpu: &mut Cpu,
    bus: &mut B,
    register: u8,
    combine: impl Fn(u8, u8) -> u8,
) -> Result<(), B::Error> {
    let old = bus.exchange(pointer(cpu, bus, Z, 0), |old| combine(old, cpu.get(register)))?;
    cpu.set(register, old);
    Ok(())
}

/// Pushes `bytes` bytes of `value`, the low one first.
#[inline(always)]
pub(in crate::avr) fn push<B: Bus>(
    cpu: &mut Cpu,
    bus: &mut B,
    value: u32,
    bytes: u32,
) -> Result<(), B::Error> {
    let sp = u32::from(cpu.sp);
    bus.claim_stack(sp, bytes)?;
    bus.store_downward(cpu, sp, value, bytes)?;
    cpu.sp = sp.wrapping_sub(bytes) as u16;
    Ok(())
}

#[inline(always)]
fn pop<B: Bus>(cpu: &mut Cpu, bus: &mut B, bytes: u32) -> Result<u32, B::Error> {
    let sp = u32::from(cpu.sp);
    let value = bus.load_upward(cpu, sp + 1, bytes)?;
    cpu.sp = (sp + bytes) as u16;
    Ok(value)
}

#[inline(always)]
fn call<B: Bus>(cpu: &mut Cpu, bus: &mut B, target: u32, back: u32) -> Result<Flow, B::Error> {
    push(cpu, bus, back, bus.pc_bytes())?;
    Ok(Flow::Call(target))
}
