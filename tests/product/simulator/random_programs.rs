//! Seeded random programs: against simavr, and the fast path against the plain one.

use std::collections::HashSet;

use avrct_sim::avr::{Core, Device, Instruction, Machine, Op, decode};
use avrct_sim::{Retired, Space, Target, Transfer};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::assemble::{Log, MEGA};
use crate::support::campaign;
use crate::support::simavr::{self, Outcome};

const RET: u16 = 0x9508;
const NOP: u16 = 0;

fn ldi(register: u8, value: u8) -> u16 {
    0xe000 | u16::from(value >> 4) << 8 | u16::from(register - 16) << 4 | u16::from(value & 15)
}

fn sts(address: u16, register: u8) -> [u16; 2] {
    [0x9200 | u16::from(register) << 4, address]
}

struct Generator {
    random: ChaCha8Rng,
    /// Every opcode word, by operation, so that rare operations come up as often as common ones.
    words: Vec<Vec<u16>>,
    device: Device,
}

impl Generator {
    fn new(device: Device, seed: u64) -> Self {
        let mut words = vec![Vec::new(); Op::Illegal as usize];
        for word in 0..=u16::MAX {
            let instruction = decode(word, 0);
            if instruction.op != Op::Illegal && device.has(instruction.op) && !instruction.is_undefined() {
                words[instruction.op as usize].push(word);
            }
        }
        words.retain(|words| !words.is_empty());
        Self { random: ChaCha8Rng::seed_from_u64(seed), words, device }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    fn word(&mut self) -> (u16, Instruction) {
        let operation = self.below(self.words.len());
        let index = self.below(self.words[operation].len());
        (self.words[operation][index], decode(self.words[operation][index], 0))
    }

    fn arithmetic(&mut self) -> u16 {
        use Op::*;
        loop {
            let (word, instruction) = self.word();
            if instruction.op as u8 <= Swap as u8 && instruction.op != Cpse
                || matches!(instruction.op, Bst | Bld | Bset | Bclr | Nop | Des)
            {
                return word;
            }
        }
    }

    fn sram_address(&mut self) -> u16 {
        (self.device.sram_start as usize + 0x100 + self.below(0x200)) as u16
    }

    /// One random instruction at word address `at`, among those that make it safe to run.
    fn piece(&mut self, at: usize) -> Vec<u16> {
        use Op::*;
        let (word, instruction) = self.word();
        // simavr 1.6 skips two words for some ADIW and SBIW (its pull request 361).
        let filler = Some(self.arithmetic()).filter(|word| word & 0xfe0c != 0x960c).unwrap_or(NOP);
        let point = |address: usize| [ldi(30, address as u8), ldi(31, (address >> 8) as u8)];
        // GPIOR0 on an ATmega, where it is reached through IN and OUT at this address too.
        let scratch = if self.device.core == Core::Xmega { 0x0e } else { 0x1e };
        match instruction.op {
            Ld | LdInc | LdDec | St | StInc | StDec | Xch | Las | Lac | Lat => {
                let [low, high] = self.sram_address().to_le_bytes();
                vec![ldi(instruction.r, low), ldi(instruction.r + 1, high), word]
            }
            Lds | Sts => vec![word, self.sram_address()],
            Lpm | LpmInc | Elpm | ElpmInc => [&point(self.below(2 * at + 2))[..], &[word]].concat(),
            Push | Pop => vec![word & 0x01f0 | 0x920f, filler, self.arithmetic() & 0x01f0 | 0x900f],
            In | Out => vec![word & 0xf9f0 | [0x060f, scratch >> 4 << 9 | scratch & 15][self.below(2)]],
            Sbi | Cbi => vec![word & 0xff07 | scratch << 3],
            Sbic | Sbis => vec![word & 0xff07 | scratch << 3, filler],
            Cpse | Sbrc | Sbrs if self.below(3) == 0 => [&[word][..], &sts(self.sram_address(), 3)].concat(),
            Cpse | Sbrc | Sbrs => vec![word, filler],
            Brbs | Brbc => vec![word & 0xfc07 | 2 << 3, filler, self.arithmetic()],
            Rjmp => vec![0xc001, filler],
            Jmp => vec![0x940c, at as u16 + 3, filler],
            Ijmp | Eijmp => [&point(at + 4)[..], &[word, filler]].concat(),
            // The call goes over a jump that in turn goes over the function.
            Rcall | Ret | Reti => {
                vec![0xd001, 0xc002, filler, if instruction.op == Reti { word } else { RET }]
            }
            Call => vec![0x940e, at as u16 + 3, 0xc002, filler, RET],
            Icall | Eicall => [&point(at + 4)[..], &[word, 0xc002, filler, RET]].concat(),
            Sleep | Break | Wdr | Spm | SpmInc => vec![NOP],
            _ => vec![word],
        }
    }

    fn machine(&mut self, mut program: Vec<u16>, pieces: usize) -> Machine {
        for _ in 0..pieces {
            let piece = if self.below(2) == 0 { self.piece(program.len()) } else { vec![self.arithmetic()] };
            program.extend(piece);
        }
        program.push(RET);
        let mut machine = Machine::new(
            self.device,
            &program.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
        );
        let mut sram = vec![0; 0x400];
        self.random.fill_bytes(&mut sram);
        machine.write(Space::Data, self.device.sram_start, &sram);
        machine.begin_call(0, &[], false).unwrap();
        // Edge values bring out the flags.
        machine.cpu.registers = std::array::from_fn(|_| {
            [0, 1, 0x7f, 0x80, 0xff, self.below(256) as u8, self.below(256) as u8][self.below(7)]
        });
        machine.cpu.set_sreg(self.below(256) as u8);
        machine
    }
}

#[test]
fn random_programs_give_simavrs_registers_flags_memory_and_cycles() {
    let mut generator = Generator::new(Device::named(MEGA).unwrap(), 1);
    let (mut jobs, mut ours, mut ran) = (Vec::new(), Vec::new(), HashSet::new());
    // Short programs show each instruction's flags, and long ones how instructions combine.
    for pieces in [[1; 12].as_slice(), &[2, 3, 5, 20, 300]].concat().into_iter().cycle().take(5_000) {
        let mut machine = generator.machine(Vec::new(), pieces);
        jobs.push(simavr::job(&machine));
        let mut log = Log::default();
        machine.clone().run(&mut log, u64::MAX).unwrap();
        ran.extend(log.0.iter().map(|retired| machine.instruction_at(retired.pc).unwrap().op));
        machine.run(&mut (), u64::MAX).unwrap();
        ours.push(Outcome::of(&machine, machine.cycle()));
    }
    for (number, (ours, theirs)) in ours.iter().zip(simavr::run(&jobs)).enumerate() {
        ours.assert_same(&theirs, &format!("program {number}"));
    }
    // All but SLEEP, BREAK, WDR and SPM.
    assert_eq!(ran.len(), generator.words.len() - 4);
}

/// Sees what an observer is promised on the fast path.
#[derive(Default)]
struct Transfers(Vec<Retired>);

impl avrct_sim::Observer for Transfers {
    const EVERY_INSTRUCTION: bool = false;

