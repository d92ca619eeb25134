//! Each rule against every concrete value that its operands stand for.

use std::collections::HashMap;

use avrct_sim::avr::{Cpu, Device, Flag, Instruction, Machine, Op, decode};

use super::{Dice, State, excluded};
use crate::engine::Origin;
use crate::engine::taint::value::{AbstractValue, Byte, Word};

const CASES: usize = 400;

/// Instructions in a loop, so that one machine can run them on many values.
struct Bench {
    instructions: Vec<Instruction>,
    machine: Machine,
}

impl Bench {
    fn new(words: &[u16]) -> Self {
        let jump_back = 0xc000 | (0x0fff - words.len() as u16);
        let image: Vec<_> = words.iter().chain([&jump_back]).flat_map(|word| word.to_le_bytes()).collect();
        let mut device = Device::named("atxmega128a1").unwrap();
        device.sram_bytes = 256;
        Self {
            instructions: words.iter().map(|&word| decode(word, 0)).collect(),
            machine: Machine::new(device, &image),
        }
    }

    fn run(&mut self, cpu: Cpu) -> &Cpu {
        self.machine.cpu = cpu;
        (0..=self.instructions.len()).for_each(|_| _ = self.machine.run_instruction().unwrap());
        &self.machine.cpu
    }

    /// Runs the rules on one member of `pairs` and the machine on all of them, with every value of
    /// the `secret_flags` that instructions read. Asserts that the rules cover every outcome, and
    /// gives their state and the bits of each register and of SREG that really vary.
    fn check(&mut self, pairs: &[(u8, Word)], flags: u8, secret_flags: u8) -> (State, [u8; 32], u8) {
        let mut cpus = vec![Cpu::default()];
        cpus[0].set_sreg(flags);
        for index in [Flag::C, Flag::Z, Flag::H, Flag::T]
            .map(|flag| flag as usize)
            .into_iter()
            .filter(|index| secret_flags >> index & 1 == 1)
        {
            cpus.extend(cpus.clone().into_iter().map(|mut cpu| {
                cpu.set_sreg(cpu.sreg() ^ 1 << index);
                cpu
            }));
        }
        for &(low, word) in pairs {
            let members: Vec<_> = word.members().collect();
            let with = |cpu: &Cpu, member: u32| {
                let mut cpu = cpu.clone();
                cpu.set_pair(low, member as u16);
                cpu
            };
            cpus = cpus.iter().flat_map(|cpu| members.iter().map(|&member| with(cpu, member))).collect();
        }

        let mut state = State::new(self.machine.clone());
        state.machine.cpu = cpus[cpus.len() / 3].clone();
        pairs.iter().for_each(|&(low, word)| state.registers.set_pair(low, word, Origin::NONE));
        state.registers.set_flags(u8::MAX, secret_flags, Origin::NONE);
        for &instruction in &self.instructions {
            assert!(state.compute(instruction));
            state.machine.run_instruction().unwrap();
        }

        let (mut registers, mut sreg) = ([0; 32], 0);
        for cpu in cpus {
            let after = self.run(cpu).clone();
            if let Some(problem) = excluded(&state, &after) {
                let listing: Vec<_> = self.instructions.iter().map(ToString::to_string).collect();
                panic!("{listing:?} on {pairs:x?}, SREG {flags:#x} with {secret_flags:#x} secret: {problem}");
            }
            (0..32).for_each(|index| {
                registers[index] |= after.registers[index] ^ state.machine.cpu.registers[index]
            });
            sreg |= after.sreg() ^ state.machine.cpu.sreg();
        }
        (state, registers, sreg)
    }
}

/// A set of about `size` members: by its bits alone, or by an interval too.
fn some<const BITS: u32>(dice: &mut Dice, size: u32, with_interval: bool) -> AbstractValue<BITS> {
    let member = (dice.byte() << 8 | dice.byte()) & AbstractValue::<BITS>::MASK;
    if with_interval {
        let span = dice.below(size);
        let start = member.wrapping_sub(dice.below(span + 1));
        return AbstractValue::from_bits(member, dice.pick(&[!0, !0, !1, !0x12])).within(start, span);
    }
    let bits = dice.below(size.ilog2() + 1);
    AbstractValue::from_bits(member, (0..bits).fold(0, |secret, _| secret | 1 << dice.below(BITS)))
}

