//! A simulated chip with a scenario's firmware on it, and seeded inputs to give it.

use avrct_analyzer::plan::{Entry, Inputs, Overrides, Plan};
use avrct_analyzer::scenario::Scenario;
use avrct_kernels::ring::{IA, IIA, Poly, Ring};
use avrct_sim::{Space, Stop, Target};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::support::{built_in, repository};

pub const RINGS: [Ring; 2] = [IA, IIA];

/// Every variant of the built-in scenario of this family and ring.
pub fn load_variants(family: &str, ring: Ring) -> &'static [Scenario] {
    let suffix = match family {
        "modmul" => ring.q.to_string(),
        "ntt" => ring.n.to_string(),
        _ => if ring == IA { "ia" } else { "iia" }.to_owned(),
    };
    built_in(&format!("{family}-{suffix}")).leak()
}

/// A scenario that links these files of `kernels/asm`, with a step for each call.
/// `keys` goes on from the `[build]` table.
pub fn custom_scenario(ring: Ring, sources: &[&str], keys: &str, calls: &[&str]) -> &'static Scenario {
    scenario_on("atxmega128a1", ring, sources, keys, calls)
}

fn scenario_on(device: &str, ring: Ring, sources: &[&str], keys: &str, calls: &[&str]) -> &'static Scenario {
    let build = format!("[build]\nsources = {sources:?}\ndefines.RING_N = {}", ring.n);
    let steps: String = calls.iter().map(|call| format!("[[step]]\ncall = {call:?}\n")).collect();
    let text = format!("device = '{device}'\n{build}\n{keys}\n{steps}");
    &Scenario::parse("custom", "custom", &repository("kernels/asm"), &text).unwrap().leak()[0]
}

/// The `[data]` table of polynomials with these names. Other entries may follow.
pub fn polys(ring: Ring, names: &[&str]) -> String {
    let entries = names.iter().map(|name| format!("{name} = {{ type = 'u16', len = {} }}\n", ring.n));
    format!("[data]\n{}", entries.collect::<String>())
}

#[derive(Clone)]
pub struct Chip {
    pub ring: Ring,
    plan: &'static Plan,
    machine: avrct_sim::Chip,
}

impl Chip {
    fn new(ring: Ring, scenario: &'static Scenario) -> Self {
        let plan = Box::leak(Box::new(Plan::new(scenario, &Overrides::default()).unwrap()));
        Self { ring, machine: plan.booted().clone(), plan }
    }

    /// Every variant of a built-in family, for both rings.
    pub fn all(family: &str) -> Vec<Self> {
        let chips = |ring| load_variants(family, ring).iter().map(move |scenario| Self::new(ring, scenario));
        RINGS.into_iter().flat_map(chips).collect()
    }

    /// One variant of a built-in family, for both rings.
    pub fn variant_of(family: &str, variant: &str) -> [Self; 2] {
        RINGS.map(|ring| {
            let mut variants = load_variants(family, ring).iter();
            Self::new(ring, variants.find(|scenario| scenario.variant.as_deref() == Some(variant)).unwrap())
        })
    }

    /// See [`custom_scenario`].
    pub fn custom(ring: Ring, sources: &[&str], keys: &str, calls: &[&str]) -> Self {
        Self::new(ring, custom_scenario(ring, sources, keys, calls))
    }

    /// Like [`Self::custom`], on the Cortex-M4.
    pub fn custom_m4(ring: Ring, sources: &[&str], keys: &str, calls: &[&str]) -> Self {
        Self::new(ring, scenario_on("stm32f407", ring, sources, keys, calls))
    }

    /// Starts the chip's own noise afresh.
    pub fn seed_noise(&mut self, seed: &[u8]) {
        self.machine.seed_noise(seed.try_into().unwrap());
    }

