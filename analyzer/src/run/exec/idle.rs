//! Telling when firmware has nothing left to do.

use avrct_sim::Target;
use avrct_sim::avr::peripherals::usart;
use avrct_sim::avr::{Flag, Instruction, Location, Machine, MemoryAccess, Op, Register, Unit, Upcoming};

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
        Location::Sram | Location::Working(_) | Location::MappedFlash(_) | Location::Unmapped => true,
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

/// Where start-up code goes when `main` returns, for firmware without symbols: after a call, a CLI and
/// a jump to itself, or a jump to those.
pub(super) fn find_exit(machine: &Machine) -> Option<u32> {
    const MAX_START_UP_INSTRUCTIONS: usize = 100;
    let after_jump = |pc: u32| {
        let jump = machine.instruction_at(pc).filter(|jump| matches!(jump.op, Op::Jmp | Op::Rjmp));
        jump.and_then(|jump| jump.target(pc / 2)).map_or(pc, |target| 2 * target)
    };
    let is_end = |&pc: &u32| {
        machine.instruction_at(pc).is_some_and(|first| (first.op, first.r) == (Op::Bclr, Flag::I as u8))
            && machine.instruction_at(pc + 2).is_some_and(|last| (last.op, last.k) == (Op::Rjmp, -1))
    };
    let next = |&pc: &u32| Some(pc + 2 * machine.instruction_at(pc)?.words());
    let start_up = std::iter::successors(Some(after_jump(machine.reset_address())), next)
        .take(MAX_START_UP_INSTRUCTIONS);
    // avr-libc calls constructors before `main`, and ends its start-up code with a jump to the vectors.
    let calls = start_up
        .take_while(|&pc| after_jump(pc) != machine.reset_address())
        .filter(|&pc| machine.instruction_at(pc).is_some_and(Instruction::is_call));
    calls.filter_map(|pc| next(&pc)).map(after_jump).find(is_end)
}
