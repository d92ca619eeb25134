//! Telling when firmware has nothing left to do.

use avrct_sim::Target;
use avrct_sim::avr::peripherals::usart;
use avrct_sim::avr::{Instruction, Location, Machine, MemoryAccess, Register, Unit, Upcoming};

/// The longest loop that is recognized as idle.
const MAX_LOOP_INSTRUCTIONS: usize = 200;

/// Whether the machine is in a loop that brings it back to this very state, with nothing due that
/// could break it. Once true, it stays true.
pub(super) fn is_spinning(machine: &Machine) -> bool {
    if machine.expects_event() {
        return false;
    }
    let mut probe = machine.clone();
    for _ in 0..MAX_LOOP_INSTRUCTIONS {
        let Ok(Upcoming::Instruction(instruction)) = probe.upcoming() else { return false };
        if !is_repeatable(&mut probe, instruction)
            || probe.run_instruction().is_err()
            || probe.expects_event()
        {
            return false;
        }
        if (probe.pc(), &probe.cpu) == (machine.pc(), &machine.cpu) && probe.sram() == machine.sram() {
            return true;
        }
    }
    false
}

/// Whether an instruction would do the same at any later time, and show nothing outside.
fn is_repeatable(machine: &mut Machine, instruction: Instruction) -> bool {
    let access = instruction.op.info().access;
    let is_read = access == MemoryAccess::Load;
    if !matches!(access, MemoryAccess::Load | MemoryAccess::Store | MemoryAccess::Update) {
        return true;
    }
    let address = machine.data_address(instruction);
    match machine.device().locate(address) {
        Location::Io(Register::Unit(Unit::Usart(_), offset)) => {
            is_read && offset != usart::DATA && machine.peripherals().serial().is_settled(machine.cycle())
        }
        Location::Io(Register::Status | Register::Stack(_) | Register::Extension(_) | Register::Sleep) => {
            true
        }
        Location::Io(Register::Scratch) => is_read,
        Location::Io(_) => false,
        Location::Sram | Location::Working(_) | Location::Unmapped => true,
    }
}

/// The machine on the first instruction boundary at which it spins. It does by cycle `spinning`.
pub(super) fn first_spin(mut busy: Machine, mut spinning: Machine) -> Machine {
    if is_spinning(&busy) {
        return busy;
    }
    let mut latest = spinning.cycle();
    while latest - busy.cycle() > 1 {
        let (mut probe, middle) = (busy.clone(), busy.cycle().midpoint(latest));
        // This stretch has run before, so only the limit can end it.
        _ = probe.run(&mut (), middle);
        if probe.cycle() < middle {
            break;
        } else if is_spinning(&probe) {
            (spinning, latest) = (probe, middle);
        } else {
            busy = probe;
            latest = latest.max(busy.cycle());
        }
    }
    spinning
}

/// Whether a byte of serial input would end an idle loop or a sleep.
pub(super) fn wakes_on_input(machine: &Machine) -> bool {
    let mut probe = machine.clone();
    probe.send_serial_input(&[0]);
    !is_spinning(&probe) && probe.upcoming().is_ok()
}
