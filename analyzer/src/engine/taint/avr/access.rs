//! The shadow's step for loads, stores and the stack.

use avrct_sim::avr::peripherals::aes::{KEY, STATE};
use avrct_sim::avr::{Cpu, Flag, Instruction, Location, Op, Register, Z};
use avrct_sim::{Space, Target};

use super::look_ups::{Table, is_unwritten};
use super::state::State;
use super::{Path, Tracker, Visible, transfer};
use crate::engine::taint::cell::{Cell, Packed, ShadowedByte};
use crate::engine::taint::havoc::object_at;
use crate::engine::taint::value::{Bit, Byte, Word};
use crate::engine::{Obstacle, Origin, Proof};
use crate::model::Kind;

/// What is left to do once the machine has shown how the AES engine took an access.
#[derive(Clone, Copy)]
pub(super) enum AesAccess {
    Read { offset: u8, register: u8 },
    Write { offset: u8, cell: Cell },
}

/// The addresses that a secret pointer can select.
#[derive(Clone, Copy)]
struct Reach {
    pointer: Word,
    /// The bits above the pointer, plus the displacement.
    offset: u32,
    origin: Origin,
}

impl Reach {
    fn addresses(self) -> impl Iterator<Item = u32> + Clone {
        self.pointer.members().map(move |pointer| pointer.wrapping_add(self.offset))
    }

    fn ends(self) -> (u32, u32) {
        (self.pointer.min().wrapping_add(self.offset), self.pointer.max().wrapping_add(self.offset))
    }
}

/// How far an access can be followed.
#[derive(Clone, Copy)]
enum Address {
    Public,
    /// Secret, and within plain memory of one speed.
    Bounded(Reach),
    /// Secret, and anywhere, or anywhere in this reach.
    Lost(Origin, Option<Reach>),
}

/// The join of every byte that a load can give.
fn gather(operands: impl Iterator<Item = ShadowedByte>) -> (Byte, Origin) {
    let (mut always, mut ever, mut origin) = (Byte::MASK, 0, Origin::NONE);
    let mut hulls = [(i32::MAX, i32::MIN); 2];
    for ShadowedByte { cell, value } in operands {
        origin |= cell.origin;
        // An unknown public input must not hide a secret beside it.
        if value.is_unknown() && origin != Origin::PUBLIC_INPUT {
            return (value, origin);
        }
        (always, ever) = (always & value.ones, ever | value.ones | value.secret);
        for (hull, (low, high)) in hulls.iter_mut().zip([value.bounds(false), value.bounds(true)]) {
            *hull = (hull.0.min(low), hull.1.max(high));
        }
    }
    let narrow = |value: Byte, (low, high): (i32, i32)| value.within(low as u32, high.abs_diff(low));
    (hulls.into_iter().fold(Byte::from_bits(always, always ^ ever), narrow), origin)
}

