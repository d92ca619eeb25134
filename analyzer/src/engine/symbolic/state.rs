//! One way through the program: a term for every byte, and the condition under which it is taken.

use std::rc::Rc;

use avrct_sim::avr::{Flag, Lifted, Machine};
use avrct_sim::{Space, Target};
use rustc_hash::FxHashMap;

use super::term::{Term, Terms};
use crate::code::call_stack::CallStack;
use crate::code::profile::Stopwatch;
use crate::plan::{Part, Plan};
use crate::run::Run;

const PAGE_BYTES: usize = 256;

/// SRAM and the scratch I/O registers by data address, in pages that clones share until they write.
#[derive(Clone)]
pub(super) struct Memory(Vec<Rc<[Term; PAGE_BYTES]>>);

impl Memory {
    fn of(machine: &Machine) -> Self {
        let mut bytes = machine.latches().to_vec();
        bytes.resize(machine.device().sram_start as usize, 0);
        bytes.extend(machine.sram());
        let page = |bytes: &[u8]| {
            Rc::new(std::array::from_fn(|at| bytes.get(at).map_or(Term::ZERO, |&byte| byte.into())))
        };
        Self(bytes.chunks(PAGE_BYTES).map(page).collect())
    }

    #[inline]
    pub fn get(&self, address: u32) -> Term {
        self.0[address as usize / PAGE_BYTES][address as usize % PAGE_BYTES]
    }

    #[inline]
    pub fn set(&mut self, address: u32, term: Term) {
        Rc::make_mut(&mut self.0[address as usize / PAGE_BYTES])[address as usize % PAGE_BYTES] = term;
    }
}

#[derive(Clone)]
pub(super) struct State<'a> {
    /// It keeps the time, the stack pointer, the RAMP registers, the I flag and the peripherals. Any other
    /// byte of it means something only in the analyzed run, or when it has just been given a term's value.
    pub machine: Machine,
    pub cpu: Lifted<Term>,
    pub memory: Memory,
    /// The bytes of flash that are not the machine's.
    pub flash: Rc<FxHashMap<u32, Term>>,
    pub run: Run<'a>,
    pub stack: CallStack,
    pub stopwatch: Stopwatch,
    /// The cycle on which this step began.
    pub began: u64,
    /// The path condition up to where secrets parted it from others, and from there on.
    pub public: Term,
    pub secret: Term,
    /// The index of the secret fork whose arms are still apart, if it is in one.
    pub fork: Option<usize>,
    /// Names all that it has shown to the world: in earlier steps, and in this one.
    pub shown: [u32; 2],
    /// The places where it is to wait for other arms of public branches, the innermost last.
    pub joins: Vec<usize>,
    /// Whether it stands for public inputs that got here on other cycles.
    pub has_drifted: bool,
    /// Whether the analyzed run goes this way.
    pub is_actual: bool,
    /// Whether it has just gone through the markers at its address.
    pub is_at_markers: bool,
    /// Whether the machine may have other bytes than the real ones in its AES engine, and among those sent.
    pub hides_aes: bool,
    pub hides_sent: bool,
}

impl<'a> State<'a> {
    /// With no unknown byte.
    pub fn new(plan: &Plan, run: Run<'a>, machine: Machine) -> Self {
        Self {
            cpu: Lifted::new(machine.cpu.registers, machine.cpu.sreg()),
            memory: Memory::of(&machine),
            flash: Rc::default(),
            run,
            stack: CallStack::new(&plan.firmware.functions, &machine),
            stopwatch: Stopwatch::new(None, &machine),
            began: machine.cycle(),
            public: Term::ONE,
            secret: Term::ONE,
            fork: None,
            shown: [0; 2],
            joins: Vec::new(),
            has_drifted: false,
            is_actual: true,
            is_at_markers: false,
            hides_aes: false,
            hides_sent: false,
            machine,
        }
    }

    pub fn elapsed(&self) -> u64 {
        self.machine.cycle() - self.began
    }

    pub fn condition(&self, terms: &mut Terms) -> Term {
        terms.both(self.public, self.secret)
    }

