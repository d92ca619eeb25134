//! The AES engine and its interrupt, driven by firmware.

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use avrct_sim::avr::Flag;
use avrct_sim::{Space, Target, Transfer};

use super::assemble::{Log, Program, XMEGA};

/// FIPS 197, appendices A.1 and B.
const KEY: &str = "2b7e151628aed2a6abf7158809cf4f3c";
const LAST_ROUND_KEY: &str = "d014f9a8c9ee2589e13f0cc8b6630ca6";
const PLAIN: &str = "3243f6a8885a308d313198a2e0370734";
const CIPHER: &str = "3925841d02dc09fbdc118597196a0b32";

/// Y reads the input from 0x2000, and X writes the output from 0x2100. The handler counts in r21.
const PRELUDE: &str = r"
    CTRL = 0xc0 | STATUS = 0xc1 | STATE = 0xc2 | KEY = 0xc3 | INTCTRL = 0xc4 | PMIC_STATUS = 0xa0 | PMIC_CTRL = 0xa2
    .macro put register, value | ldi r16, \value | sts \register, r16 | .endm
    .macro feed register, count=16 | .rept \count | ld r16, Y+ | sts \register, r16 | .endr | .endm
    .macro show register, count=1 | .rept \count | lds r16, \register | st X+, r16 | .endr | .endm
    .macro wait | 1: lds r16, STATUS | andi r16, 0x81 | breq 1b | .endm
    .macro nops count | .rept \count | nop | .endr | .endm
    .org 31 * 4 | vector: inc r21 | mov r22, r20 | show PMIC_STATUS | cpi r21, 1 | brtc 1f | breq 2f | 1: put STATUS, 1 | 2: reti
    start: ldi r29, 0x20 | ldi r27, 0x21 |";
const LOAD: &str = "feed KEY | feed STATE";
const PENDING: &str = "feed KEY | feed STATE | put INTCTRL, 1 | put PMIC_CTRL, 7 | put CTRL, 0x80 | wait";

fn drive(input: &[&str], source: &str) -> (Program, Log) {
    let mut program = Program::new(XMEGA, &format!("{PRELUDE} {source}"));
    program.machine.write(Space::Data, 0x2000, &hex::decode(input.concat()).unwrap());
    let log = program.try_run().unwrap();
    (program, log)
}

fn shown(input: &[&str], source: &str) -> String {
    let machine = drive(input, source).0.machine;
    hex::encode(machine.read(Space::Data, 0x2100, usize::from(machine.cpu.get(26))))
}

#[test]
fn encrypts_and_leaves_the_last_round_key() {
    let source = format!("{LOAD} | show KEY, 16 | put CTRL, 0x80 | wait | show STATE, 32 | show KEY, 16");
    assert_eq!(shown(&[KEY, PLAIN], &source), [KEY, CIPHER, CIPHER, LAST_ROUND_KEY].concat());
    // The vector of Atmel's unit test for the XMEGA-A1 Xplained board.
    let atmel = shown(&["3070971ab7ce45063fd2573f49f5420d", "000102030405060708090a0b0c0d0e0f"], &source);
    assert_eq!(&atmel[32..64], "591da5bfea0ed761244e81ba1ef624b5");
}

#[test]
fn decrypts_from_the_last_round_key() {
    let decrypt = "put CTRL, 0x90 | wait | show STATE, 16 | show KEY, 16";
    assert_eq!(shown(&[LAST_ROUND_KEY, CIPHER], &format!("{LOAD} | {decrypt}")), [PLAIN, KEY].concat());
    assert_eq!(
        shown(&[KEY, PLAIN], &format!("{LOAD} | put CTRL, 0x80 | wait | put STATUS, 1 | {decrypt}")),
        [PLAIN, KEY].concat()
    );
}

#[test]
fn a_second_block_without_a_reload_uses_the_wrong_key() {
    let mut block = <[u8; 16]>::try_from(hex::decode(CIPHER).unwrap()).unwrap().into();
    aes::Aes128::new_from_slice(&hex::decode(LAST_ROUND_KEY).unwrap()).unwrap().encrypt_block(&mut block);
    let source = format!(
        "{LOAD} | .rept 2 | put STATUS, 1 | put CTRL, 0x80 | wait | .endr | show STATUS | show STATE, 16"
    );
    assert_eq!(shown(&[KEY, PLAIN], &source), format!("01{}", hex::encode(block)));
}

/// NIST SP 800-38A, F.2.1.
#[test]
fn auto_and_xor_make_cbc() {
    let input = [
        "000102030405060708090a0b0c0d0e0f",
        KEY,
        "6bc1bee22e409f96e93d7e117393172a",
        KEY,
        "ae2d8a571e03ac9c9eb76fac45af8e51",
    ];
    let source = format!("feed STATE | put CTRL, 0x44 | .rept 2 | {LOAD} | wait | show STATE, 16 | .endr");
    assert_eq!(shown(&input, &source), "7649abac8119b246cee98e9b12e9197d5086cb9b507219ee95db113a917678b2");
}

