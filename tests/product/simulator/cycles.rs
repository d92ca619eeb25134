//! Each row of the manual's cycle table (DS40002198B, tables 5-2 to 5-6), and what was
//! measured on silicon.

use avrct_sim::{FaultKind, Target};
use rayon::prelude::*;

use super::assemble::{MEGA, Program, XMEGA, XMEGA_U, cycles, run};

const SRAM: &str = "ldi r26, 0x40 | ldi r27, 0x20 | movw r28, r26 | movw r30, r26";
/// General-purpose I/O registers on an XMEGA, and working registers on an ATmega.
const IO: &str = "ldi r26, 4 | ldi r27, 0 | movw r28, r26 | movw r30, r26";
const TO: &str = "ldi r30, pm_lo8(to) | ldi r31, pm_hi8(to)";
const CALL_BACK: &str = "ldi r30, pm_lo8(to) | ldi r31, pm_hi8(to) | rcall from | ret";

/// What comes before, the instructions between `;`, and their cycles on an ATmega1284P and an ATxmega128A1.
#[rustfmt::skip]
const TABLE: &[(&str, &str, u64, u64)] = &[
    ("", "add r2, r3; adc r2, r3; sub r2, r3; subi r16, 1; sbc r2, r3; sbci r16, 1; and r2, r3; andi r16, 1", 1, 1),
    ("", "or r2, r3; ori r16, 1; eor r2, r3; com r2; neg r2; inc r2; dec r2; cp r2, r3; cpc r2, r3; cpi r16, 1", 1, 1),
    ("", "lsr r2; ror r2; asr r2; swap r2; bst r2, 1; bld r2, 1; bset 6; bclr 6; mov r2, r3; movw r2, r4; ldi r16, 1", 1, 1),
    ("", "in r2, 0x3f; out 0x3f, r2; nop; sleep; wdr; break; lsl r2; rol r2; tst r2; clr r2; ser r16; sei; cli", 1, 1),
    ("", "adiw r24, 1; sbiw r24, 1; mul r2, r3; muls r16, r17; mulsu r16, r17; fmul r16, r17; fmuls r16, r17; fmulsu r16, r17", 2, 2),
    (TO, "rjmp to; ijmp", 2, 2),
    ("", "jmp to", 3, 3),
    ("clc", "brcs to", 1, 1),
    ("sec", "brcs to", 2, 2),
    ("sec", "brcc to", 1, 1),
    ("clc", "brcc to", 2, 2),
    ("ldi r16, 1", "cpse r16, r1; sbrc r16, 0; sbrs r16, 1", 1, 1),
    ("ldi r16, 1", "cpse r1, r1 | nop; sbrc r16, 1 | nop; sbrs r16, 0 | nop", 2, 2),
    ("ldi r16, 1", "cpse r1, r1 | jmp 0; sbrc r16, 1 | call 0; sbrs r16, 0 | lds r0, 0; sbrs r16, 0 | sts 0, r0", 3, 3),
    ("", "sbis 0x0f, 0", 1, 2),
    ("", "sbic 0x0f, 0 | nop", 2, 3),
    ("", "sbic 0x0f, 0 | jmp 0", 3, 4),
    ("sbi 0x0f, 0", "sbic 0x0f, 0", 1, 2),
    ("sbi 0x0f, 0", "sbis 0x0f, 0 | nop", 2, 3),
    ("sbi 0x0f, 0", "sbis 0x0f, 0 | jmp 0", 3, 4),
    ("", "sbi 0x0f, 0; cbi 0x0f, 0", 2, 1),
    (TO, "rcall to | ret; icall | ret", 3, 3),
    ("", "call to | ret", 4, 4),
    (SRAM, "ld r2, X; ld r2, Y; ld r2, Z; ld r2, X+; ld r2, Y+; ld r2, Z+; ldd r2, Y+0", 2, 2),
    (SRAM, "ld r2, -X; ld r2, -Y; ld r2, -Z; ldd r2, Y+1; ldd r2, Z+63; lds r2, 0x2040", 2, 3),
    (IO, "ld r2, X; ld r2, Y; ld r2, Z+", 2, 1),
    (IO, "ld r2, -X; ldd r2, Y+1; lds r2, 4; lds r2, 0x00c1", 2, 2),
    (SRAM, "st X, r2; st Y, r2; st Z, r2; st X+, r2; st Y+, r2; st Z+, r2; std Z+0, r2", 2, 1),
    (SRAM, "st -X, r2; st -Y, r2; st -Z, r2; std Y+1, r2; std Z+63, r2; sts 0x2040, r2", 2, 2),
    (IO, "st X, r2; st Z+, r2", 2, 1),
    (IO, "st -X, r2; std Y+1, r2; sts 4, r2", 2, 2),
    ("push r2", "pop r2", 2, 2),
    ("", "push r2 | pop r2", 4, 3),
    ("", "lpm; lpm r2, Z; lpm r2, Z+; elpm; elpm r2, Z; elpm r2, Z+", 3, 3),
];

