//! Each instruction's terms against the simulator.

use std::collections::HashMap;

use avrct_sim::avr::{Algebra, Cpu, Device, Instruction, Lifted, Machine, Op, Operation};
use avrct_sim::{Target, Transfer};

use crate::engine::Origin;
use crate::engine::symbolic::Budget;
use crate::engine::symbolic::solver::{Satisfiable, Solver};
use crate::engine::symbolic::term::{SAMPLES, Term, Terms};
use crate::engine::taint::testing::Dice;

struct Numbers;

impl Algebra for Numbers {
    type Byte = u8;

    fn apply(&mut self, operation: Operation, operands: [u8; 3]) -> u8 {
        operation.evaluate(operands)
    }
}

/// A machine with every 16-bit word in its flash, and the address of each instruction that is lifted.
fn all_instructions() -> (Machine, Vec<(u32, Instruction)>) {
    let image: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    let machine = Machine::new(Device::named("atxmega256a3u").unwrap(), &image);
    let is_lifted = |&(_, instruction): &(u32, Instruction)| {
        let mut cpu = Lifted::new([0; 32], 0);
        cpu.compute(&mut Numbers, instruction) || cpu.condition(&mut Numbers, instruction).is_some()
    };
    let all = (0..=u32::from(u16::MAX)).map(|word| (2 * word, machine.instruction_at(2 * word).unwrap()));
    let lifted = all.filter(is_lifted).collect();
    (machine, lifted)
}

/// R0 to R31, SREG, and whether it branches or skips.
fn lifted<A: Algebra>(algebra: &mut A, mut cpu: Lifted<A::Byte>, instruction: Instruction) -> Vec<A::Byte> {
    let is_taken = cpu.condition(algebra, instruction).unwrap_or(0.into());
    cpu.compute(algebra, instruction);
    [&cpu.registers[..], &[cpu.sreg(algebra), is_taken]].concat()
}

fn simulated(machine: &mut Machine, pc: u32, bytes: &[u8]) -> Vec<u8> {
    machine.cpu = Cpu { registers: bytes[..32].try_into().unwrap(), ..machine.cpu.clone() };
    machine.cpu.set_sreg(bytes[32]);
    machine.set_pc(pc);
    let is_taken = machine.run_instruction().unwrap().transfer != Transfer::Next;
    [&machine.cpu.registers[..], &[machine.status() as u8, is_taken.into()]].concat()
}

#[test]
fn the_lifter_agrees_with_the_simulator() {
    let ((mut machine, instructions), mut dice) = (all_instructions(), Dice::new(1));
    let mut check = |pc, instruction, bytes: &[u8]| {
        let found =
            lifted(&mut Numbers, Lifted::new(bytes[..32].try_into().unwrap(), bytes[32]), instruction);
        assert_eq!(found, simulated(&mut machine, pc, bytes), "{instruction:?} on {bytes:x?}");
    };
    let mut enumerated = HashMap::new();
    for &(pc, instruction) in &instructions {
        let mut bytes: Vec<u8> = (0..33).map(|_| dice.byte() as u8).collect();
        check(pc, instruction, &bytes);
        // One of each operation gets all operands, and of a constant all values.
        let Instruction { op, d, r, k } = instruction;
        let has_constant =
            matches!(op, Op::Subi | Op::Sbci | Op::Cpi | Op::Andi | Op::Ori | Op::Adiw | Op::Sbiw);
        if d != r && enumerated.insert((op, if has_constant { k } else { 0 }), ()).is_none() {
            let other = usize::from(if matches!(op, Op::Adiw | Op::Sbiw) { d + 1 } else { r });
            let seconds = if has_constant { vec![0, 0x7f, 0x80, 0xff] } else { (0..=u8::MAX).collect() };
            for (first, &second) in
                (0..=u8::MAX).flat_map(|first| seconds.iter().map(move |second| (first, second)))
            {
                (bytes[other], bytes[usize::from(d)], bytes[32]) = (second, first, dice.below(256) as u8);
                check(pc, instruction, &bytes);
            }
        }
    }
    assert!(instructions.len() > 35_000);
}

/// After a few instructions, each term has the simulator's value under every assignment, and the gates
/// allow no other.
#[test]
fn terms_and_gates_agree_with_the_simulator() {
    let ((mut machine, instructions), mut dice) = (all_instructions(), Dice::new(2));
    let mut by_operation = indexmap::IndexMap::<_, Vec<_>>::new();
    // Few registers, so that one instruction works on what another has made.
    let is_near = |register: u8| register < 2 || (16..20).contains(&register) || register == 24;
    for &(pc, instruction) in instructions
        .iter()
        .filter(|(_, instruction)| is_near(instruction.d) && (instruction.r < 8 || is_near(instruction.r)))
    {
        by_operation.entry(instruction.op).or_default().push((pc, instruction));
    }
    for _ in 0..1_500 {
        let mut terms = Terms::new();
        let variables: Vec<Term> =
            (0..33).map(|_| terms.variable(dice.byte() as u8, Origin::NONE, true)).collect();
        let mut cpu = Lifted::new([0; 32], 0);
        cpu.registers.copy_from_slice(&variables[..32]);
        (0..8).for_each(|index| cpu.set_flag(index, terms.bit(variables[32], index)));
        let mut pick = |_| {
            let kind = &by_operation[dice.below(by_operation.len() as u32) as usize];
            kind[dice.below(kind.len() as u32) as usize]
        };
        let program: Vec<_> = (0..6).map(&mut pick).collect();
        program[..5].iter().for_each(|&(_, instruction)| _ = cpu.compute(&mut terms, instruction));
        let results = lifted(&mut terms, cpu, program[5].1);
        let under = |terms: &Terms, bytes: &[Term], assignment: usize| -> Vec<u8> {
            bytes.iter().map(|&byte| terms.samples(byte)[assignment]).collect()
        };
        for assignment in 0..SAMPLES {
            let expected = program.iter().fold(under(&terms, &variables, assignment), |bytes, &(pc, _)| {
                simulated(&mut machine, pc, &bytes)
            });
            assert_eq!(under(&terms, &results, assignment), expected, "{program:?}");
        }
        let [is_input, is_output] = [&variables, &results].map(|bytes| {
            let bytes = bytes.iter().zip(under(&terms, bytes, 0));
            bytes.fold(Term::ONE, |all, (&byte, value)| {
                let is_equal = terms.is_equal(byte, value);
                terms.both(all, is_equal)
            })
        });
        let (budget, is_wrong) = (Budget::new(u64::MAX, 1, &|_| ()), terms.is_zero(is_output));
        let question = terms.both(is_input, is_wrong);
        assert!(
            matches!(Solver::new(&budget).satisfy(&mut terms, question, u64::MAX), Satisfiable::No),
            "{program:?}"
        );
        assert!(!terms.is_contradicted, "{program:?}");
    }
}
