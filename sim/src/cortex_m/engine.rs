//! Unicorn, which runs ahead of a machine and records what each instruction computes.
//!
//! A Unicorn instance cannot be cloned or sent, and is too slow to start for one instruction. So a
//! machine is plain data, and each thread has one instance that any machine can borrow. The machine
//! then goes through the record at its own pace. It repeats each load, store and branch on its own
//! memory, which gives it their timing and their faults, and checks that Unicorn did the same.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use unicorn_engine::{Arch, ArmCpuModel, HookType, Mode, Prot, RegisterARM, Unicorn, uc_error};

use super::bus::{CCM_BYTES, SRAM_START};
use super::cpu::{Cpu, FPSCR, LR, PC, REGISTERS, S0, SP, flag};
use super::instruction::{Op, members};
use super::program::{FLASH_BYTES, FLASH_START, Program};
use crate::Device;

/// About how many words one record has.
const RECORD_WORDS: usize = 1 << 14;
const FLASH_PAGE_BYTES: usize = 4096;
const THUMB_BIT: u32 = 1 << 24;

/// The address space that one thread needs: 1 GB for Unicorn's translations, which its safe interface
/// cannot shrink, and room for the thread's own memory. Little of it is ever touched.
pub const THREAD_BYTES: usize = (1 << 30) + (1 << 28);

/// How many of the process's `threads` have room for an instance. It must be asked before any runs,
/// because Unicorn ends the process when it finds no room. The first answer stands.
pub fn threads_with_room(threads: usize) -> usize {
    static MISSING: OnceLock<usize> = OnceLock::new();
    threads.saturating_sub(*MISSING.get_or_init(|| {
        let mut probes = vec![Vec::<u8>::new(); threads];
        let missing =
            probes.iter_mut().filter_map(|probe| probe.try_reserve_exact(THREAD_BYTES).err()).count();
        std::hint::black_box(probes);
        missing
    }))
}

/// What Unicorn did from some point on.
#[derive(Default)]
struct Log {
    /// For each instruction that ran: its address, each register that it computes, and the flags if
    /// it may change them.
    words: Vec<u32>,
    /// The core registers and the flags after the last one, unless it stopped in mid-instruction.
    end: Option<([u32; PC as usize], u32)>,
    /// Names the RAM that Unicorn was left with, if that is the RAM after the last one.
    ram: Option<u64>,
}

/// A machine's place in a record. Anything that changes the machine from outside must drop it.
#[derive(Clone, Default)]
pub(super) struct Lookahead {
    record: Option<Arc<Log>>,
    position: usize,
}

impl Lookahead {
    /// Has Unicorn run on from a machine's state. This lookahead must be spent.
    pub fn extend(&mut self, cpu: &Cpu, ram: &[u8], program: &Program) -> Result<(), uc_error> {
        thread_local!(static ENGINE: RefCell<Option<Engine>> = const { RefCell::new(None) });
        let same_ram = self.record.take().and_then(|record| record.ram);
        let record = ENGINE.with_borrow_mut(|engine| match engine {
            Some(engine) => engine.run(cpu, ram, same_ram, program),
            None => engine.insert(Engine::new()?).run(cpu, ram, same_ram, program),
        })?;
        *self = Self { record: Some(Arc::new(record)), position: 0 };
        Ok(())
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.record.as_ref().is_none_or(|record| self.position == record.words.len())
    }

    #[inline]
    pub fn next_word(&mut self) -> Option<u32> {
        let word = *self.record.as_ref()?.words.get(self.position)?;
        self.position += 1;
        Some(word)
    }

    /// Once it is spent: whether Unicorn ended with these registers, as far as that is known.
    pub fn ends_as(&self, cpu: &Cpu) -> bool {
        let end = self.record.as_ref().and_then(|record| record.end);
        end.is_none_or(|(registers, flags)| cpu.registers.starts_with(&registers) && cpu.flags == flags)
    }
}

/// What the hooks share.
#[derive(Default)]
struct Recorder {
    program: Option<Program>,
    record: Log,
    /// What the last instruction computes, which can be read once it has run: registers, and flags.
    pending: (u64, bool),
    /// The instructions that may be left of an IT block. Unicorn neither stops within one, nor
    /// calls the hook for those that it skips.
    it_left: u8,
    may_be_in_it_block: bool,
    has_stopped: bool,
}

struct Engine {
    unicorn: Unicorn<'static, Recorder>,
    flash: Arc<Vec<u8>>,
    ram: Option<u64>,
}

fn name_of(register: u8) -> i32 {
    match register {
        SP => RegisterARM::SP.into(),
        LR => RegisterARM::LR.into(),
        PC => RegisterARM::PC.into(),
        FPSCR => RegisterARM::FPSCR.into(),
        ..SP => i32::from(RegisterARM::R0) + i32::from(register),
        _ => i32::from(RegisterARM::S0) + i32::from(register - S0),
    }
}

/// Reading fails only for a register that the CPU does not have.
fn read(unicorn: &Unicorn<Recorder>, name: impl Into<i32>) -> u32 {
    unicorn.reg_read(name).unwrap_or_default() as u32
}