impl Tracker<'_> {
    /// Brings the shadow to where the machine will be after an instruction that uses memory.
    #[inline(always)]
    pub(super) fn access(&mut self, path: &mut Path, instruction: Instruction) -> Option<AesAccess> {
        use Op::*;
        let Instruction { op, d, r, .. } = instruction;
        let mut later = None;
        match op {
            Ld | LdInc | LdDec | Lds | In => {
                let actual = path.state.machine.data_address(instruction);
                let address = self.address(path, instruction, actual, false);
                let cell = self.load(path, address, actual, instruction, &mut later);
                // Saving SREG, like restoring a register, does not read what an earlier step left there.
                let is_status = path.state.machine.device().locate(actual) == Location::Io(Register::Status);
                if !is_status || !matches!(address, Address::Public) {
                    self.observation.read |= cell.origin;
                }
                path.state.move_pointer(instruction);
                path.state.registers.set_cell(d, cell);
            }
            St | StInc | StDec | Sts | Out => {
                let actual = path.state.machine.data_address(instruction);
                let address = self.address(path, instruction, actual, true);
                // A pointer that stores into its own registers overwrites that as it moves.
                if !matches!(op, StInc | StDec) || !path.state.holds_pointer(actual, r) {
                    later = self.store(path, address, actual, path.state.register(d));
                }
                path.state.move_pointer(instruction);
            }
            Xch | Las | Lac | Lat => self.exchange(path, instruction),
            Sbi | Cbi | Sbic | Sbis => {
                let actual = path.state.machine.data_address(instruction);
                if path.state.machine.device().locate(actual) != Location::Io(Register::Scratch) {
                    self.show(path, Visible::Bit { address: actual, op, bit: r });
                    self.use_peripheral_bit(path, actual, instruction.is_skip());
                    return None;
                }
                let old = path.state.stored(actual);
                self.observation.read |= old.cell.origin;
                if matches!(op, Sbi | Cbi) {
                    let value = old.value.with_bit(r.into(), Bit::Public(op == Sbi));
                    self.write_storage(&mut path.state, actual, |state| {
                        state.ids.cell(value, old.cell.origin)
                    });
                }
            }
            Lpm | LpmInc | Elpm | ElpmInc => self.load_flash(path, instruction),
            Push => {
                later = self.store(path, Address::Public, path.state.machine.sp(), path.state.register(d))
            }
            Pop => {
                let cell =
                    self.load(path, Address::Public, path.state.machine.sp() + 1, instruction, &mut later);
                path.state.registers.set_cell(d, cell);
            }
            Rcall | Call | Icall | Eicall => self.push_return_address(&mut path.state),
            _ => {}
        }
        later
    }

    pub(super) fn push_return_address(&mut self, state: &mut State) {
        for offset in 0..state.machine.device().pc_bytes() {
            state.memory.set(state.machine.sp().wrapping_sub(offset), Cell::default());
        }
    }

    pub(super) fn finish_aes_access(&mut self, state: &mut State, access: AesAccess) {
        let effect = state.machine.peripherals().aes.effect;
        match access {
            AesAccess::Read { offset, register } => {
                let cell = state.aes.read(offset, effect);
                let cell = self
                    .own
                    .peripheral_taint
                    .of_aes()
                    .map_or(cell, |origin| Cell::unknown(origin | cell.origin));
                self.observation.read |= cell.origin;
                state.registers.set_cell(register, cell);
            }
            AesAccess::Write { offset, cell } => state.aes.write(offset, cell, effect, &state.ids),
        }
        self.note_aes_access(state);
    }

    /// Judges the address of a load or store, and reports it if it is secret.
    #[inline(always)]
    fn address(&mut self, path: &mut Path, instruction: Instruction, actual: u32, is_store: bool) -> Address {
        let state = &path.state;
        let (is_pointer_secret, page) = match instruction.op {
            Op::In | Op::Out => return Address::Public,
            Op::Lds | Op::Sts => (false, state.extensions[Cpu::RAMPD]),
            _ => {
                (state.registers.is_pair_secret(instruction.r), state.extensions[Cpu::ramp_of(instruction.r)])
            }
        };
        let is_page_secret = page.is_secret() && state.machine.device().wide_data;
        if !is_pointer_secret && !is_page_secret {
            return Address::Public;
        }
        self.secret_address(path, instruction, actual, is_store, is_page_secret.then_some(page.origin))
    }

    #[inline(never)]
    fn secret_address(
        &mut self,
        path: &mut Path,
        instruction: Instruction,
        actual: u32,
        is_store: bool,
        secret_page: Option<Origin>,
    ) -> Address {
        let state = &path.state;
        let (address, proof, origin, bits) = match secret_page {
            Some(origin) => {
                (Address::Lost(origin, None), Proof::Stopped(Obstacle::Reach(0, 0xff_ffff)), origin, 24)
            }
            None => {
                let (pointer, origin) = state.pair(instruction.r);
                let page = if state.machine.device().wide_data {
                    state.machine.cpu.extensions[Cpu::ramp_of(instruction.r)]
                } else {
                    0
                };
                let displacement =
                    if matches!(instruction.op, Op::LdDec | Op::StDec) { -1 } else { instruction.k };
                let reach = Reach {
                    pointer,
                    offset: (u32::from(page) << 16).wrapping_add_signed(displacement),
                    origin,
                };
                let (address, proof) = match obstacle_within(path, reach, instruction.op, is_store) {
                    Some(obstacle) => (Address::Lost(origin, Some(reach)), Proof::Stopped(obstacle)),
                    None if state.machine.device().is_nvm(actual) => {
                        (Address::Bounded(reach), Proof::InFlash)
                    }
                    None => (Address::Bounded(reach), Proof::InOneRegion),
                };
                #[cfg(test)]
                assert!(!proof.is_uniform() || reach.addresses().any(|address| address == actual));
                (address, proof, origin, pointer.secret.count_ones())
            }
        };
        let is_allowed = self.report(path, Kind::Address, proof, origin, bits);
        if let (Address::Lost(origin, reach), true) = (address, is_allowed && is_store) {
            self.blur_store(path, actual, reach, origin);
        }
        address
    }

    /// An allowed store must not show later which byte it chose: all that it could have chosen become
    /// secret. Those are in the same object, or else within reach of a pointer of which something is known.
    fn blur_store(&mut self, path: &mut Path, actual: u32, reach: Option<Reach>, origin: Origin) {
        let device = *path.state.machine.device();
        let is_bounded = reach.is_some_and(|reach| !reach.pointer.high().is_unknown());
        let candidates =
            object_at(self.plan, actual).unwrap_or(if is_bounded { 0..device.sram_end() } else { 0..0 });
        for address in candidates.filter(|&address| device.locate(address) == Location::Sram) {
            let is_in_reach =
                reach.is_none_or(|reach| reach.pointer.contains(address.wrapping_sub(reach.offset)));
            if is_in_reach && !return_addresses(path).any(|other| other == address) {
                self.write_storage(&mut path.state, address, |state| {
                    Cell::unknown(origin | state.memory.get(address).origin)
                });
            }
        }
    }

    #[inline(always)]
    fn load(
        &mut self,
        path: &mut Path,
        address: Address,
        actual: u32,
        instruction: Instruction,
        later: &mut Option<AesAccess>,
    ) -> Cell {
        let state = &path.state;
        match (address, state.machine.device().locate(actual)) {
            (Address::Public, Location::Sram | Location::Io(Register::Scratch)) => state.memory.get(actual),
            (Address::Bounded(reach), Location::MappedFlash(_)) => {
                let (value, origin) = self.look_up_in_window(state, reach);
                state.ids.cell(value, origin | reach.origin)
            }
            (Address::Bounded(reach), _) => {
                let (value, origin) = self.look_up(path, instruction, reach);
                state.ids.cell(value, origin | reach.origin)
            }
            (Address::Lost(origin, _), _) => state.ids.cell(Byte::UNKNOWN, origin),
            (_, Location::MappedFlash(offset)) => {
                let cell = self.flash.get(state.machine.peripherals().flash_window + offset);
                self.window_origin()
                    .map_or(cell, |origin| state.ids.cell(Byte::UNKNOWN, origin | cell.origin))
            }
            (_, Location::Working(source)) => state.registers.cell(source),
            (_, Location::Io(Register::Status)) => state.status(),
            (_, Location::Io(Register::Extension(index))) => state.extensions[usize::from(index)],
            (_, Location::Io(Register::Stack(_)) | Location::Unmapped) => Cell::default(),
            (_, Location::Io(peripheral)) => {
                if let Register::Aes(offset) = peripheral {
                    *later = Some(AesAccess::Read { offset, register: instruction.d });
                }
                self.read_peripheral(path, peripheral, actual)
            }
        }
    }

    /// What a load from anywhere in reach can give.
    #[inline(never)]
    fn look_up(&mut self, path: &Path, instruction: Instruction, reach: Reach) -> (Byte, Origin) {
        let (state, (low, high), key) = (&path.state, reach.ends(), (reach.offset, reach.pointer));
        let sram = low as usize..high as usize + 1;
        // Calls write to the stack without marking it.
        let is_unchanged = state.machine.device().sram_start <= low
            && (low..self.plan.stack_limit).contains(&high)
            && is_unwritten(&self.written[sram.clone()]);
        let known = self.own.sram_tables.get(&key).filter(|_| is_unchanged).copied();
        let (value, origin) =
            known.unwrap_or_else(|| gather(reach.addresses().map(|address| state.stored(address))));
        // A marker can release a secret table without writing to it.
        if is_unchanged && matches!(origin, Origin::NONE | Origin::PUBLIC_INPUT) {
            self.own.sram_tables.insert(key, (value, origin));
            self.keep_look_up(path, instruction, Table { value: Packed::new(value), origin, sram });
        }
        (value, origin)
    }

    /// What a load from anywhere in a reach within mapped flash can give.
    fn look_up_in_window(&mut self, state: &State, reach: Reach) -> (Byte, Origin) {
        let shift =
            state.machine.peripherals().flash_window.wrapping_sub(state.machine.device().window_start);
        let in_flash = Reach { offset: reach.offset.wrapping_add(shift), ..reach };
        let operands = in_flash
            .addresses()
            .map(|address| self.flash.get(address).with(state.machine.read(Space::Flash, address, 1)[0]));
        let (value, origin) = *self
            .own
            .window_tables
            .entry((in_flash.offset, reach.pointer))
            .or_insert_with(|| gather(operands));
        self.window_origin().map_or((value, origin), |window| (Byte::UNKNOWN, window | origin))
    }

    #[inline(always)]
    fn write_storage(&mut self, state: &mut State, address: u32, cell: impl FnOnce(&State) -> Cell) {
        self.written[address as usize] = true;
        let cell = cell(state);
        state.memory.set(address, cell);
    }

    #[inline(always)]
    fn store(
        &mut self,
        path: &mut Path,
        address: Address,
        actual: u32,
        stored: ShadowedByte,
    ) -> Option<AesAccess> {
        let state = &mut path.state;
        match (address, state.machine.device().locate(actual)) {
            (Address::Bounded(reach), _) => {
                for address in reach.addresses() {
                    self.write_storage(state, address, |state| {
                        state.either(state.stored(address), stored, reach.origin)
                    });
                }
            }
            (Address::Lost(origin, _), Location::Sram) => {
                self.write_storage(state, actual, |state| {
                    state.ids.cell(Byte::UNKNOWN, origin | stored.cell.origin)
                });
            }
            (_, Location::Sram | Location::Io(Register::Scratch)) => {
                self.write_storage(state, actual, |_| stored.cell)
            }
            (_, Location::Working(register)) => state.registers.set_cell(register, stored.cell),
            (_, Location::Io(register)) => return self.store_io(path, register, actual, stored),
            (_, Location::MappedFlash(_) | Location::Unmapped) => {}
        }
        None
    }

    fn store_io(
        &mut self,
        path: &mut Path,
        register: Register,
        address: u32,
        stored: ShadowedByte,
    ) -> Option<AesAccess> {
        let ShadowedByte { cell, value } = stored;
        // The secret bits that set how the hardware behaves, and not only what it holds.
        let (mut kind, mut obstacle, mut settings) =
            (Kind::Latency, Obstacle::Setting(address), value.secret);
        match register {
            Register::Status => {
                // Once the peripherals are in doubt, any interrupt that is enabled voids the proof.
                settings &= u32::from(transfer::mask(Flag::I, !self.own.peripheral_taint.exist()));
                path.state.registers.set_flags(u8::MAX, cell.secret, cell.origin);
            }
            Register::Extension(index) => {
                settings = 0;
                path.state.extensions[usize::from(index)] = cell;
            }
            Register::Stack(_) => (kind, obstacle) = (Kind::Address, Obstacle::StackPointer),
            Register::Aes(STATE | KEY) => {
                settings = 0;
                self.show(path, Visible::Write { address, value: None });
            }
            _ => settings = self.write_peripheral(path, register, address, stored),
        }
        if settings != 0
            && self.report(path, kind, Proof::Stopped(obstacle), cell.origin, settings.count_ones())
        {
            self.own.peripheral_taint.hold(register, address, cell.origin);
        }
        let Register::Aes(offset) = register else { return None };
        Some(AesAccess::Write { offset, cell })
    }

    fn exchange(&mut self, path: &mut Path, instruction: Instruction) {
        let actual = path.state.machine.data_address(instruction);
        let address = self.address(path, instruction, actual, true);
        if path.state.machine.device().locate(actual) != Location::Sram {
            return;
        }
        let loaded = self.load(path, address, actual, instruction, &mut None);
        self.observation.read |= loaded.origin;
        let (state, register) = (&path.state, path.state.register(instruction.d));
        // With a secret address, what was loaded stands for every byte in reach.
        let old = loaded.with(state.machine.read(Space::Data, actual, 1)[0]);
        let value = match instruction.op {
            Op::Las => transfer::or(old.value, register.value),
            Op::Lac => transfer::and(old.value, register.value.not()),
            Op::Lat => transfer::xor(old.value, register.value),
            _ => register.value,
        };
        let stored =
            ShadowedByte { cell: state.ids.cell(value, old.cell.origin | register.cell.origin), value };
        self.store(path, address, actual, stored);
        path.state.registers.set_cell(instruction.d, loaded);
    }

    fn load_flash(&mut self, path: &mut Path, instruction: Instruction) {
        let state = &path.state;
        let device = state.machine.device();
        let ramp = state.extensions[Cpu::RAMPZ].with(state.machine.cpu.extensions[Cpu::RAMPZ]);
        let is_extended = matches!(instruction.op, Op::Elpm | Op::ElpmInc);
        let page = transfer::and(
            ramp.value,
            Byte::public(if is_extended { device.flash_page_mask().into() } else { 0 }),
        );
        let (pointer, pointer_origin) = state.pair(Z);
        let page_origin = if is_extended { ramp.cell.origin } else { Origin::NONE };
        let origin = pointer_origin | page_origin.kept_by(!page.is_public());
        let cell = if pointer.is_public() && page.is_public() {
            self.flash.get(page.ones << 16 | pointer.ones)
        } else {
            let ends = (page.min() << 16 | pointer.min(), page.max() << 16 | pointer.max());
            let (proof, (value, table_origin)) = if ends.1 < device.flash_bytes {
                let addresses = page
                    .members()
                    .flat_map(|page| pointer.members().map(move |pointer| page << 16 | pointer));
                let operands = addresses.map(|address| {
                    self.flash.get(address).with(state.machine.read(Space::Flash, address, 1)[0])
                });
                (Proof::InFlash, *self.own.tables.entry((page, pointer)).or_insert_with(|| gather(operands)))
            } else {
                (Proof::Stopped(Obstacle::Reach(ends.0, ends.1)), (Byte::UNKNOWN, Origin::NONE))
            };
            self.report(
                path,
                Kind::Address,
                proof,
                origin,
                pointer.secret.count_ones() + page.secret.count_ones(),
            );
            if proof.is_uniform() && !is_extended {
                self.keep_look_up(
                    path,
                    instruction,
                    Table { value: Packed::new(value), origin: table_origin, sram: 0..0 },
                );
            }
            state.ids.cell(value, origin | table_origin)
        };
        let cell = match path.state.machine.peripherals().redirects_lpm {
            true => {
                let is_secret = !pointer.is_public() || !page.is_public();
                self.doubtful_cell(&path.state, is_secret.then_some(origin))
            }
            false => cell,
        };
        self.observation.read |= cell.origin;

        let state = &mut path.state;
        if instruction.op == Op::ElpmInc {
            let (_, flags) = transfer::add(pointer, Word::public(1), Bit::ZERO);
            let carry =
                if flags & Flag::CARRY != 0 { Bit::Secret } else { Bit::Public(pointer.min() == Word::MASK) };
            let (page, _) = transfer::add(ramp.value, Byte::public(0), carry);
            state.extensions[Cpu::RAMPZ] = state.ids.cell(page, origin | ramp.cell.origin);
        }
        state.move_pointer(instruction);
        state.registers.set_cell(instruction.d, cell);
    }
}