#[test]
fn every_row_of_the_table() {
    let rows = TABLE.iter().flat_map(|&(before, list, mega, xmega)| {
        list.split(';').map(move |timed| (before, timed, mega, xmega))
    });
    rows.collect::<Vec<_>>().into_par_iter().for_each(|(before, timed, mega, xmega)| {
        assert_eq!((cycles(MEGA, before, timed), cycles(XMEGA, before, timed)), (mega, xmega), "{timed}");
    });
}

#[test]
fn rows_that_only_an_xmega_has() {
    assert_eq!(cycles(XMEGA, TO, "eijmp"), 2);
    assert_eq!(cycles(XMEGA, CALL_BACK, "eicall | ret"), 3);
    for exchange in ["xch", "las", "lac", "lat"] {
        assert_eq!(cycles(XMEGA_U, SRAM, &format!("{exchange} Z, r2")), 2);
    }
    assert_eq!(cycles(XMEGA, "", "des 0"), 2);
    assert_eq!(cycles(XMEGA, "des 0", "des 1"), 1);
    assert_eq!(cycles(XMEGA, "des 0 | nop", "des 1"), 2);
}

#[test]
fn returns_pay_for_each_byte_of_the_address() {
    for (device, expected, stack) in [(MEGA, 4, 2), (XMEGA, 5, 3)] {
        for instruction in ["ret", "reti"] {
            let mut program = Program::new(device, instruction);
            program.try_run().unwrap();
            assert_eq!(
                (program.machine.cycle(), program.machine.end_call()),
                (expected, stack),
                "{device} {instruction}"
            );
        }
    }
}

/// ChipWhisperer's published power traces of SubBytes on an ATxmega128D4 show 14 cycles for each
/// byte, and 21 across the end of a row. The ATmega's table gives 15 and 22.
#[test]
fn the_loop_that_was_measured_on_silicon() {
    let source = "ldi r24, 0 | ldi r25, 0x20 | ldi r20, 4 | movw r26, r24 | ldi r18, 0
        byte: ld r30, X | ldi r31, 0 | subi r30, 0 | sbci r31, -0x21 | ld r19, Z | st X, r19
        adiw r26, 4 | subi r18, -1 | cpi r18, 4 | brne byte
        subi r24, -1 | sbci r25, -1 | movw r26, r24 | ldi r18, 0 | nop | cpse r24, r20 | rjmp byte";
    for (device, inner, outer) in [(XMEGA, 14, 21), (MEGA, 15, 22)] {
        let mut program = Program::new(device, source);
        let arrivals = program.try_run().unwrap().arrivals(program.address("byte"));
        let gaps: Vec<_> = arrivals.windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert_eq!(gaps, [inner, inner, inner, outer].repeat(4)[..15], "{device}");
    }
}

/// In published power traces, an ATxmega128D4 falls 2 cycles behind the manual at each pair of writes to SP.
#[test]
fn out_to_the_stack_pointer_takes_two_cycles_on_an_xmega() {
    let frame = "in r30, 0x3d | in r31, 0x3e | sbiw r30, 8 | out 0x3d, r30 | out 0x3e, r31
        adiw r30, 8 | out 0x3d, r30 | out 0x3e, r31";
    assert_eq!([XMEGA, MEGA].map(|device| run(device, frame).cycle()), [19, 14]);
    for (port, expected) in [(0x3c, 1), (0x3d, 2), (0x3e, 2), (0x3f, 1)] {
        assert_eq!(cycles(XMEGA, &format!("in r2, {port}"), &format!("out {port}, r2")), expected);
    }
}