fn low_byte(value: Byte) -> Word {
    Word::from_bytes(value, Byte::public(0))
}

/// The words of each operation that the rules for registers cover, on r16 and r18 or r25:r24.
fn words_by_operation() -> Vec<Vec<u16>> {
    let mut words: HashMap<Op, Vec<u16>> = HashMap::new();
    let mut state = State::new(Bench::new(&[]).machine);
    for (word, instruction) in (0..=u16::MAX).map(|word| (word, decode(word, 0))) {
        let takes_register = instruction.op as u8 <= Op::Fmulsu as u8;
        let has_operands = [0, 16, 24].contains(&instruction.d)
            && (!takes_register || instruction.d == 16 && [16, 18].contains(&instruction.r));
        if has_operands
            && (instruction.d != 0 || matches!(instruction.op, Op::Bset | Op::Bclr | Op::Des))
            && state.compute(instruction)
        {
            words.entry(instruction.op).or_default().push(word);
        }
    }
    let mut words: Vec<_> = words.into_values().collect();
    words.sort();
    assert_eq!(words.len(), 38);
    words
}

#[test]
fn each_rule_covers_every_outcome() {
    let mut dice = Dice::new(1);
    for words in words_by_operation() {
        for case in 0..CASES {
            let mut bench = Bench::new(&[dice.pick(&words)]);
            let mut operand = |size| {
                let with_interval = dice.below(2) == 0;
                low_byte(some(&mut dice, size, with_interval))
            };
            let (a, b) = match case % 100 {
                0 => (low_byte(Byte::UNKNOWN), operand(16)),
                1 => (operand(16), low_byte(Byte::UNKNOWN)),
                _ => (operand(40), operand(16)),
            };
            let pairs = match bench.instructions[0] {
                Instruction { op: Op::Des, .. } => vec![(dice.pick(&[0, 6, 8, 14]), b)],
                Instruction { d: 24, .. } => vec![(24, some(&mut dice, 600, case % 2 == 0))],
                _ => vec![(16, a), (18, b)],
            };
            bench.check(&pairs, dice.below(256) as u8, (dice.below(256) & dice.below(256) & 0x63) as u8);
        }
    }
}

#[test]
fn wholly_secret_operands_are_covered() {
    for words in words_by_operation().into_iter().filter(|words| words.len() == 2) {
        Bench::new(&words[1..]).check(&[(16, low_byte(Byte::UNKNOWN)), (18, low_byte(Byte::UNKNOWN))], 0, 0);
    }
}

#[test]
fn bit_rules_taint_no_more_than_varies() {
    use Op::*;
    let mut dice = Dice::new(2);
    for words in words_by_operation() {
        // Products and DES are only bounded, and ADIW is the same rule as ADD.
        if matches!(decode(words[0], 0).op, Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu | Des | Adiw | Sbiw) {
            continue;
        }
        for _ in 0..CASES {
            let mut bench = Bench::new(&[dice.pick(&words)]);
            let pairs = [16, 18].map(|low| (low, low_byte(some(&mut dice, 16, false))));
            let (state, registers, sreg) =
                bench.check(&pairs, dice.below(256) as u8, (dice.below(256) & 0x41) as u8);
            let context = format!("{} on {pairs:x?}", bench.instructions[0]);
            assert_eq!(state.registers.cell(16).secret, registers[16], "{context}");
            let exact_flags = [Flag::C, Flag::N, Flag::S, Flag::H, Flag::T];
            let same = |flag: Flag| state.flag_at(flag as u8).0.is_secret() == (sreg >> flag as u8 & 1 == 1);
            assert_eq!(exact_flags.into_iter().find(|&flag| !same(flag)), None, "{context}");
        }
    }
}

const fn on(opcode: u16, d: u16, r: u16) -> u16 {
    opcode | d << 4 | (r & 16) << 5 | r & 15
}

const ADD: u16 = 0x0c00;
const ADC: u16 = 0x1c00;
const SUB: u16 = 0x1800;
const SBC: u16 = 0x0800;
const CP: u16 = 0x1400;
const CPC: u16 = 0x0400;
const MOV: u16 = 0x2c00;
const MUL: u16 = 0x9c00;
const INC_R20: u16 = 0x9543;
const DEC_R16: u16 = 0x950a;
const SEC: u16 = 0x9408;
const SEZ: u16 = 0x9418;

