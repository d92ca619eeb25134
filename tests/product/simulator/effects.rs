//! The table of operations and the recorded effects, against what instructions really do.

use std::collections::HashMap;

use avrct_sim::avr::{Cpu, Device, Instruction, Machine, MemoryAccess, Op, decode};
use avrct_sim::{BusAccess, Effects, Observer, RegisterWrite, Retired, Space, Target};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const SRAM: u32 = 0x2000;

/// The machine after one instruction, and its effects. `None` if it faults.
fn run(start: &Machine) -> Option<(Machine, Effects)> {
    let mut machine = start.clone();
    machine.start_effects(Effects::default());
    machine.step().ok()?.continue_value()?;
    let effects = machine.finish_effects();
    Some((machine, effects))
}

/// Everything that an instruction decides.
fn outcome(instruction: Instruction, (machine, effects): &(Machine, Effects)) -> impl PartialEq + use<> {
    let written = (0..32).filter(|register| instruction.registers_written() >> register & 1 == 1);
    let values: Vec<_> = written.map(|register| machine.cpu.get(register)).collect();
    (values, machine.cpu.sreg() & instruction.flags_written(), machine.pc(), effects.accesses.clone())
}

/// Each operation, with one encoding for every few operands.
fn encodings() -> HashMap<Op, Vec<u16>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for word in 0..=u16::MAX {
        let instruction = decode(word, 0);
        // The CPU's own registers are for the last test.
        let names_cpu = matches!(instruction.op, Op::In | Op::Out | Op::Sbi | Op::Cbi | Op::Sbic | Op::Sbis)
            && instruction.k > 15;
        if !names_cpu
            && !instruction.is_undefined()
            && !matches!(instruction.op, Op::Illegal | Op::Spm | Op::SpmInc)
        {
            all.entry(instruction.op).or_default().push(word);
        }
    }
    all
}

#[test]
fn each_row_of_the_table_says_exactly_what_its_operation_reads_and_writes() {
    let device = Device::named("atxmega128a1u").unwrap();
    for (op, words) in encodings() {
        let mut random = ChaCha8Rng::seed_from_u64(op as u64);
        for _ in 0..4 {
            let word = words[random.next_u32() as usize % words.len()];
            let mut image = [word.to_le_bytes(), (SRAM as u16).to_le_bytes()].concat();
            let mut machine = Machine::new(device, &image);
            image.resize(0x1000, 0);
            for space in [Space::Flash, Space::Data] {
                random.fill_bytes(&mut image);
                machine.write(space, SRAM, &image);
            }
            machine.set_sp(SRAM + 0x800);
            check_row(machine.instruction_at(0).unwrap(), &mut machine, &mut random);
        }
    }
}

fn check_row(instruction: Instruction, machine: &mut Machine, random: &mut ChaCha8Rng) {
    // Registers from bit 0, and flags from bit 32.
    let (mut read, mut changed) = (0u64, 0u64);
    let declared = |registers: u32, flags: u8| u64::from(registers) | u64::from(flags) << 32;
    let reads = declared(instruction.registers_read(), instruction.flags_read());
    let writes = declared(instruction.registers_written(), instruction.flags_written());
    for round in 0..400 {
        if round >= 8 && read == reads && changed == writes {
            break;
        }
        // Equal and extreme operands reach the rare flags.
        let common = [0, 0x7f, 0x80, 0xff][round % 4];
        machine.cpu.registers = std::array::from_fn(|_| {
            if random.next_u32().is_multiple_of(2) { common } else { random.next_u32() as u8 }
        });
        machine.cpu.set_sreg(random.next_u32() as u8);
        if let Some(low) = instruction.pointer() {
            machine.cpu.set(low + 1, (SRAM >> 8) as u8 + 2 + round as u8 % 4);
        }
        let after = run(machine).unwrap_or_else(|| panic!("{instruction} faults"));
        check_effects(instruction, machine, &after);
        let bits =
            |cpu: &Cpu, index: u8| if index < 32 { cpu.get(index) } else { cpu.flag_at(index - 32).into() };
        for index in 0..40 {
            changed |= u64::from(bits(&after.0.cpu, index) != bits(&machine.cpu, index)) << index;
            if round >= 8 && (reads & !read) >> index & 1 == 0 {
                continue;
            }
            let mut other = machine.clone();
            match index {
                ..32 => other.cpu.set(index, machine.cpu.get(index) ^ 1 << (random.next_u32() % 8)),
                _ => other.cpu.set_flag_at(index - 32, !machine.cpu.flag_at(index - 32)),
            }
            let is_same =
                run(&other).is_some_and(|other| outcome(instruction, &other) == outcome(instruction, &after));
            read |= u64::from(!is_same) << index;
        }
    }
    assert_eq!((read & !reads, changed & !writes), (0, 0), "{instruction} does more than its row says");
    // Some operands make an instruction do less, as those of `eor r1, r1` and `brne .+0` do.
    if instruction.d != instruction.r
        && instruction.k == 0
        && instruction.op.info().class != avrct_sim::Class::Logic
        && !matches!(
            instruction.op,
            Op::Brbs | Op::Brbc | Op::Subi | Op::Cpi | Op::Sbci | Op::Adiw | Op::Sbiw | Op::Des
        )
    {
        assert_eq!(read, reads, "{instruction} reads less than its row says");
    }
    if instruction.op.info().access == MemoryAccess::None
        && instruction.d != instruction.r
        && instruction.k == 0
    {
        assert_eq!(changed >> 32, writes >> 32, "{instruction} writes fewer flags than its row says");
    }
}

