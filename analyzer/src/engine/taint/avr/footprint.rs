//! What a function could write on any of its paths, found by abstract interpretation of its code.
//!
//! It trusts the rules of C: a pointer stays within its object, a function returns to its caller, and
//! a register that is popped before a return has the value that the caller gave it.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use avrct_sim::Space;
use avrct_sim::avr::abi::{Place, ZERO_REGISTER, place_arguments};
use avrct_sim::avr::peripherals::aes;
use avrct_sim::avr::{Flag, Instruction, Location, Machine, Op, Register, Z};

use crate::base::parallel::lock;
use crate::plan::{Passed, Plan, Step};

/// Past either limit, the code is taken to write anything.
const MAX_INSTRUCTIONS: usize = 1_000_000;
const MAX_CALL_DEPTH: usize = 64;

/// Bits for the state that code puts back to rest. Those below are for RAMPD to EIND, which rest at zero.
pub(super) const INTERRUPT_FLAG: u8 = 1 << 5;
pub(super) const AES_ENGINE: u8 = 1 << 6;

/// How some code leaves that state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Dirty {
    /// What it may have taken out of rest.
    pub caused: u8,
    /// What may still be as it was before.
    pub inherited: u8,
}

impl Dirty {
    const UNTOUCHED: Self = Self { caused: 0, inherited: u8::MAX };

    fn join(self, other: Self) -> Self {
        Self { caused: self.caused | other.caused, inherited: self.inherited | other.inherited }
    }

    fn then(self, next: Self) -> Self {
        Self {
            caused: self.caused & next.inherited | next.caused,
            inherited: self.inherited & next.inherited,
        }
    }

    fn replace(&mut self, bits: u8, other: Self) {
        self.caused = self.caused & !bits | other.caused & bits;
        self.inherited = self.inherited & !bits | other.inherited & bits;
    }
}

/// All that a step's code could write.
#[derive(Debug)]
pub(super) struct Footprint {
    /// The data addresses of stores that are constant.
    pub addresses: BTreeSet<u32>,
    /// Whether it stores through a pointer that is neither constant, nor an argument, nor in the stack.
    pub is_unbounded: bool,
    /// The state of [`Dirty`] that it writes at all, and that it takes out of rest at any time.
    pub touched: u8,
    disturbed: u8,
    pub at_return: Dirty,
}

/// What is known of a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Known {
    Constant(u8),
    /// Half of a pointer into the stack, or into what an argument of the step points to.
    Pointer,
    /// SREG, as it was with this state.
    Status(Dirty),
    Popped,
    Nothing,
}

type KnownRegisters = [Known; 32];

#[derive(Clone, Copy, PartialEq, Eq)]
struct AbstractState {
    registers: KnownRegisters,
    /// Since the function was entered.
    dirty: Dirty,
}

impl AbstractState {
    fn join(mut self, other: Self) -> Self {
        let differing =
            self.registers.iter_mut().zip(other.registers).filter(|(ours, theirs)| *ours != theirs);
        differing.for_each(|(ours, _)| *ours = Known::Nothing);
        Self { dirty: self.dirty.join(other.dirty), ..self }
    }

    fn pair(&self, low: u8) -> [Known; 2] {
        [low, low + 1].map(|register| self.registers[usize::from(register)])
    }

    /// The byte address of code that Z points to.
    fn code_pointer(&self) -> Result<u32, Unknown> {
        let [Known::Constant(low), Known::Constant(high)] = self.pair(Z) else { return Err(Unknown) };
        Ok(2 * u32::from(u16::from_le_bytes([low, high])))
    }
}

/// The code goes where it cannot be followed.
#[derive(Clone, Copy)]
struct Unknown;

/// The footprints found so far: by function, registers, and whether interrupts were on.
#[derive(Default)]
pub(in crate::engine::taint) struct Footprints(Mutex<HashMap<(u32, KnownRegisters, bool), Arc<Footprint>>>);

