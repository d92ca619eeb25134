//! The XMEGA's AES-128 engine (XMEGA A manual, section 23.4).

use aes::Aes128;
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};

use super::{Interrupt, first_vector, key_schedule};
use crate::avr::{Device, PeripheralKind};

const CTRL: u8 = 0;
pub(super) const STATUS: u8 = 1;
/// The offset of the window on the state memory.
pub const STATE: u8 = 2;
/// The offset of the window on the key memory.
pub const KEY: u8 = 3;

const START: u8 = 0x80;
const AUTO: u8 = 0x40;
const RESET: u8 = 0x20;
const DECRYPT: u8 = 0x10;
const XOR: u8 = 0x04;

const ERROR: u8 = 0x80;
const READY: u8 = 0x01;

/// The engine's bit in PR.PRGEN.
const POWER_REDUCTION: u8 = 0x10;
const RUN_CYCLES: u64 = 375;

/// Whether writing a byte to the register at an offset resets the engine.
pub fn resets(offset: u8, value: u8) -> bool {
    offset == CTRL && value & RESET != 0
}

/// A 16-byte memory behind a one-byte window.
#[derive(Clone, Default)]
pub struct Window {
    /// The contents, in the byte order of FIPS 197.
    pub bytes: [u8; 16],
    /// The byte that the next read gives.
    pub read_at: u8,
    /// The byte that the next write changes.
    pub write_at: u8,
    /// Whether all 16 bytes were written since reset.
    loaded: bool,
}

impl Window {
    fn read(&mut self) -> u8 {
        let byte = self.bytes[usize::from(self.read_at)];
        self.read_at = (self.read_at + 1) % 16;
        byte
    }

    fn write(&mut self, byte: u8) {
        self.bytes[usize::from(self.write_at)] = byte;
        self.write_at = (self.write_at + 1) % 16;
        self.loaded |= self.write_at == 0;
    }

    fn is_whole(&self) -> bool {
        self.loaded && self.read_at == 0 && self.write_at == 0
    }
}

/// What the last access did to the two memories, for analyses that shadow them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    /// The byte of STATE or KEY that it read or wrote, if it reached one.
    pub index: Option<u8>,
    /// Whether a write was combined with the old byte.
    pub xored: bool,
    /// Whether it started a run.
    pub started: bool,
    /// Whether it zeroed both memories.
    pub reset: bool,
}

/// The engine. A run works out its result when something first looks after its last cycle.
#[derive(Clone, Default)]
pub struct AesEngine {
    /// The block.
    pub state: Window,
    /// The key, which an encryption replaces with its last round key.
    pub key: Window,
    /// What the last access did.
    pub effect: Effect,
    control: u8,
    status: u8,
    pub(super) level: u8,
    /// The cycle on which the run under way ends.
    pub(super) ready_at: Option<u64>,
    /// The cycle on which its clock was stopped.
    stopped_at: Option<u64>,
    touched_while_busy: bool,
    vector: u8,
}

impl AesEngine {
    pub(super) fn new(device: &Device) -> Self {
        Self { vector: first_vector(device, PeripheralKind::Aes), ..Self::default() }
    }

    /// Whether a run has started whose result is not yet in the memories.
    pub fn is_running(&self) -> bool {
        self.ready_at.is_some()
    }

    pub(in crate::avr) fn touched_while_busy(&self) -> bool {
        self.touched_while_busy
    }

    pub(in crate::avr) fn forget_touches(&mut self) {
        self.touched_while_busy = false;
    }

    #[inline]
    pub(super) fn interrupt(&self) -> Option<Interrupt> {
        if self.level == 0 || self.stopped_at.is_some() {
            return None;
        }
        let cycle = if self.status & READY != 0 { 0 } else { self.ready_at? };
        Some(Interrupt { cycle, vector: self.vector.into(), level: self.level })
    }