#[test]
fn sixteen_bit_chains_cover_every_outcome() {
    let mut dice = Dice::new(3);
    let lows = [ADD, SUB, CP]
        .into_iter()
        .flat_map(|opcode| [on(opcode, 16, 18), on(opcode, 16, 16), on(opcode, 17, 19)])
        .collect::<Vec<_>>();
    let highs = [ADC, SBC, CPC]
        .into_iter()
        .flat_map(|opcode| [on(opcode, 17, 19), on(opcode, 17, 17), on(opcode, 17, 1)])
        .collect::<Vec<_>>();
    let others = [
        0,
        0,
        0,
        INC_R20,
        DEC_R16,
        SEC,
        SEZ,
        on(MOV, 17, 16),
        on(MOV, 18, 16),
        on(MOV, 19, 17),
        on(ADD, 17, 17),
    ];
    for _ in 0..30 * CASES {
        let words =
            [dice.pick(&others), dice.pick(&lows), dice.pick(&others), dice.pick(&highs), dice.pick(&others)];
        let words: Vec<_> = words.into_iter().filter(|&word| word != 0).collect();
        let pairs = [(16, some(&mut dice, 100, true)), (18, some(&mut dice, 3, true))];
        Bench::new(&words).check(&pairs, dice.below(256) as u8, 0);
    }
}

#[test]
fn a_zero_flag_from_elsewhere_is_not_the_low_halfs() {
    // The difference is never zero, but its high byte can be.
    let pairs = [(16, Word::between(1, 400)), (18, Word::public(0))];
    Bench::new(&[on(CP, 16, 18), SEZ, on(CPC, 17, 19)]).check(&pairs, 0, 0);
}

#[test]
fn sixteen_bit_idioms_keep_their_intervals() {
    let (add, base) = ([on(ADD, 16, 18), on(ADC, 17, 19)], (18, Word::public(0x20f0)));
    let signed = Word::between(-20, 20);
    for (words, index, (low, high)) in [
        (&add[..], Word::between(0, 255), (0x20f0, 0x21ef)),
        (&[on(SUB, 16, 18), INC_R20, on(SBC, 17, 19)], Word::between(0x40f0, 0x4110), (0x2000, 0x2020)),
        (&[on(ADD, 16, 16), on(ADC, 17, 17), add[0], add[1]], Word::between(0, 200), (0x20f0, 0x2280)),
        (&[on(MOV, 17, 16), on(ADD, 17, 17), on(SBC, 17, 17), add[0], add[1]], signed, (0x20dc, 0x2104)),
        (
            &[on(MUL, 16, 19), on(MOV, 16, 0), on(MOV, 17, 1), add[0], add[1]],
            Word::between(0, 9),
            (0x20f0, 0x2210),
        ),
    ] {
        let (state, ..) = Bench::new(words).check(&[(16, index), base], 0, 0);
        assert_eq!((state.pair(16).0.min(), state.pair(16).0.max()), (low, high), "{words:x?}");
    }
    let (state, ..) = Bench::new(&[on(CP, 16, 18), on(CPC, 17, 19)]).check(
        &[(16, Word::between(0, 7680)), (18, Word::public(7681))],
        0,
        0,
    );
    assert!([Flag::C, Flag::Z, Flag::S].into_iter().all(|flag| !state.flag_at(flag as u8).0.is_secret()));
}

#[test]
fn products_keep_their_known_zeros() {
    let pairs = [(16, low_byte(Byte::from_bits(0, 0x1c))), (18, low_byte(Byte::from_bits(0, 0x0e)))];
    assert_eq!(Bench::new(&[on(MUL, 16, 18)]).check(&pairs, 0, 0).0.pair(0).0.secret, 0x01f8);
}

#[test]
fn joins_and_meets_keep_every_member() {
    let mut dice = Dice::new(4);
    for case in 0..50 * CASES {
        let [a, b]: [Byte; 2] = [1, 2].map(|bit| some(&mut dice, 256, case & bit != 0));
        assert!(a.members().chain(b.members()).all(|member| a.join(b).contains(member)), "{a:?} or {b:?}");
        assert!(
            a.members().filter(|&member| b.contains(member)).all(|member| a.meet(b).contains(member)),
            "{a:?} and {b:?}"
        );
    }
}