impl Footprints {
    pub(super) fn of(
        &self,
        plan: &Plan,
        machine: &Machine,
        step: &Step,
        interrupts_on: bool,
    ) -> Arc<Footprint> {
        let mut registers = [Known::Nothing; 32];
        registers[usize::from(ZERO_REGISTER)] = Known::Constant(0);
        let sizes = step.arguments.iter().map(|argument| match *argument {
            Passed::Literal(ref bytes) => bytes.len(),
            Passed::Pointer { .. } => 2,
            Passed::Contents(entry) | Passed::Extended(entry) => plan.entries[entry].size,
        });
        for (argument, place) in step.arguments.iter().zip(place_arguments(sizes, step.variadic)) {
            if let (Passed::Pointer { .. }, Place::Register(low)) = (argument, place) {
                registers[usize::from(low)..][..2].fill(Known::Pointer);
            }
        }
        let find = || Arc::new(Scan::new(plan, machine).run(step.address, registers, interrupts_on));
        lock(&self.0).entry((step.address, registers, interrupts_on)).or_insert_with(find).clone()
    }
}

/// The firmware's interrupt handlers, or `None` if its symbols do not tell.
pub(super) fn handlers(plan: &Plan) -> Option<Vec<u32>> {
    let unhandled = plan.firmware.symbols_named("__bad_interrupt").next()?.address;
    let vectors = plan.firmware.symbols.iter().filter(|symbol| {
        symbol.space == Space::Flash
            && symbol.name.starts_with("__vector_")
            && ![0, unhandled].contains(&symbol.address)
    });
    Some(vectors.map(|symbol| symbol.address).collect())
}

struct Scan<'a> {
    plan: &'a Plan,
    machine: &'a Machine,
    footprint: Footprint,
    /// What each function returns with, by its address and registers. `None` if it never returns.
    summaries: HashMap<(u32, KnownRegisters), Option<AbstractState>>,
    instructions: usize,
}

impl<'a> Scan<'a> {
    fn new(plan: &'a Plan, machine: &'a Machine) -> Self {
        let (addresses, at_return) = (BTreeSet::new(), Dirty::UNTOUCHED);
        let footprint = Footprint { addresses, is_unbounded: false, touched: 0, disturbed: 0, at_return };
        Self { plan, machine, footprint, summaries: HashMap::new(), instructions: 0 }
    }

    fn run(mut self, entry: u32, registers: KnownRegisters, interrupts_on: bool) -> Footprint {
        if self.step(entry, registers, interrupts_on).is_err() {
            // Compiled code keeps RAMPD to EIND at rest between functions.
            let Footprint { is_unbounded, touched, at_return, .. } = &mut self.footprint;
            (*is_unbounded, *touched) = (true, *touched | INTERRUPT_FLAG | AES_ENGINE);
            at_return.caused |= INTERRUPT_FLAG | AES_ENGINE;
        }
        self.footprint
    }

    fn step(&mut self, entry: u32, registers: KnownRegisters, interrupts_on: bool) -> Result<(), Unknown> {
        self.footprint.at_return =
            self.function(entry, registers, 0)?.map_or(Dirty::UNTOUCHED, |exit| exit.dirty);
        if interrupts_on || self.footprint.disturbed & INTERRUPT_FLAG != 0 {
            // A handler restores the CPU's registers.
            let touched = std::mem::take(&mut self.footprint.touched);
            for handler in handlers(self.plan).ok_or(Unknown)? {
                self.function(handler, [Known::Nothing; 32], 0)?;
            }
            self.footprint.at_return.caused |= self.footprint.touched & AES_ENGINE;
            self.footprint.touched = touched | self.footprint.touched & AES_ENGINE;
        }
        Ok(())
    }