    fn retire(&mut self, retired: &Retired) {
        self.0.push(*retired);
    }
}

/// Starts the AES engine with its interrupt on. The handler starts it again.
fn interrupting_prologue() -> Vec<u16> {
    let start = [&[ldi(16, 0x80)][..], &sts(0xc0, 16)].concat();
    let mut program = vec![0x940c, 80];
    program.resize(62, NOP);
    program.extend([&[0x930f][..], &start, &[0x910f, 0x9518]].concat());
    program.resize(80, NOP);
    (0..16).for_each(|_| program.extend([sts(0xc2, 2), sts(0xc3, 3)].as_flattened()));
    program.extend([&[ldi(16, 1)][..], &sts(0xc4, 16), &sts(0xa2, 16), &start, &[0x9478]].concat());
    program
}

#[test]
fn the_fast_path_changes_no_result() {
    let (mut interrupts, mut faults) = (0, 0);
    let devices = "atxmega128a1 atxmega128a1u atxmega128d4 atxmega256a3u atmega328p atmega128 atmega2560 \
                   atmega8 attiny1634 atmega4809 avr128db48";
    for (seed, device) in (0..).zip(devices.split(' ').map(|name| Device::named(name).unwrap())) {
        let mut generator = Generator::new(device, seed);
        for number in 0..campaign(300, 3000) {
            let mut program = if device.has_peripheral(avrct_sim::avr::PeripheralKind::Aes) {
                interrupting_prologue()
            } else {
                Vec::new()
            };
            // Unguarded words bring faults, stray jumps and I/O accesses.
            program.extend((0..[0, 0, 2, 30][number % 4]).map(|_| generator.word().0));
            let mut plain = generator.machine(program, 600);
            let watched: Vec<_> = (0..20).map(|_| 2 * generator.below(1500) as u32).collect();
            plain.watch(&watched);
            let limit = [20_000, generator.below(2_000) as u64][number / 4 % 2];

            let (mut fast, mut log, mut transfers) = (plain.clone(), Log::default(), Transfers::default());
            let outcome = plain.run(&mut log, limit);
            let context = format!("{}, program {number}", device.name);
            assert_eq!(fast.run(&mut transfers, limit), outcome, "{context}");
            Outcome::of(&fast, fast.cycle()).assert_same(&Outcome::of(&plain, plain.cycle()), &context);
            assert_eq!(
                (fast.pc(), fast.latches().to_vec(), fast.end_call()),
                (plain.pc(), plain.latches().to_vec(), plain.end_call()),
                "{context}"
            );
            let promised = |retired: &&Retired| {
                let region = |address: u32| watched.iter().filter(|&&start| start <= address).count();
                !matches!(retired.transfer, Transfer::Next | Transfer::Jump)
                    || watched.contains(&retired.next)
                    || region(retired.pc) != region(retired.next)
            };
            assert!(transfers.0.iter().filter(promised).eq(log.0.iter().filter(promised)), "{context}");
            interrupts += log.0.iter().filter(|retired| retired.transfer == Transfer::Interrupt).count();
            faults += usize::from(outcome.is_err());
        }
    }
    assert!(interrupts > 300 && faults > 300, "{interrupts} interrupts, {faults} faults");
}