fn before_instruction(unicorn: &mut Unicorn<Recorder>, pc: u32) {
    if unicorn.get_data().has_stopped {
        _ = unicorn.emu_stop();
        return;
    }
    let (registers, flags) = std::mem::take(&mut unicorn.get_data_mut().pending);
    for name in members(registers).map(name_of).chain(flags.then(|| RegisterARM::XPSR.into())) {
        let value = read(unicorn, name);
        unicorn.get_data_mut().record.words.push(value);
    }
    let recorder = unicorn.get_data_mut();
    let program = recorder.program.as_ref().filter(|program| !program.traps.contains(&pc));
    let next = program.and_then(|program| program.at(pc)).filter(|next| !next.is_native());
    let is_it = next.is_some_and(|next| matches!(next.op, Op::It(_)));
    recorder.may_be_in_it_block = recorder.it_left > 0 && !is_it;
    recorder.it_left = if is_it { 4 } else { recorder.it_left.saturating_sub(1) };
    match next.filter(|_| recorder.record.words.len() < RECORD_WORDS || recorder.may_be_in_it_block) {
        Some(next) => {
            recorder.pending = (next.writes, next.flags_set != 0 || next.saturates);
            recorder.record.words.push(pc);
        }
        None => {
            recorder.has_stopped = true;
            let registers = std::array::from_fn(|register| read(unicorn, name_of(register as u8)));
            unicorn.get_data_mut().record.end =
                Some((registers, read(unicorn, RegisterARM::XPSR) & flag::ALL));
            _ = unicorn.emu_stop();
        }
    }
}

impl Engine {
    fn new() -> Result<Self, uc_error> {
        let mut unicorn = Unicorn::new_with_data(Arch::ARM, Mode::THUMB | Mode::MCLASS, Recorder::default())?;
        unicorn.ctl_set_cpu_model(ArmCpuModel::CORTEX_M4 as i32)?;
        unicorn.mem_map(FLASH_START.into(), FLASH_BYTES.into(), Prot::READ | Prot::EXEC)?;
        unicorn.mem_map(Device::CCM.start.into(), CCM_BYTES.into(), Prot::READ | Prot::WRITE)?;
        unicorn.mem_map(
            SRAM_START.into(),
            Device::STM32F407.max_sram_bytes().into(),
            Prot::READ | Prot::WRITE,
        )?;
        // A range that ends before it starts is all of memory.
        unicorn.add_code_hook(1, 0, |unicorn, pc, _| before_instruction(unicorn, pc as u32))?;
        // Peripherals are not mapped, so the record ends with each access to one.
        unicorn.add_mem_hook(HookType::MEM_INVALID, 1, 0, |unicorn, _, _, _, _| {
            unicorn.get_data_mut().has_stopped = true;
            false
        })?;
        Ok(Self { unicorn, flash: Arc::new(vec![0; FLASH_BYTES as usize]), ram: None })
    }

    /// Pages that stay the same keep their translations.
    fn load_flash(&mut self, flash: &Arc<Vec<u8>>) -> Result<(), uc_error> {
        if Arc::ptr_eq(&self.flash, flash) {
            return Ok(());
        }
        let pages = self.flash.chunks(FLASH_PAGE_BYTES).zip(flash.chunks(FLASH_PAGE_BYTES));
        for (address, (old, new)) in (u64::from(FLASH_START)..).step_by(FLASH_PAGE_BYTES).zip(pages) {
            if old != new {
                self.unicorn.mem_write(address, new)?;
                self.unicorn.ctl_remove_cache(address, address + FLASH_PAGE_BYTES as u64)?;
            }
        }
        self.flash = flash.clone();
        Ok(())
    }

    fn run(
        &mut self,
        cpu: &Cpu,
        ram: &[u8],
        same_ram: Option<u64>,
        program: &Program,
    ) -> Result<Log, uc_error> {
        static RAM_NAMES: AtomicU64 = AtomicU64::new(0);
        self.load_flash(&program.flash)?;
        let unicorn = &mut self.unicorn;
        if self.ram.take().is_none_or(|name| Some(name) != same_ram) {
            let (ccm, sram) = ram.split_at(CCM_BYTES as usize);
            unicorn.mem_write(Device::CCM.start.into(), ccm)?;
            unicorn.mem_write(SRAM_START.into(), sram)?;
        }
        for register in (0..REGISTERS as u8).filter(|&register| register != PC) {
            unicorn.reg_write(name_of(register), cpu.registers[usize::from(register)].into())?;
        }
        let it = u32::from(cpu.it & 3) << 25 | u32::from(cpu.it >> 2) << 10;
        unicorn.reg_write(RegisterARM::XPSR_NZCVQG, (cpu.flags | it | THUMB_BIT).into())?;
        let it_left = if cpu.it == 0 { 0 } else { 4 };
        *unicorn.get_data_mut() = Recorder { program: Some(program.clone()), it_left, ..Recorder::default() };

        // An error ends the record. If it is a fault, the machine meets it too, and names it better.
        _ = unicorn.emu_start((cpu.registers[usize::from(PC)] | 1).into(), 0, 0, 0);
        let Recorder { mut record, pending, may_be_in_it_block, has_stopped, .. } =
            std::mem::take(unicorn.get_data_mut());
        if pending != (0, false) {
            record.words.pop();
        }
        if has_stopped && !may_be_in_it_block {
            record.ram = Some(RAM_NAMES.fetch_add(1, Ordering::Relaxed));
        }
        self.ram = record.ram;
        Ok(record)
    }
}
