//! When an ATmega takes an interrupt that is already pending.

use avrct_sim::Target;

use super::assemble::{MEGA, Program};
use crate::support::simavr;

/// Timer0 has overflowed, with I clear. Its handler copies r20 to r22 and SP to r25:r24, and runs once.
/// r16 holds an SREG with I set.
const PENDING: &str = "SPL = 0x3d | SPH = 0x3e | SREG = 0x3f | TIMSK0 = 0x6e
    .org 18 * 4 | mov r22, r20 | in r24, SPL | in r25, SPH | inc r21 | sts TIMSK0, r1 | reti
    start: ldi r16, 1 | sts TIMSK0, r16 | out 0x25, r16 | 1: sbis 0x15, 0 | rjmp 1b | out 0x25, r1 | ldi r16, 0x80";

/// What the handler saw in r20 and in SP: here, and on simavr.
fn seen(source: &str) -> [(u8, u16); 2] {
    let mut program = Program::new(MEGA, &format!("{PENDING} | {source} | .rept 8 | nop | .endr"));
    let theirs = simavr::run(&[simavr::job(&program.machine)]).remove(0);
    program.try_run().unwrap();
    [&program.machine.cpu, &theirs.cpu].map(|cpu| {
        assert_eq!(cpu.get(21), 1, "the handler runs once after {source}");
        (cpu.get(22), cpu.pair(24))
    })
}

#[test]
fn one_more_instruction_runs_after_any_write_that_sets_the_interrupt_flag() {
    let writes = [
        "sei",
        "out SREG, r16",
        "sts 0x5f, r16",
        "ldi r26, 0x5f | st X, r16",
        "ldi r26, 0x5f | st X+, r16",
        "ldi r28, 0x60 | st -Y, r16",
        "ldi r30, 0x50 | std Z+15, r16",
    ];
    for write in writes {
        let [(ours, _), (theirs, _)] = seen(&format!("{write} | ldi r20, 1"));
        assert_eq!((ours, theirs), (1, 1), "{write}");
        // simavr 1.6 runs two (its issue 376), so the datasheet alone says that it is only one.
        assert_eq!(seen(&format!("{write} | inc r20 | inc r20"))[0].0, 1, "{write}");
    }
}

#[test]
fn a_write_that_leaves_the_flag_set_holds_nothing_off() {
    assert_eq!(seen("sei | out SREG, r16 | out SREG, r16 | inc r20").map(|(counted, _)| counted), [0, 0]);
}

#[test]
fn a_compilers_frame_is_whole_when_the_interrupt_comes() {
    let top = Program::new(MEGA, "").machine.sp() as u16;
    let move_sp = "out SPH, r29 | out SREG, r16 | out SPL, r28";
    let frame = format!(
        "in r28, SPL | in r29, SPH | subi r28, lo8(300) | sbci r29, hi8(300) | {move_sp} | nop | nop | cli
        subi r28, lo8(-300) | sbci r29, hi8(-300) | {move_sp}"
    );
    assert_eq!(seen(&frame).map(|(_, sp)| sp), [top - 300 - 2; 2]);
}