#[test]
fn a_run_takes_375_cycles_beside_the_cpu() {
    // LDS from I/O takes two cycles and reads in the second.
    let status_after = |cycles: u32, pause: &str| {
        shown(&[], &format!("{LOAD} | put CTRL, 0x80 | {pause} | nops {} | show STATUS", cycles - 2))
    };
    assert_eq!([status_after(374, ""), status_after(375, "")], ["00", "01"]);
    // The first three of these cycles pass with the engine's clock on.
    let stopped = "put 0x70, 0x10 | nops 500 | put 0x70, 0";
    assert_eq!([status_after(371, stopped), status_after(372, stopped)], ["00", "01"]);
}

#[test]
fn flags_clear_on_a_written_one_or_a_read_of_the_state() {
    let done = format!("{LOAD} | put CTRL, 0x80 | wait");
    assert_eq!(
        shown(
            &[],
            &format!(
                "show STATUS | put STATUS, 0x81 | show STATUS | {done} | put STATUS, 0x80 | show STATUS | put STATUS, 1 | show STATUS"
            )
        ),
        "00000100"
    );
    assert_eq!(shown(&[], &format!("{done} | show CTRL | lds r0, STATE | show STATUS")), "0000");
}

#[test]
fn misuse_sets_the_error_flag() {
    for misuse in [
        "put CTRL, 0x80",
        "feed KEY | feed STATE | put CTRL, 0x20 | put CTRL, 0x80",
        "feed KEY | feed STATE, 17 | put CTRL, 0x80",
        "feed KEY | feed STATE | lds r0, KEY | put CTRL, 0x80",
        "put CTRL, 0x40 | feed STATE",
        "feed KEY | feed STATE | put CTRL, 0x80 | lds r0, CTRL",
    ] {
        assert_eq!(
            shown(&[], &format!("{misuse} | nops 400 | show STATUS | put STATUS, 0x80 | show STATUS")),
            "8000",
            "{misuse}"
        );
    }
}

#[test]
fn control_accesses_rewind_the_pointers_and_reset_wipes_the_memories() {
    assert_eq!(
        shown(
            &["010203"],
            "feed KEY, 2 | show KEY | lds r0, CTRL | feed KEY, 1 | show KEY, 2 | put CTRL, 0x20 | show KEY"
        ),
        "01030200"
    );
}

#[test]
fn the_memories_are_out_of_reach_during_a_run() {
    let source = format!("{LOAD} | put CTRL, 0x80 | show STATE | put KEY, 0xff | wait | show STATE, 16");
    assert_eq!(shown(&[KEY, PLAIN], &source), format!("00{CIPHER}"));
    assert!(drive(&[], &source).0.machine.caveats()[0].to_string().contains("during a run"));
}

#[test]
fn the_interrupt_comes_when_the_run_ends() {
    for (wait, wake_up) in [("nops 400", 0), ("put 0x48, 1 | sleep", 5)] {
        let (program, log) = drive(
            &[],
            &format!(
                "{LOAD} | put INTCTRL, 2 | put PMIC_CTRL, 2 | sei | put CTRL, 0x80 | began: {wait} | show PMIC_STATUS"
            ),
        );
        assert_eq!(
            log.arrivals(program.address("vector")),
            [log.arrivals(program.address("began"))[0] + 375 + 3 + wake_up]
        );
        assert_eq!(program.machine.read(Space::Data, 0x2100, 2), [2, 0], "the level runs until RETI");
        assert!(program.machine.cpu.flag(Flag::I));
    }
}

#[test]
fn an_interrupt_needs_its_level_and_the_global_flag() {
    let taken = |source: &str| drive(&[], &format!("{PENDING} | {source} | nops 8")).0.machine.cpu.get(21);
    assert_eq!(taken("sei"), 1);
    for blocked in ["", "put PMIC_CTRL, 6 | sei", "put INTCTRL, 0 | sei", "sei | cli", "sei | out 0x3f, r1"] {
        assert_eq!(taken(blocked), 0, "{blocked}");
    }
}

#[test]
fn instructions_that_hold_an_interrupt_off() {
    let counted_before = |source: &str| {
        drive(&[], &format!("{PENDING} | {source} | .rept 8 | inc r20 | .endr")).0.machine.cpu.get(22)
    };
    assert_eq!(counted_before("sei"), 1);
    assert_eq!(counted_before("ldi r16, 0x80 | out 0x3f, r16"), 1);
    assert_eq!(counted_before("put 0x3f, 0x80"), 1);
    assert_eq!(counted_before("set | sei"), 2, "one more instruction runs after RETI");
    assert_eq!(counted_before("in r0, 0x3d | sei | out 0x3d, r0"), 4);
    assert_eq!(counted_before("in r0, 0x3d | in r2, 0x3e | sei | out 0x3d, r0 | out 0x3e, r2"), 0);
    let (_, log) = drive(&[], &format!("{PENDING} | put 0x48, 1 | sei | sleep | cli"));
    assert_eq!(log.0.iter().filter(|retired| retired.transfer == Transfer::Interrupt).count(), 1);
}

#[test]
fn moving_the_vectors_needs_the_protection_register() {
    let source = "put PMIC_CTRL, 0x41 | show PMIC_CTRL | put 0x34, 0xd8 | nops 4 | put PMIC_CTRL, 0x42 | show PMIC_CTRL
        put 0x34, 0xd8 | put PMIC_CTRL, 0x44 | show PMIC_CTRL";
    assert_eq!(shown(&[], source), "010244");
}
