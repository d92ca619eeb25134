//! The RNG, the cycle counter, and enough of the clock tree for start-up code. Each works out its
//! state when it is accessed.

use std::collections::{BTreeMap, BTreeSet};

use aes::Aes128;
use aes::cipher::{BlockCipherEncrypt, KeyInit};

use crate::{Approximation, Caveat};

const RCC_CR: u32 = 0x4002_3800;
const RCC_CFGR: u32 = 0x4002_3808;
const RCC_AHB2ENR: u32 = 0x4002_3834;
const RNG_CONTROL: u32 = 0x5006_0800;
const RNG_STATUS: u32 = 0x5006_0804;
/// The address of RNG_DR.
pub const RNG_DATA: u32 = 0x5006_0808;
const DWT_CTRL: u32 = 0xe000_1000;
/// The address of DWT_CYCCNT.
pub const CYCLE_COUNTER: u32 = 0xe000_1004;
const CPACR: u32 = 0xe000_ed88;
const DEMCR: u32 = 0xe000_edfc;

/// Each of these must be set for its unit to run.
const RNG_SWITCHES: [(u32, u32); 2] = [(RCC_AHB2ENR, 1 << 6), (RNG_CONTROL, 1 << 2)];
const COUNTER_SWITCHES: [(u32, u32); 2] = [(DEMCR, 1 << 24), (DWT_CTRL, 1)];
/// The enable bits of HSI, HSE and the two PLLs. Each has its ready flag just above it.
const OSCILLATORS: u32 = 1 | 1 << 16 | 1 << 24 | 1 << 26;
/// A word takes 40 periods of the 48 MHz clock, and the CPU runs at 168 MHz.
const RNG_CYCLES: u64 = 40 * 168 / 48;

#[derive(Clone, Default)]
pub(super) struct Peripherals {
    /// What was last written to each register. The others are zero.
    latches: BTreeMap<u32, u32>,
    /// The cycle from which the RNG has a word, while it runs.
    word_ready: Option<u64>,
    seed: [u8; 16],
    pub words_drawn: u64,
    /// The cycle on which the counter had the value in its latch, while it runs.
    counting_since: Option<u64>,
    unmodelled: BTreeSet<u32>,
    read_too_early: bool,
}

impl Peripherals {
    pub fn seed(&mut self, seed: [u8; 16]) {
        (self.seed, self.words_drawn) = (seed, 0);
    }

    /// Lets as much time pass as the RNG needs, so that no call's time depends on the call before it.
    pub fn settle(&mut self) {
        self.word_ready = self.word_ready.map(|_| 0);
    }

    fn latch(&self, address: u32) -> u32 {
        self.latches.get(&address).copied().unwrap_or(0)
    }

    fn is_on(&self, switches: [(u32, u32); 2]) -> bool {
        switches.into_iter().all(|(address, bit)| self.latch(address) & bit != 0)
    }

    fn count(&self, cycle: u64) -> u32 {
        self.latch(CYCLE_COUNTER).wrapping_add(self.counting_since.map_or(0, |since| (cycle - since) as u32))
    }

    fn note(&mut self, address: u32) {
        const STORED: [u32; 7] = [RCC_CR, RCC_CFGR, RCC_AHB2ENR, RNG_CONTROL, DWT_CTRL, CPACR, DEMCR];
        if !STORED.contains(&address) && ![RNG_STATUS, RNG_DATA, CYCLE_COUNTER].contains(&address) {
            self.unmodelled.insert(address);
        }
    }

    /// Reads the word at an aligned address.
    pub fn read(&mut self, address: u32, cycle: u64) -> u32 {
        self.note(address);
        let (latch, has_word) = (self.latch(address), self.word_ready.is_some_and(|ready| ready <= cycle));
        match address {
            RNG_STATUS => has_word.into(),
            RNG_DATA if has_word => {
                self.word_ready = Some(cycle + RNG_CYCLES);
                self.draw()
            }
            RNG_DATA => {
                self.read_too_early = true;
                0
            }
            CYCLE_COUNTER => self.count(cycle),
            // Every clock is ready as soon as it is enabled or chosen. HSI is on from reset.
            RCC_CR => latch & !(OSCILLATORS << 1) | (latch & OSCILLATORS) << 1 | 0b11,
            RCC_CFGR => latch & !0b1100 | (latch & 0b11) << 2,
            _ => latch,
        }
    }

    /// Writes the bits in `mask` of the word at an aligned address.
    pub fn write(&mut self, address: u32, value: u32, mask: u32, cycle: u64) {
        self.note(address);
        // The RNG ignores writes while its bus clock is off.
        if address == RNG_CONTROL && !self.is_on([RNG_SWITCHES[0]; 2]) {
            return;
        }
        self.latches.insert(CYCLE_COUNTER, self.count(cycle));
        self.latches.insert(address, self.latch(address) & !mask | value & mask);
        self.counting_since = self.is_on(COUNTER_SWITCHES).then_some(cycle);
        self.word_ready = self.is_on(RNG_SWITCHES).then(|| self.word_ready.unwrap_or(cycle + RNG_CYCLES));
    }

    /// AES in counter mode, keyed with the seed.
    fn draw(&mut self) -> u32 {
        let mut block = u128::from(self.words_drawn / 4).to_le_bytes().into();
        Aes128::new(&self.seed.into()).encrypt_block(&mut block);
        let word = u128::from_le_bytes(block.into()) >> (32 * (self.words_drawn % 4));
        self.words_drawn += 1;
        word as u32
    }

    pub fn caveats(&self) -> Vec<Caveat> {
        const SHOWN: usize = 16;
        let mut names: Vec<_> =
            self.unmodelled.iter().take(SHOWN).map(|address| format!("{address:#010x}")).collect();
        names.extend(
            (self.unmodelled.len() > SHOWN).then(|| format!("and {} more", self.unmodelled.len() - SHOWN)),
        );
        let unmodelled = (!names.is_empty()).then_some(Caveat::UnmodelledIo(names));
        let early = self.read_too_early.then_some(Caveat::Approximation(Approximation::RngNotReady));
        unmodelled.into_iter().chain(early).collect()
    }

    pub fn clear_caveats(&mut self) {
        self.unmodelled.clear();
        self.read_too_early = false;
    }
}
