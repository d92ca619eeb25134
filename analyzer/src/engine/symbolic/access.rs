//! Loads and stores: plain memory through any pointer, and the I/O registers.

use avrct_sim::avr::peripherals::{adc, aes, mega_adc, spi, usart};
use avrct_sim::avr::{Algebra, Cpu, Device, Flag, Instruction, Location, Op, Operation, Register, Unit};
use avrct_sim::{Retired, Space, Target};

use super::Limit;
use super::execute::{Chosen, Decision, Halt, Shown};
use super::explore::Explorer;
use super::state::State;
use super::term::Term;
use crate::engine::Origin;
use crate::model::Kind;

/// The work of an access to a peripheral, which is slow to simulate and is remembered.
const PERIPHERAL_WORK: u64 = 40;

/// How an instruction turns the value of its pointer into an address.
#[derive(Clone, Copy)]
pub(super) struct Access {
    device: Device,
    op: Op,
    /// The bits above the pointer, and the displacement.
    page: u32,
    displacement: i32,
    /// Where mapped flash starts in flash. `None` if LPM does not read flash.
    window: Option<u32>,
}

fn reads_flash(op: Op) -> bool {
    matches!(op, Op::Lpm | Op::LpmInc | Op::Elpm | Op::ElpmInc)
}

fn exchanges(op: Op) -> bool {
    matches!(op, Op::Xch | Op::Las | Op::Lac | Op::Lat)
}

fn stores(op: Op) -> bool {
    matches!(op, Op::St | Op::StInc | Op::StDec | Op::Sts | Op::Out | Op::Push) || exchanges(op)
}

impl Access {
    fn address(&self, pointer: u32) -> u32 {
        (self.page << 16 | pointer).wrapping_add_signed(self.displacement)
            & if self.device.wide_data || reads_flash(self.op) { 0xff_ffff } else { 0xffff }
    }

    /// The byte of SRAM or flash at an address.
    fn byte_at(&self, address: u32) -> Option<(Space, u32)> {
        if reads_flash(self.op) {
            return self
                .window
                .filter(|_| address < self.device.flash_bytes)
                .map(|_| (Space::Flash, address));
        }
        match self.device.locate(address) {
            Location::Sram => Some((Space::Data, address)),
            Location::MappedFlash(offset) if !stores(self.op) => Some((Space::Flash, self.window? + offset)),
            _ => None,
        }
    }

    /// The plain memory that a pointer reaches. All of one costs the same, and does the same to a RAMP register.
    pub fn memory(&self, pointer: u32) -> Option<Space> {
        let may_carry = pointer == 0xffff && matches!(self.op, Op::ElpmInc);
        self.byte_at(self.address(pointer)).filter(|_| !may_carry).map(|(space, _)| space)
    }
}

impl State<'_> {
    pub fn access(&self, Instruction { op, r, k, .. }: Instruction) -> Access {
        let (device, cpu, peripherals) =
            (*self.machine.device(), &self.machine.cpu, self.machine.peripherals());
        let page = match op {
            Op::Elpm | Op::ElpmInc => cpu.extensions[Cpu::RAMPZ] & device.flash_page_mask(),
            Op::Lds | Op::Sts if device.wide_data => cpu.extensions[Cpu::RAMPD],
            _ if device.wide_data && has_pointer(op) && !reads_flash(op) => cpu.extensions[Cpu::ramp_of(r)],
            _ => 0,
        };
        let displacement = match op {
            Op::LdDec | Op::StDec => -1,
            Op::Ld | Op::St => k,
            _ => 0,
        };
        let window = (!reads_flash(op) || !peripherals.redirects_lpm).then_some(peripherals.flash_window);
        Access { device, op, page: page.into(), displacement, window }
    }

    /// The model does not move the pins that send a byte, which a pin interrupt could see.
    fn watches_sent(&self) -> bool {
        self.hides_sent && self.machine.peripherals().watches_pins()
    }

    /// The secrets behind a register whose byte in the machine says nothing.
    pub fn hidden_origin(&self, register: Register) -> Option<Origin> {
        match register {
            Register::Unit(Unit::Adc(_), offset) => adc::gives_noise(offset).then_some(Origin::NOISE),
            Register::Unit(Unit::MegaAdc, offset) => mega_adc::gives_noise(offset).then_some(Origin::NOISE),
            Register::Unit(Unit::Usart(_), usart::TRANSMIT) => self.hides_sent.then_some(Origin::NONE),
            Register::Aes(aes::STATE | aes::KEY) => self.hides_aes.then_some(Origin::NONE),
            _ => None,
        }
    }
}