    fn function(
        &mut self,
        entry: u32,
        registers: KnownRegisters,
        depth: usize,
    ) -> Result<Option<AbstractState>, Unknown> {
        if let Some(&summary) = self.summaries.get(&(entry, registers)) {
            return Ok(summary);
        }
        if depth == MAX_CALL_DEPTH {
            return Err(Unknown);
        }
        let mut known = HashMap::from([(entry, AbstractState { registers, dirty: Dirty::UNTOUCHED })]);
        let (mut pending, mut exit) = (BTreeSet::from([entry]), None::<AbstractState>);
        while let Some(pc) = pending.pop_first() {
            self.instructions += 1;
            let instruction =
                self.machine.instruction_at(pc).filter(|_| self.instructions <= MAX_INSTRUCTIONS);
            let (instruction, mut state) = (instruction.ok_or(Unknown)?, known[&pc]);
            let is_stub = self.plan.stubs.iter().any(|stub| stub.address == pc);
            if is_stub || matches!(instruction.op, Op::Ret | Op::Reti) {
                self.leave(pc, is_stub, instruction, &mut state, &registers)?;
                exit = Some(exit.map_or(state, |exit| exit.join(state)));
                continue;
            }
            for next in self.execute(pc, instruction, &mut state, depth)?.into_iter().flatten() {
                let joined = known.get(&next).map_or(state, |old| old.join(state));
                if known.insert(next, joined) != Some(joined) {
                    pending.insert(next);
                }
            }
        }
        self.summaries.insert((entry, registers), exit);
        Ok(exit)
    }

    fn leave(
        &mut self,
        pc: u32,
        is_stub: bool,
        last: Instruction,
        state: &mut AbstractState,
        entry: &KnownRegisters,
    ) -> Result<(), Unknown> {
        if is_stub {
            self.footprint.is_unbounded |= state.pair(24) != [Known::Pointer; 2];
            state.registers[18..26].fill(Known::Constant(0));
        } else if self.machine.instruction_at(pc.wrapping_sub(2)).is_some_and(|before| before.op == Op::Push)
        {
            return Err(Unknown);
        } else if last.op == Op::Reti {
            self.put(state, INTERRUPT_FLAG, false);
        }
        let restored = state.registers.iter_mut().zip(entry).enumerate();
        for (number, (register, &given)) in restored.filter(|(_, (register, _))| **register == Known::Popped)
        {
            *register = if matches!(number, 1..=17 | 28 | 29) { given } else { Known::Nothing };
        }
        Ok(())
    }

    /// Steps over an instruction, and gives the addresses that can follow it.
    fn execute(
        &mut self,
        pc: u32,
        instruction: Instruction,
        state: &mut AbstractState,
        depth: usize,
    ) -> Result<[Option<u32>; 2], Unknown> {
        use Op::*;
        let (next, target) = (pc + 2 * instruction.words(), instruction.target(pc / 2).map(|word| 2 * word));
        // Z alone does not say where these go on a part with more than 128 KB.
        let has_pages = self.machine.device().has(Eijmp) && self.plan.firmware.image_end() > 0x2_0000;
        let callee = match instruction.op {
            Eijmp | Eicall if has_pages => return Err(Unknown),
            Ijmp | Eijmp => return Ok([Some(state.code_pointer()?), None]),
            Icall | Eicall => state.code_pointer()?,
            // Compilers make room on the stack by calling the next instruction.
            Rcall if target == Some(next) => return Ok([Some(next), None]),
            Rcall | Call => target.ok_or(Unknown)?,
            Rjmp | Jmp => return Ok([target, None]),
            Illegal => return Ok([None, None]),
            _ => {
                self.transfer(instruction, state);
                let skipped = || self.machine.instruction_at(next).map(|skipped| next + 2 * skipped.words());
                return Ok([Some(next), if instruction.is_skip() { skipped() } else { target }]);
            }
        };
        let is_relative = |known: &Known| matches!(known, Known::Status(_) | Known::Popped);
        let given = state.registers.map(|known| if is_relative(&known) { Known::Nothing } else { known });
        let Some(exit) = self.function(callee, given, depth + 1)? else { return Ok([None, None]) };
        for (number, (register, after)) in state.registers.iter_mut().zip(exit.registers).enumerate() {
            let is_kept =
                is_relative(register) && matches!(number, 2..=17 | 28 | 29) && after == Known::Nothing;
            if !is_kept {
                *register = if is_relative(&after) { Known::Nothing } else { after };
            }
        }
        state.dirty = state.dirty.then(exit.dirty);
        Ok([Some(next), None])
    }