    pub(in crate::avr) fn reduce_power(&mut self, reduction: u8, now: u64) {
        if reduction & POWER_REDUCTION != 0 {
            self.stopped_at.get_or_insert(now);
        } else if let Some(stopped_at) = self.stopped_at.take() {
            self.ready_at = self.ready_at.map(|cycle| cycle + (now - stopped_at));
        }
    }

    /// Catches up with the clock, and says whether an access to this register gets through.
    fn begin_access(&mut self, offset: u8, now: u64) -> bool {
        self.effect = Effect::default();
        if self.stopped_at.is_some() {
            return false;
        }
        if self.ready_at.take_if(|cycle| *cycle <= now).is_some() {
            self.finish_run();
        }
        let blocked = self.is_running() && matches!(offset, STATE | KEY);
        self.touched_while_busy |= blocked;
        !blocked
    }

    pub(in crate::avr) fn read(&mut self, offset: u8, now: u64) -> u8 {
        if !self.begin_access(offset, now) {
            return 0;
        }
        match offset {
            CTRL => {
                let control = self.control;
                self.touch_control();
                control
            }
            STATUS => self.status,
            STATE => {
                self.status &= !READY;
                self.effect.index = Some(self.state.read_at);
                self.state.read()
            }
            KEY => {
                self.effect.index = Some(self.key.read_at);
                self.key.read()
            }
            _ => self.level,
        }
    }

    pub(in crate::avr) fn write(&mut self, offset: u8, value: u8, now: u64) {
        if !self.begin_access(offset, now) {
            return;
        }
        match offset {
            CTRL => self.write_control(value, now),
            STATUS => self.status &= !value,
            STATE => self.write_state(value, now),
            KEY => {
                self.effect.index = Some(self.key.write_at);
                self.key.write(value);
            }
            _ => self.level = value & 3,
        }
    }

    /// Any access to CTRL zeroes the four pointers, and spoils a run that is under way.
    fn touch_control(&mut self) {
        for window in [&mut self.state, &mut self.key] {
            (window.read_at, window.write_at) = (0, 0);
        }
        if self.ready_at.take().is_some() {
            self.control &= !START;
            self.status |= ERROR;
        }
    }

    fn write_control(&mut self, value: u8, now: u64) {
        if value & RESET != 0 {
            let effect = Effect { reset: true, ..Effect::default() };
            *self = Self {
                effect,
                touched_while_busy: self.touched_while_busy,
                vector: self.vector,
                ..Self::default()
            };
            return;
        }
        let was_running = self.is_running();
        self.control = value & (AUTO | DECRYPT | XOR);
        let whole = self.state.is_whole() && self.key.is_whole();
        self.touch_control();
        if value & START != 0 && !was_running {
            self.start(whole, now);
        }
    }

    fn write_state(&mut self, value: u8, now: u64) {
        self.effect.index = Some(self.state.write_at);
        self.effect.xored = self.control & XOR != 0;
        let mut old = 0;
        if self.effect.xored {
            old = self.state.bytes[usize::from(self.state.write_at)];
            self.state.read();
        }
        self.state.write(value ^ old);
        if self.control & AUTO != 0 && self.state.write_at == 0 {
            self.start(self.state.is_whole() && self.key.is_whole(), now);
        }
    }

    fn start(&mut self, memories_are_whole: bool, now: u64) {
        if memories_are_whole {
            self.control |= START;
            self.status &= !READY;
            self.ready_at = Some(now + RUN_CYCLES);
            self.effect.started = true;
        } else {
            self.status |= ERROR;
        }
    }

    fn finish_run(&mut self) {
        let mut block = self.state.bytes.into();
        if self.control & DECRYPT == 0 {
            Aes128::new(&self.key.bytes.into()).encrypt_block(&mut block);
            self.key.bytes = key_schedule::last_round_key(self.key.bytes);
        } else {
            self.key.bytes = key_schedule::cipher_key(self.key.bytes);
            Aes128::new(&self.key.bytes.into()).decrypt_block(&mut block);
        }
        self.state.bytes = block.into();
        self.control &= !START;
        self.status |= READY;
    }
}
