//! Loops that wait for a flag: skipping over them changes no cycle, and does happen.

use avrct_sim::{FaultKind, Observer, Retired, Target};

use super::assemble::{MEGA, Program, XMEGA};

/// Counts the instructions that the plain path runs.
#[derive(Default)]
struct Count(usize);

impl Observer for Count {
    const EVERY_INSTRUCTION: bool = false;

    fn retire(&mut self, _: &Retired) {
        self.0 += 1;
    }
}

fn set(address: u32, value: u32) -> String {
    format!("ldi r16, {value} | sts {address}, r16 |")
}

/// `try_run` holds the two paths to each other. The padding moves the loop against the event.
fn assert_skipped(device: &str, setup: &str, wait: &str) {
    for padding in 0..9 {
        let mut program = Program::new(device, &format!("{setup} .fill {padding}, 2, 0 | {wait}"));
        let (mut fast, mut count) = (program.machine.clone(), Count::default());
        fast.run(&mut count, 1_000_000).unwrap();
        let all = program.try_run().unwrap().0.len();
        assert!(count.0 < 100 && all > 2 * count.0, "{wait}: {} of {all} instructions", count.0);
    }
}

#[test]
fn a_usart_is_waited_for() {
    let mega = set(0xc4, 100) + &set(0xc1, 8) + &set(0xc6, 1) + &set(0xc6, 2);
    assert_skipped(
        MEGA,
        &mega,
        "1: lds r16, 0xc0 | sbrs r16, 5 | rjmp 1b | 2: lds r16, 0xc0 | andi r16, 0x40 | breq 2b",
    );
    let xmega = set(0x8a6, 100) + &set(0x8a4, 8) + &set(0x8a0, 1) + "ldi r30, 0xa0 | ldi r31, 8 |";
    assert_skipped(XMEGA, &xmega, "1: ldd r16, Z+1 | sbrs r16, 6 | rjmp 1b");
}

#[test]
fn a_timers_flag_is_waited_for() {
    assert_skipped(
        MEGA,
        &(set(0x47, 99) + &set(0x45, 3)),
        "1: sbis 0x15, 1 | rjmp 1b | 2: sbis 0x15, 0 | rjmp 2b",
    );
    let xmega = set(0x826, 0) + &set(0x827, 9) + &set(0x800, 2);
    assert_skipped(XMEGA, &xmega, "1: lds r16, 0x80c | sbrs r16, 0 | rjmp 1b | lds r17, 0x820");
}

#[test]
fn the_adc_and_the_aes_engine_are_waited_for() {
    let adc = set(0x200, 1) + &set(0x204, 7) + &set(0x220, 0x81);
    assert_skipped(XMEGA, &adc, "1: lds r16, 0x223 | sbrs r16, 0 | rjmp 1b");
    let aes = ".rept 16 | sts 0xc2, r2 | sts 0xc3, r3 | .endr |".to_owned() + &set(0xc0, 0x80);
    assert_skipped(XMEGA, &aes, "1: lds r16, 0xc1 | sbrs r16, 0 | rjmp 1b");
}

#[test]
fn a_variable_that_an_interrupt_sets_is_waited_for() {
    // Timer 0 overflows into vector 18, whose handler counts in SRAM.
    let handler = ".org 18 * 4 | lds r20, 0x200 | inc r20 | sts 0x200, r20 | reti | start:";
    let setup = handler.to_owned() + &set(0x6e, 1) + &set(0x45, 3) + "sei |";
    assert_skipped(MEGA, &setup, "1: lds r16, 0x200 | cpi r16, 3 | brlo 1b | cli");
}

#[test]
fn a_loop_that_reads_a_count_or_changes_a_register_is_run_in_full() {
    for wait in [
        "1: in r16, 0x26 | cpi r16, 200 | brlo 1b",
        "ldi r17, 1 | ldi r18, 1 | ldi r19, 1 | 1: mov r17, r18 | mov r18, r19 | ldi r19, 0 | cpi r17, 0 | brne 1b",
    ] {
        Program::new(MEGA, &(set(0x45, 2) + wait)).try_run().unwrap();
    }
}

#[test]
fn an_endless_wait_meets_the_cycle_limit_on_the_same_cycle() {
    for wait in ["1: rjmp 1b", "nop | 1: sbis 0x1e, 0 | rjmp 1b", "1: lds r16, 0xc0 | sbrs r16, 7 | rjmp 1b"]
    {
        let outcome = Program::new(MEGA, wait).try_run();
        assert_eq!(outcome.err().map(|fault| fault.kind), Some(FaultKind::CycleLimit));
    }
}
