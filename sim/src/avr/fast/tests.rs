//! Every handler of the tables against the plain path.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::handlers::{SINGLE, SUPERINSTRUCTIONS};
use super::plan::form;
use crate::avr::{Device, Machine, X, Y, Z, decode};
use crate::{Observer, Retired, Space, Target};

const CASES: usize = 300;
const RET: u16 = 0x9508;

/// Endings that leave no flag live, only C, and all: `cp r2, r3`; `adc r2, r3`; nothing.
const ENDINGS: [&[u16]; 3] = [&[0x1423, RET], &[0x1c23, RET], &[RET]];

struct Plain;

impl Observer for Plain {
    const EVERY_INSTRUCTION: bool = true;

    fn retire(&mut self, _: &Retired) {}
}

fn pick<T: Copy>(random: &mut ChaCha8Rng, choices: &[T]) -> T {
    choices[random.next_u32() as usize % choices.len()]
}

/// Pointers mostly reach SRAM, and otherwise its edges, SREG or nothing.
fn machine(random: &mut ChaCha8Rng, device: Device, program: &[u16]) -> Machine {
    let image: Vec<_> = program.iter().flat_map(|word| word.to_le_bytes()).collect();
    let mut machine = Machine::new(device, &image);
    let mut sram = vec![0; device.sram_bytes as usize];
    random.fill_bytes(&mut sram);
    machine.write(Space::Data, device.sram_start, &sram);
    machine.begin_call(0, &[], false).unwrap();
    // Pushes within the depth that the stack has had before stay on the fast path.
    machine.system.stack.low -= 3;
    machine.cpu.registers = std::array::from_fn(|_| {
        let any = random.next_u32() as u8;
        pick(random, &[0, 1, 0x7f, 0x80, 0xff, any, any])
    });
    for pointer in [X, Y, Z] {
        let (middle, status) =
            (device.sram_start + 0x200 + random.next_u32() % 0x100, device.io_base() + 0x3f);
        let address =
            pick(random, &[middle, middle, middle, middle, device.sram_start, device.sram_end() - 9, status]);
        machine.cpu.set_pair(pointer, address as u16);
    }
    machine.cpu.set_sreg(random.next_u32() as u8);
    machine
}

#[test]
fn each_routine_does_what_the_plain_path_does() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let devices = ["atmega328p", "atxmega128a1u"]
        .map(|name| Device { sram_bytes: 0x800, ..Device::named(name).unwrap() });
    let forms: Vec<_> = (0..=u16::MAX).map(|word| (word, decode(word, 0))).collect();
    let (mut returned, mut faulted) = (0, 0);
    for sequence in SINGLE.iter().chain(SUPERINSTRUCTIONS) {
        // Large constants would take a pointer out of SRAM nearly every time.
        let words = sequence.iter().map(|fits| {
            let all = forms.iter().filter(|&&(_, instruction)| fits(form(instruction)));
            let small = all.clone().filter(|(_, instruction)| matches!(instruction.k, 0..=1 | 0xff));
            [all.map(|&(word, _)| word).collect::<Vec<_>>(), small.map(|&(word, _)| word).collect()]
        });
        let words: Vec<_> = words.collect();
        for case in 0..CASES {
            let mut program: Vec<_> =
                words.iter().map(|words| pick(&mut random, &words[case / 6 % 2])).collect();
            if decode(program[0], 0).words() == 2 {
                program.push(pick(&mut random, &[2, 0x3f, 0x5f, 0x200, 0x2200]));
            }
            program.extend(ENDINGS[case % 3]);
            if case % 5 == 0 {
                program.resize(super::unrolled::MIN_WORDS, 0);
            }
            let mut plain = machine(&mut random, devices[case / 3 % 2], &program);
            let mut fast = plain.clone();
            let outcomes = [plain.run(&mut Plain, 100), fast.run(&mut (), 100)];
            let [plain, fast] = [(&plain, &outcomes[0]), (&fast, &outcomes[1])].map(|(machine, outcome)| {
                (outcome, &machine.cpu, machine.pc(), machine.cycle(), machine.sram())
            });
            assert!(
                fast == plain,
                "{:04x?}: {:?} against {:?}",
                &program[..program.len().min(14)],
                (fast.0, fast.1),
                (plain.0, plain.1)
            );
            *if plain.0.is_ok() { &mut returned } else { &mut faulted } += 1;
        }
    }
    assert!(returned > 4 * faulted && faulted > 1_000, "{returned} returned, {faulted} faulted");
}