fn has_pointer(op: Op) -> bool {
    use Op::*;
    matches!(op, Ld | LdInc | LdDec | St | StInc | StDec) || exchanges(op) || reads_flash(op)
}

impl Explorer<'_> {
    pub fn access(
        &mut self,
        state: &mut State,
        instruction: Instruction,
        chosen: &Chosen,
    ) -> Result<Retired, Halt> {
        use Op::*;
        let (Instruction { op, d, r, k }, access) = (instruction, state.access(instruction));
        let only = match op {
            Push => state.machine.sp(),
            Pop => state.machine.sp() + 1,
            Lds | Sts => k as u32,
            In | Out => access.device.io_base() + k as u32,
            Sbi | Cbi | Sbic | Sbis => {
                return self.use_bit(state, instruction, access.device.io_base() + k as u32, chosen);
            }
            _ => match (&chosen.pointers, self.terms.number(&state.cpu.pair(r))) {
                (Some(pointers), _) => pointers[0],
                (None, Some(pointer)) => pointer,
                (None, None) => return Err(Halt::Decide(Decision::Pointer(instruction))),
            },
        };
        let pointers = chosen.pointers.as_deref().unwrap_or(std::slice::from_ref(&only));
        if has_pointer(op) {
            let actual = u32::from(state.machine.cpu.pair(r));
            let pointer = if pointers.binary_search(&actual).is_ok() { actual } else { only }.to_le_bytes();
            self.force(state, r, &pointer[..2]);
            if pointers.len() == 1 {
                state.cpu.set_pair(r, [pointer[0].into(), pointer[1].into()]);
            }
        }
        let pointer = if has_pointer(op) { state.cpu.pair(r) } else { [Term::ZERO; 2] };
        let retired = match access.byte_at(access.address(only)) {
            Some(_) => {
                self.use_memory(state, d, &access, (pointer, pointers));
                state.machine.run_instruction()?
            }
            None if matches!(op, Push | Pop) => return Err(Halt::Limit(Limit::Stack)),
            None if reads_flash(op) => {
                self.use_peripheral(state, Shown::Access(op, only, None))?;
                let retired = state.machine.run_instruction()?;
                state.set_register(d, state.machine.cpu.get(d).into());
                retired
            }
            None if exchanges(op) => state.machine.run_instruction()?,
            None if stores(op) => self.store_outside(state, d, access.address(only), chosen)?,
            None => self.load_outside(state, d, access.address(only))?,
        };
        if matches!(op, LdInc | StInc | LpmInc | ElpmInc | LdDec | StDec) {
            let (moved, _) =
                self.terms.add_to_pair(pointer, if matches!(op, LdDec | StDec) { -1 } else { 1 });
            state.cpu.set_pair(r, moved);
        }
        if !stores(op) && !matches!(op, Pop | In) && self.terms.is_secret(state.register(d)) {
            self.seen.read |= self.terms.origin(state.register(d));
        }
        Ok(retired)
    }

    /// Loads or stores a register through a pointer that has one of these values.
    fn use_memory(
        &mut self,
        state: &mut State,
        register: u8,
        access: &Access,
        (pointer, values): ([Term; 2], &[u32]),
    ) {
        let places = values.iter().filter_map(|&value| Some((value, access.byte_at(access.address(value))?)));
        let operand = state.register(register);
        if !stores(access.op) || exchanges(access.op) {
            let mut table =
                places.clone().map(|(value, (space, address))| (value as u16, state.get(space, address)));
            let loaded = if values.len() == 1 {
                table.next().map_or(Term::ZERO, |entry| entry.1)
            } else {
                self.terms.load(table.collect(), pointer)
            };
            state.set_register(register, loaded);
        }
        for (value, (_, address)) in places.filter(|_| stores(access.op)) {
            let old = state.memory.get(address);
            let new = match access.op {
                Op::Las => self.terms.binary(Operation::Or, old, operand),
                Op::Lat => self.terms.binary(Operation::Xor, old, operand),
                Op::Lac => {
                    let kept = self.terms.binary(Operation::Xor, operand, u8::MAX);
                    self.terms.binary(Operation::And, old, kept)
                }
                _ => operand,
            };
            let is_here = if values.len() == 1 { Term::ONE } else { self.terms.is_number(&pointer, value) };
            state
                .memory
                .set(address, if is_here == Term::ONE { new } else { self.terms.select(is_here, new, old) });
            self.written[address as usize] = true;
        }
    }

    pub fn use_peripheral(&mut self, state: &mut State, shown: Shown) -> Result<(), Halt> {
        self.budget.spend(PERIPHERAL_WORK);
        self.show(state, shown);
        if self.doubts_peripherals || state.has_drifted || state.watches_sent() {
            Err(Halt::Limit(Limit::Peripheral))
        } else {
            Ok(())
        }
    }

    fn load_outside(&mut self, state: &mut State, register: u8, address: u32) -> Result<Retired, Halt> {
        let location = state.machine.device().locate(address);
        let term = match location {
            Location::Working(source) => Some(state.register(source)),
            Location::Io(Register::Scratch) => Some(state.memory.get(address)),
            Location::Io(Register::Status) => Some(state.cpu.sreg(&mut self.terms)),
            Location::Io(Register::Stack(_) | Register::Extension(_)) => None,
            _ => self.use_peripheral(state, Shown::Access(Op::Ld, address, None)).map(|()| None)?,
        };
        let retired = state.machine.run_instruction()?;
        let (byte, hidden) = (
            state.machine.cpu.get(register),
            if let Location::Io(io) = location { state.hidden_origin(io) } else { None },
        );
        // Any secret that the step has read may be behind it.
        let hidden =
            hidden.map(|origin| self.opaque(byte, origin | self.seen.read | self.case.observation.read));
        state.set_register(register, term.or(hidden).unwrap_or(byte.into()));
        Ok(retired)
    }

    fn store_outside(
        &mut self,
        state: &mut State,
        register: u8,
        address: u32,
        chosen: &Chosen,
    ) -> Result<Retired, Halt> {
        let stored = state.register(register);
        // Arms that merge may each have given a peripheral a byte of their own.
        let known = self.terms.value(stored).filter(|_| state.fork.is_none() && state.public == Term::ONE);
        match state.machine.device().locate(address) {
            Location::Working(target) => state.set_register(target, stored),
            Location::Io(Register::Scratch) => state.memory.set(address, stored),
            Location::Io(Register::Status) => {
                let flags: [Term; 8] = std::array::from_fn(|index| self.terms.bit(stored, index as u8));
                let enables = self.chosen(chosen, Kind::Latency, &[flags[Flag::I as usize]])? as u8;
                self.force(
                    state,
                    register,
                    &[state.machine.cpu.get(register) & !Flag::I.mask() | enables << Flag::I as u8],
                );
                (0..).zip(flags).for_each(|(index, flag)| state.cpu.set_flag(index, flag));
            }
            Location::Io(
                holder @ (Register::Aes(aes::STATE | aes::KEY)
                | Register::Unit(Unit::Usart(_), usart::DATA | usart::TRANSMIT)
                | Register::Unit(Unit::Spi(_), spi::DATA)),
            ) => {
                *if matches!(holder, Register::Aes(_)) {
                    &mut state.hides_aes
                } else {
                    &mut state.hides_sent
                } |= known.is_none();
                self.force(state, register, known.as_slice());
                self.use_peripheral(state, Shown::Access(Op::St, address, None))?;
            }
            Location::Io(io) => {
                let is_own = matches!(io, Register::Stack(_) | Register::Extension(_));
                let value =
                    self.chosen(chosen, if is_own { Kind::Address } else { Kind::Latency }, &[stored])? as u8;
                self.force(state, register, &[value]);
                if matches!(io, Register::Unit(Unit::Adc(_), offset) if adc::compares_results(offset, value))
                {
                    return Err(Halt::Limit(Limit::Peripheral));
                }
                if !is_own {
                    self.use_peripheral(state, Shown::Access(Op::St, address, Some(value)))?;
                }
            }
            // The machine faults.
            Location::Sram | Location::MappedFlash(_) | Location::Unmapped => {}
        }
        let retired = state.machine.run_instruction()?;
        if state.watches_sent() { Err(Halt::Limit(Limit::Peripheral)) } else { Ok(retired) }
    }
}
