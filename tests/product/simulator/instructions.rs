//! What simavr cannot check, and the mistakes that other simulators once made.

use avrct_sim::avr::{Cpu, Flag};
use avrct_sim::{FaultKind, Space, Target};
use des::cipher::{BlockCipherEncrypt, KeyInit};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::assemble::{MEGA, Program, XMEGA, XMEGA_U, cycles, run};

/// R16 and the flags that are set, as letters.
fn result(source: &str) -> (u8, String) {
    let cpu = run(MEGA, source).cpu;
    (
        cpu.get(16),
        "CZNVSHTI"
            .chars()
            .zip(0..)
            .filter_map(|(letter, index)| cpu.flag_at(index).then_some(letter))
            .collect(),
    )
}

fn fault(device: &str, source: &str) -> FaultKind {
    Program::new(device, source).try_run().err().unwrap().kind
}

#[test]
fn a_skip_over_sbiw_skips_one_word() {
    // 0x974c has the bit pattern that simavr once took for a two-word instruction.
    assert_eq!(result("cpse r1, r1 | .word 0x974c | ldi r16, 7").0, 7);
    assert_eq!(cycles(MEGA, "", "cpse r1, r1 | .word 0x974c"), 2);
}

#[test]
fn flags_that_other_simulators_got_wrong() {
    for (source, value, flags) in [
        ("ldi r16, 2 | sec | ror r16", 0x81, "NV"),
        ("ldi r16, 0x81 | clc | ror r16", 0x40, "CVS"),
        ("ldi r16, 0xff | clt | bld r16, 3", 0xf7, ""),
        ("ldi r16, 0x7f | inc r16", 0x80, "NV"),
        ("ldi r16, 0x80 | inc r16", 0x81, "NS"),
        ("ldi r16, 0x80 | dec r16", 0x7f, "VS"),
        ("ldi r16, 0x7f | dec r16", 0x7e, ""),
        ("ldi r16, 0x10 | subi r16, 1", 0x0f, "H"),
        ("ldi r16, 0x10 | sec | sbci r16, 0", 0x0f, "H"),
        ("seh | ldi r16, 0x18 | subi r16, 8", 0x10, ""),
        ("ldi r16, 0x20 | ldi r17, 8 | sub r16, r17", 0x18, "H"),
        ("ldi r16, 0x20 | sec | sbc r16, r1", 0x1f, "H"),
        ("ldi r16, 0x27 | ldi r17, 8 | cp r16, r17", 0x27, "H"),
        ("ldi r16, 0x27 | cpi r16, 8", 0x27, "H"),
        ("ldi r16, 0x28 | ldi r17, 8 | sec | cpc r16, r17", 0x28, "H"),
        ("ldi r16, 0x01 | neg r16", 0xff, "CNSH"),
        ("ldi r16, 0x08 | neg r16", 0xf8, "CNSH"),
        ("ldi r16, 0x10 | neg r16", 0xf0, "CNS"),
        ("ldi r16, 0x80 | neg r16", 0x80, "CNV"),
        ("clz | clc | sbci r16, 0", 0, ""),
    ] {
        assert_eq!(result(source), (value, flags.to_owned()), "{source}");
    }
}

#[test]
fn exchanges_return_the_old_byte_and_keep_the_flags() {
    for (instruction, stored) in [("xch", 0b1010), ("las", 0b1110), ("lac", 0b0100), ("lat", 0b0110)] {
        let machine = run(
            XMEGA_U,
            &format!(
                "ldi r31, 0x21 | ldi r16, 0b1100 | st Z, r16 | ldi r16, 0b1010 | sec | {instruction} Z, r16"
            ),
        );
        assert_eq!(
            (machine.cpu.get(16), machine.read(Space::Data, 0x2100, 1)[0], machine.cpu.sreg()),
            (0b1100, stored, 1),
            "{instruction}"
        );
    }
    assert_eq!(fault(XMEGA_U, "xch Z, r16"), FaultKind::ExchangeOutsideSram(0));
}

#[test]
fn elpm_carries_into_rampz_and_lpm_ignores_it() {
    let source = "ser r30 | ser r31 | elpm r16, Z+ | elpm r17, Z | lpm r18, Z | in r19, 0x3b | ret | .org 0xffff | .byte 0xab, 0xcd, 0";
    for device in [MEGA, XMEGA] {
        let machine = run(device, source);
        assert_eq!(machine.cpu.registers[16..20], [0xab, 0xcd, machine.read(Space::Flash, 0, 1)[0], 1]);
    }
    assert_eq!(
        fault(XMEGA, "ldi r16, 2 | out 0x3b, r16 | ldi r31, 0x20 | elpm"),
        FaultKind::FlashLoad(0x2_2000)
    );
}

#[test]
fn ramp_registers_extend_data_addresses_on_an_xmega() {
    for (ramp, access) in
        [(0x39, "ld r0, X"), (0x3a, "ld r0, Y"), (0x3b, "ld r0, Z"), (0x38, "lds r0, 0x2000")]
    {
        let source = format!(
            "ldi r27, 0x20 | ldi r29, 0x20 | ldi r31, 0x20 | ldi r16, 1 | out {ramp}, r16 | {access}"
        );
        assert_eq!(fault(XMEGA, &source), FaultKind::Load(0x1_2000), "{access}");
        run(MEGA, &source);
    }
    assert_eq!(fault(XMEGA, "ser r28 | ser r29 | std Y+2, r0"), FaultKind::Store(0x1_0001));
    assert_eq!(fault(XMEGA, "ld r0, -X"), FaultKind::Load(0xff_ffff));
}