    pub fn register(&self, register: u8) -> Term {
        self.cpu.registers[usize::from(register)]
    }

    pub fn set_register(&mut self, register: u8, term: Term) {
        self.cpu.registers[usize::from(register)] = term;
    }

    pub fn get(&self, space: Space, address: u32) -> Term {
        match space {
            Space::Data => self.memory.get(address),
            Space::Flash => {
                self.flash.get(&address).copied().unwrap_or(self.machine.read(space, address, 1)[0].into())
            }
        }
    }

    pub fn set(&mut self, space: Space, address: u32, term: Term) {
        match space {
            Space::Data => self.memory.set(address, term),
            Space::Flash => _ = Rc::make_mut(&mut self.flash).insert(address, term),
        }
    }

    pub fn read(&self, plan: &Plan, part: &Part) -> Vec<Term> {
        let (space, start) = plan.address_of(part);
        (start..).take(part.bytes.len()).map(|address| self.get(space, address)).collect()
    }

    pub fn write(&mut self, plan: &Plan, part: &Part, terms: &[Term]) {
        let (space, start) = plan.address_of(part);
        (start..).zip(terms).for_each(|(address, &term)| self.set(space, address, term));
    }

    /// Takes over bytes that the machine has written to SRAM.
    pub fn take_from_machine(&mut self, addresses: std::ops::Range<u32>) {
        addresses.for_each(|address| {
            self.memory.set(address, self.machine.read(Space::Data, address, 1)[0].into())
        });
    }

    /// Whether nothing but registers and memory tells the two apart.
    pub fn is_in_step_with(&self, other: &Self) -> bool {
        self.is_at_same_point(other) && self.machine.in_step_with(&other.machine)
    }

    /// Whether nothing but registers, memory and the time does. Arms inside one function on behalf of
    /// different calls stay apart, or the return would be unknown.
    pub fn is_at_same_point(&self, other: &Self) -> bool {
        let point = |state: &Self| {
            let machine = &state.machine;
            (state.fork, state.began, state.shown, machine.pc(), machine.sp(), machine.cpu.flag(Flag::I))
        };
        point(self) == point(other)
            && self.machine.cpu.extensions == other.machine.cpu.extensions
            && self
                .stack
                .called_frames()
                .map(|frame| frame.from)
                .eq(other.stack.called_frames().map(|frame| frame.from))
            && self.run.has_same_public_streams(&other.run)
            && self.flash == other.flash
    }

    /// Becomes the state that stands for both.
    pub fn merge(&mut self, mut other: Self, terms: &mut Terms) {
        if other.is_actual {
            std::mem::swap(self, &mut other);
        }
        let is_ours;
        if self.fork.is_some() {
            (self.secret, is_ours) = terms.rejoin(self.secret, other.secret);
        } else {
            (self.public, is_ours) = terms.rejoin(self.public, other.public);
        }
        for index in 0..8 {
            if !self.cpu.shares_flag(&other.cpu, index) {
                let [ours, theirs] = [&self.cpu, &other.cpu].map(|cpu| cpu.flag(terms, index));
                self.cpu.set_flag(index, terms.select(is_ours, ours, theirs));
            }
        }
        let mut merge = |ours: &mut [Term], theirs: &[Term]| {
            for (ours, &theirs) in ours.iter_mut().zip(theirs).filter(|(ours, theirs)| ours != theirs) {
                *ours = terms.select(is_ours, *ours, theirs);
            }
        };
        merge(&mut self.cpu.registers, &other.cpu.registers);
        for (ours, theirs) in
            self.memory.0.iter_mut().zip(&other.memory.0).filter(|(ours, theirs)| !Rc::ptr_eq(ours, theirs))
        {
            merge(&mut Rc::make_mut(ours)[..], &theirs[..]);
        }
        self.is_at_markers &= other.is_at_markers;
        self.has_drifted |= other.has_drifted;
        self.hides_aes |= other.hides_aes;
        self.hides_sent |= other.hides_sent;
    }
}