    fn transfer(&mut self, instruction: Instruction, state: &mut AbstractState) {
        use Known::{Constant, Nothing, Pointer};
        use Op::*;
        let (Instruction { op, d, r, k }, before) = (instruction, *state);
        let (first, second) = (before.registers[usize::from(d)], before.registers[usize::from(r)]);
        let fixed = self.machine.device().fixed_address(instruction);
        match (op, fixed) {
            (Sts | Out, Some(address)) => self.store(state, address, first),
            (Sbi | Cbi, Some(address)) => self.store(state, address, Nothing),
            (St | StInc | StDec | Xch | Las | Lac | Lat, _) => match before.pair(r) {
                [Pointer, Pointer] => {}
                [Constant(low), Constant(high)] => {
                    let offset = if op == StDec { -1 } else { k as i16 };
                    self.store(
                        state,
                        u16::from_le_bytes([low, high]).wrapping_add_signed(offset).into(),
                        first,
                    );
                }
                _ => self.footprint.is_unbounded = true,
            },
            (Bset | Bclr, _) if r == Flag::I as u8 => self.put(state, INTERRUPT_FLAG, op == Bclr),
            _ => {}
        }
        let written = instruction.registers_written();
        (0..32)
            .filter(|number| written >> number & 1 == 1)
            .for_each(|number| state.registers[number] = Nothing);
        let mut set = |register: u8, known| state.registers[usize::from(register)] = known;
        match (op, fixed.map(|address| self.machine.device().locate(address))) {
            (Ldi, _) => set(d, Constant(k as u8)),
            (Eor | Sub, _) if d == r => set(d, Constant(0)),
            (Mov, _) => set(d, second),
            (Movw, _) => (d..).zip(before.pair(r)).for_each(|(register, known)| set(register, known)),
            (Pop, _) => set(d, Known::Popped),
            (In | Lds, Some(Location::Io(Register::Stack(_)))) => set(d, Pointer),
            (In | Lds, Some(Location::Io(Register::Status))) => set(d, Known::Status(before.dirty)),
            (Add | Adc, _) if (first == Pointer) != (second == Pointer) => set(d, Pointer),
            (Sub | Sbc, _) if first == Pointer && second != Pointer => set(d, Pointer),
            (Subi | Sbci | Inc | Dec, _) if first == Pointer => set(d, Pointer),
            (Adiw | Sbiw, _) if before.pair(d) == [Pointer; 2] => {
                (d..d + 2).for_each(|half| set(half, Pointer))
            }
            _ => {}
        }
        if matches!(op, LdInc | LdDec | StInc | StDec)
            && before.pair(r) == [Pointer; 2]
            && !instruction.is_undefined()
        {
            (r..r + 2).for_each(|half| set(half, Pointer));
        }
    }

    fn store(&mut self, state: &mut AbstractState, address: u32, value: Known) {
        self.footprint.addresses.insert(address);
        match (self.machine.device().locate(address), value) {
            (Location::Working(register), _) => state.registers[usize::from(register)] = Known::Nothing,
            (Location::Io(Register::Status), Known::Status(saved)) => {
                state.dirty.replace(INTERRUPT_FLAG, saved)
            }
            (Location::Io(Register::Status), _) => self.put(
                state,
                INTERRUPT_FLAG,
                matches!(value, Known::Constant(byte) if byte & Flag::I.mask() == 0),
            ),
            (Location::Io(Register::Extension(index)), _) => {
                self.put(state, 1 << index, value == Known::Constant(0))
            }
            (Location::Io(Register::Aes(offset)), _) => self.put(
                state,
                AES_ENGINE,
                matches!(value, Known::Constant(byte) if aes::resets(offset, byte)),
            ),
            (Location::Io(Register::Power), _) => self.put(state, AES_ENGINE, false),
            _ => {}
        }
    }

    fn put(&mut self, state: &mut AbstractState, bit: u8, is_at_rest: bool) {
        let caused = if is_at_rest { 0 } else { bit };
        self.footprint.touched |= bit;
        self.footprint.disturbed |= caused;
        state.dirty.replace(bit, Dirty { caused, inherited: 0 });
    }
}