fn check_effects(instruction: Instruction, before: &Machine, (after, effects): &(Machine, Effects)) {
    let kinds: Vec<_> = effects.accesses.iter().map(|access| (access.space, access.is_store)).collect();
    let stack_bytes = if matches!(instruction.op, Op::Push | Op::Pop) { 1 } else { 3 };
    let (load, store) = ((Space::Data, false), (Space::Data, true));
    let expected = match instruction.op.info().access {
        MemoryAccess::None => vec![],
        MemoryAccess::Load => vec![load],
        MemoryAccess::Store => vec![store],
        MemoryAccess::Update => vec![load, store],
        MemoryAccess::FlashLoad => vec![(Space::Flash, false)],
        MemoryAccess::Push => vec![store; stack_bytes],
        MemoryAccess::Pop => vec![load; stack_bytes],
    };
    assert_eq!(kinds, expected, "{instruction}");
    for access in effects.accesses.iter().filter(|access| access.address >= SRAM) {
        let byte = |machine: &Machine| machine.read(access.space, access.address, 1)[0];
        let expected = if access.is_store { (Some(byte(before)), byte(after)) } else { (None, byte(before)) };
        assert_eq!((access.old, access.value), expected, "{instruction}");
    }
    for register in 0..Cpu::EXTENSIONS + 5 {
        let [old, new] = [before, after].map(|machine| machine.cpu.numbered(register));
        let write = effects.registers.iter().find(|write| write.register == register);
        assert_eq!(write.map_or((old, old), |write| (write.old, write.new)), (old, new), "{instruction}");
    }
}

#[derive(Default)]
struct Collector(Vec<Effects>);

impl Observer for Collector {
    const EVERY_INSTRUCTION: bool = false;
    const WANTS_EFFECTS: bool = true;

    fn effects(&mut self, effects: &Effects) {
        self.0.push(effects.clone());
    }

    fn retire(&mut self, _: &Retired) {}
}

#[test]
fn an_observer_that_asks_gets_the_old_and_new_values_of_every_instruction() {
    // ldi r16, 5; ldi r16, 5; sts 0x100, r16; out SREG, r16; ret
    let image = [0xe005u16, 0xe005, 0x9300, 0x0100, 0xbf0f, 0x9508].map(u16::to_le_bytes).concat();
    let (mut machine, mut all) =
        (Machine::new(Device::named("atmega328p").unwrap(), &image), Collector::default());
    machine.write(Space::Data, 0x100, &[9]);
    machine.begin_call(0, &[], false).unwrap();
    machine.run(&mut all, 100).unwrap();
    let write = |register, old, new| vec![RegisterWrite { register, old, new }];
    let registers: Vec<_> = all.0.iter().map(|effects| effects.registers.clone()).collect();
    assert_eq!(
        registers,
        [write(16, 0, 5), write(16, 5, 5), vec![], write(Cpu::SREG, 0, 5), write(Cpu::SP, 0x8fd, 0x8ff)]
    );
    assert_eq!(
        all.0[2].accesses,
        [BusAccess { space: Space::Data, address: 0x100, is_store: true, value: 5, old: Some(9) }]
    );
}