/// The AVRxt's column of the manual's table, where it departs from the XMEGA's, and where it does not.
#[test]
fn the_avrxts_column() {
    const SRAM: &str = "ldi r26, 0x40 | ldi r27, 0x40 | movw r28, r26 | movw r30, r26";
    const IO: &str = "ldi r26, 0x1d | ldi r27, 0 | movw r28, r26 | movw r30, r26";
    const FLASH: &str = "ldi r26, 0x40 | ldi r27, 0x80 | movw r28, r26 | movw r30, r26";
    let own = [
        (SRAM, "ld r2, X; ld r2, Y+; ld r2, -Z; ldd r2, Y+63; sts 0x4040, r2", 2),
        (IO, "ld r2, X; ld r2, Y+; ld r2, -Z; ldd r2, Y+1; sts 0x1d, r2; sbic 0x1d, 0 | nop", 2),
        (SRAM, "st X, r2; st Y+, r2; st -Z, r2; std Y+63, r2", 1),
        (IO, "st X, r2; st -Z, r2; std Y+1, r2; sbis 0x1d, 0; sbi 0x1d, 0; cbi 0x1d, 0", 1),
        ("in r2, 0x3d", "out 0x3d, r2", 1),
        ("push r2", "pop r2", 2),
        (
            "",
            "lds r2, 0x4040; lds r2, 0x1d; lds r2, 0x1002; sbic 0x1d, 0 | jmp 0; call to | ret; lpm; elpm r2, Z+",
            3,
        ),
        (TO, "rcall to | ret; icall | ret", 2),
        // One more for flash, the EEPROM and the signature row.
        (FLASH, "ld r2, X; ld r2, -Z; ldd r2, Y+1", 3),
        ("", "lds r2, 0x8000; lds r2, 0xffff; lds r2, 0x1400; lds r2, 0x1100", 4),
    ];
    let common = TABLE[..14].iter().map(|&(before, list, _, xmega)| (before, list, xmega));
    for (before, list, expected) in own.into_iter().chain(common) {
        for timed in list.split(';') {
            assert_eq!(cycles("avr128db48", before, timed), expected, "{timed}");
        }
    }
    assert_eq!(cycles("avr128db48", "", "push r2 | pop r2"), 3);
    assert_eq!(run("atmega4809", "").cycle(), 4);
}

#[test]
fn an_instruction_that_the_part_lacks_is_a_fault() {
    for (device, lacked, kept) in [
        ("attiny85", "mul r2, r3; fmuls r16, r17; jmp 0; call 0; elpm", "movw r2, r4 | lpm r2, Z+"),
        ("atmega16u2", "muls r16, r17", "jmp 1f | 1:"),
        ("atmega8", "jmp 0; call 0", "mul r2, r3"),
        ("attiny26", "movw r2, r4; lpm r2, Z; lpm r0, Z+", "lpm"),
        ("avr128db48", "des 0; xch Z, r2; eijmp", "elpm"),
        ("attiny212", "call 0; elpm", "mul r2, r3"),
    ] {
        run(device, kept);
        for instruction in lacked.split(';') {
            let fault = Program::new(device, instruction).try_run().map(drop).unwrap_err();
            assert!(matches!(fault.kind, FaultKind::MissingInstruction { .. }), "{device} {instruction}");
        }
    }
}

#[test]
fn relative_jumps_wrap_around_a_small_flash() {
    // From word 0 back by 3 is the last word but one of 8 KB, and from there forward by 2 is word 1.
    let machine =
        run("attiny85", ".word 0xcffd | ldi r16, 7 | ret | .org 8188 | .word 0xc002 | .section .other");
    assert_eq!((machine.cpu.get(16), machine.cycle()), (7, 2 + 2 + 1 + 4));
}

#[test]
fn a_small_part_has_only_the_low_byte_of_the_stack_pointer() {
    let machine =
        run("attiny13a", "ldi r16, 1 | out 0x3e, r16 | in r17, 0x3e | in r18, 0x3d | out 0x3d, r18");
    assert_eq!([17, 18].map(|register| machine.cpu.get(register)), [0, 0x9f - 2]);
}