    pub fn variant(&self) -> &'static str {
        self.plan.scenario.variant.as_deref().unwrap()
    }

    pub fn title(&self) -> String {
        self.plan.scenario.title()
    }

    fn entry(&self, name: &str) -> &'static Entry {
        self.plan.entries.iter().find(|entry| entry.name == name).unwrap()
    }

    pub fn size_of(&self, name: &str) -> usize {
        self.entry(name).size
    }

    pub fn write(&mut self, name: &str, bytes: &[u8]) {
        assert_eq!(bytes.len(), self.size_of(name), "{name}");
        self.machine.write(Space::Data, self.entry(name).address, bytes);
    }

    pub fn write_words(&mut self, name: &str, words: &[u16]) {
        self.write(name, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    }

    pub fn read(&self, name: &str) -> &[u8] {
        self.machine.read(Space::Data, self.entry(name).address, self.size_of(name))
    }

    pub fn read_words(&self, name: &str) -> Poly {
        self.read(name).chunks(2).map(|word| u16::from_le_bytes([word[0], word[1]])).collect()
    }

    /// Runs a step, checks that it kept the C ABI and drew no caveat, and returns its cycles.
    pub fn step(&mut self, name: &str) -> u64 {
        let index = self.plan.steps.iter().position(|step| step.name == name).unwrap();
        // The runner checks the ABI too, but makes allowances on the AVR.
        let call_saved = || (2..18).chain([28, 29]);
        if let Some(avr) = self.machine.avr_mut() {
            call_saved().for_each(|register| avr.cpu.set(register, 0x80 | register));
        }
        let inputs = Inputs::new();
        let outcome = self.plan.start(&inputs).0.step(&mut self.machine, index).unwrap();
        if let Some(avr) = self.machine.avr() {
            for register in call_saved() {
                assert_eq!(avr.cpu.get(register), 0x80 | register, "{name} changed r{register}");
            }
            assert_eq!(avr.cpu.get(1), 0, "{name} changed r1");
        }
        assert_eq!(outcome.caveats, []);
        outcome.cycles
    }

    /// A function of two 16-bit values in the firmware, to call many times.
    pub fn function(&self, name: &str) -> impl FnMut(u16, u16) -> u16 + use<> {
        let address = self.plan.firmware.symbols_named(name).next().unwrap().address;
        let mut machine = self.machine.clone();
        move |a, b| {
            machine.begin_call(address, &[a, b].map(|value| value.to_le_bytes().to_vec()), false).unwrap();
            assert_eq!(machine.run(&mut (), u64::MAX).unwrap(), Stop::Returned);
            machine.end_call();
            machine.return_value(2) as u16
        }
    }
}

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn below(&mut self, bound: u32) -> u16 {
        (self.0.next_u64() % u64::from(bound)) as u16
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.below(256) as u8).collect()
    }

    pub fn poly(&mut self, ring: Ring) -> Poly {
        (0..ring.n).map(|_| self.below(ring.q)).collect()
    }

    /// Random ciphertexts that put the coefficients of c1 `key` + c2 on every value in turn.
    pub fn ciphertexts_of_every_value(&mut self, ring: Ring, key: &[u16]) -> Vec<[Poly; 2]> {
        let ciphertext = |first: i64| {
            let c1 = self.poly(ring);
            let targets = ring.multiply(&c1, key).into_iter().zip(first..);
            let c2 = targets.map(|(product, target)| ring.reduce(target - i64::from(product))).collect();
            [c1, c2]
        };
        (0..i64::from(ring.q)).step_by(ring.n).map(ciphertext).collect()
    }

    /// Vectors of `len` of the two `ends`: constant, square waves of each period, and random.
    pub fn extremes<T: Copy>(&mut self, ends: [T; 2], len: usize) -> Vec<Vec<T>> {
        let waves = (0..=len.ilog2()).flat_map(|bit| [0, 1].map(|phase| (bit, phase)));
        let mut vectors: Vec<Vec<T>> =
            waves.map(|(bit, phase)| (0..len).map(|i| ends[(i >> bit & 1) ^ phase]).collect()).collect();
        vectors.extend((0..20).map(|_| (0..len).map(|_| ends[usize::from(self.below(2))]).collect()));
        vectors
    }
}
