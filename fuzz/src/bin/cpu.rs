//! Any bytes as a program, on any device. The fast and the plain path must agree on all of it.
#![no_main]

use avrct_sim::avr::{Device, Machine};
use avrct_sim::{Observer, Retired, Target};

const CYCLES: u64 = 3_000;

struct EveryInstruction;

impl Observer for EveryInstruction {
    const EVERY_INSTRUCTION: bool = true;

    fn retire(&mut self, _: &Retired) {}
}

// The input is a device, a number of I/O writes, those writes in three bytes each, and the program.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [device, writes, rest @ ..] = bytes else { return };
    let device = *Device::all().cycle().nth(usize::from(u16::from_le_bytes([*device, writes >> 7]))).unwrap();
    let Some((writes, program)) = rest.split_at_checked(3 * usize::from(writes % 32)) else { return };
    let mut fast = Machine::new(device, &program[..program.len().min(1024)]);
    fast.connect_serial();
    fast.send_serial_input(b"input");
    for &[low, high, value] in writes.as_chunks().0 {
        fast.poke(u32::from(u16::from_le_bytes([low, high])) % device.io_end(), value);
    }
    let mut plain = fast.clone();
    assert_eq!(fast.run(&mut (), CYCLES), plain.run(&mut EveryInstruction, CYCLES));
    assert_eq!((fast.cycle(), fast.pc(), &fast.cpu), (plain.cycle(), plain.pc(), &plain.cpu));
    assert!(fast.sram() == plain.sram() && fast.in_step_with(&plain));
    assert_eq!((fast.caveats(), fast.take_serial_output()), (plain.caveats(), plain.take_serial_output()));
});