fn return_addresses(path: &Path) -> impl Iterator<Item = u32> {
    path.stack
        .called_frames()
        .flat_map(|frame| frame.sp + 1..=frame.sp + path.state.machine.device().pc_bytes())
}

/// Why an access at a secret data address might not cost the same, or do the same, everywhere.
fn obstacle_within(path: &Path, reach: Reach, op: Op, is_store: bool) -> Option<Obstacle> {
    let device = path.state.machine.device();
    let (low, high) = reach.ends();
    let is_sram = |address| device.locate(address) == Location::Sram;
    let takes_io = !matches!(op, Op::Xch | Op::Las | Op::Lac | Op::Lat);
    let is_scratch = |address| takes_io && device.locate(address) == Location::Io(Register::Scratch);
    let is_flash = |address| !is_store && matches!(device.locate(address), Location::MappedFlash(_));
    let is_uniform = low <= high && (is_sram(low) && is_sram(high) || is_flash(low) && is_flash(high))
        || reach.addresses().all(is_scratch)
        || reach
            .addresses()
            .all(|address| is_sram(address) || is_scratch(address) && device.io_saving(op) == 0);
    if !is_uniform {
        return Some(Obstacle::Reach(low, high));
    }
    let mut return_addresses = return_addresses(path);
    let is_in_reach = |address: u32| reach.pointer.contains(address.wrapping_sub(reach.offset));
    (is_store && return_addresses.any(is_in_reach)).then_some(Obstacle::ReachesReturnAddress)
}

impl State {
    #[inline(always)]
    fn holds_pointer(&self, address: u32, pointer: u8) -> bool {
        let device = self.machine.device();
        match device.locate(address) {
            Location::Working(register) => register & !1 == pointer,
            Location::Io(Register::Extension(index)) => {
                device.wide_data && usize::from(index) == Cpu::ramp_of(pointer)
            }
            _ => false,
        }
    }

    /// A secret pointer after the instruction has incremented or decremented it. A public one stays public.
    #[inline(always)]
    pub(super) fn moved_pointer(&self, instruction: Instruction) -> Option<(Word, Origin)> {
        use Op::*;
        let step = match instruction.op {
            LdInc | StInc | LpmInc | ElpmInc => 1,
            LdDec | StDec => Word::MASK,
            _ => return None,
        };
        let (pointer, origin) =
            self.registers.is_pair_secret(instruction.r).then(|| self.pair(instruction.r))?;
        Some((transfer::add(pointer, Word::public(step), Bit::ZERO).0, origin))
    }

    #[inline(always)]
    fn move_pointer(&mut self, instruction: Instruction) {
        if let Some((pointer, origin)) = self.moved_pointer(instruction) {
            self.registers.set_pair(instruction.r, pointer, origin);
        }
    }
}