#[test]
fn eind_reaches_the_boot_section_with_three_byte_return_addresses() {
    let source =
        "rjmp start | .org 0x20000 | far: pop r18 | pop r17 | pop r16 | push r16 | push r17 | push r18 | ret
        start: ldi r30, pm_lo8(far) | ldi r31, pm_hi8(far) | ldi r20, 1 | out 0x3c, r20 | eicall
        back: ldi r30, pm_lo8(done) | eijmp | ldi r20, 0 | done: nop";
    let mut program = Program::new(XMEGA, &source.replacen("rjmp start", "nop", 1));
    program.try_run().unwrap();
    let cpu = &program.machine.cpu;
    assert_eq!(cpu.registers[16..19], (program.address("back") / 2).to_le_bytes()[..3]);
    assert_eq!((cpu.get(20), cpu.extensions[Cpu::EIND]), (1, 1));
    // IJMP leaves EIND out.
    assert_eq!(
        run(XMEGA, "ldi r20, 1 | out 0x3c, r20 | ldi r30, pm_lo8(near) | ijmp | near: ldi r16, 9")
            .cpu
            .get(16),
        9
    );
}

#[test]
fn only_an_atmega_maps_its_working_registers() {
    let source = "ldi r16, 42 | mov r5, r16 | lds r17, 5";
    assert_eq!((run(MEGA, source).cpu.get(17), run(XMEGA, source).cpu.get(17)), (42, 0));
}

#[test]
fn reti_sets_the_interrupt_flag_only_on_an_atmega() {
    assert_eq!([MEGA, XMEGA].map(|device| run(device, "reti").cpu.flag(Flag::I)), [true, false]);
}

#[test]
fn what_a_part_cannot_do_is_a_fault() {
    let missing = |device, mnemonic| FaultKind::MissingInstruction { device, mnemonic };
    for (device, source, expected) in [
        (XMEGA, "xch Z, r0", missing(XMEGA, "xch")),
        (XMEGA, "lat Z, r0", missing(XMEGA, "lat")),
        (MEGA, "las Z, r0", missing(MEGA, "las")),
        (MEGA, "des 0", missing(MEGA, "des")),
        (MEGA, "eijmp", missing(MEGA, "eijmp")),
        (MEGA, "eicall", missing(MEGA, "eicall")),
        (MEGA, "spm Z+", missing(MEGA, "spm")),
        (XMEGA, "spm", FaultKind::SelfProgramming),
        (MEGA, ".word 0xffff", FaultKind::IllegalOpcode(0xffff)),
        (MEGA, ".word 0x91ad", FaultKind::UndefinedResult),
        (MEGA, "jmp 0x8000", FaultKind::NoCode),
        (MEGA, "lds r0, 0x4100", FaultKind::Load(0x4100)),
        (XMEGA, "sts 0x4000, r0", FaultKind::Store(0x4000)),
        (XMEGA, "1: push r0 | rjmp 1b", FaultKind::StackOverflow { reached: 0x1fff, limit: 0x2000 }),
        (XMEGA, "ldi r16, 1 | sts 0x48, r16 | sleep", FaultKind::EndlessSleep),
        (MEGA, "1: rjmp 1b", FaultKind::CycleLimit),
    ] {
        assert_eq!(fault(device, source), expected, "{source}");
    }
}

#[test]
fn stack_depth_ignores_a_half_written_stack_pointer() {
    // Writing the high byte first passes through 0x3ffd, 255 bytes below the real frame.
    let source = "in r28, 0x3d | in r29, 0x3e | movw r24, r28 | subi r28, 0xff | sbci r29, 0 | out 0x3e, r29 | out 0x3d, r28
        push r0 | out 0x3d, r24 | out 0x3e, r25";
    for (device, return_address) in [(MEGA, 2), (XMEGA, 3)] {
        assert_eq!(run(device, source).end_call(), return_address + 255 + 1, "{device}");
    }
}

fn des(program: &Program, key: u64, block: u64, decrypt: bool) -> u64 {
    let mut machine = program.machine.clone();
    machine.cpu.registers[..16].copy_from_slice([block.to_le_bytes(), key.to_le_bytes()].as_flattened());
    machine.cpu.set_flag(Flag::H, decrypt);
    let flags = machine.cpu.sreg();
    machine.run(&mut (), 100).unwrap();
    assert_eq!(
        (machine.cycle(), machine.cpu.sreg(), &machine.cpu.registers[8..16]),
        (17 + 5, flags, &key.to_le_bytes()[..])
    );
    u64::from_le_bytes(*machine.cpu.registers.first_chunk().unwrap())
}

#[test]
fn des_encrypts_when_h_is_clear() {
    let program = Program::new(XMEGA, &(0..16).map(|round| format!("des {round}\n")).collect::<String>());
    assert_eq!(des(&program, 0x1334_5779_9bbc_dff1, 0x0123_4567_89ab_cdef, false), 0x85e8_1354_0f0a_b405);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..300 {
        let (key, plain) = (random.next_u64(), random.next_u64());
        let mut block = plain.to_be_bytes().into();
        des::Des::new(&key.to_be_bytes().into()).encrypt_block(&mut block);
        let cipher = u64::from_be_bytes(block.into());
        assert_eq!((des(&program, key, plain, false), des(&program, key, cipher, true)), (cipher, plain));
    }
}
