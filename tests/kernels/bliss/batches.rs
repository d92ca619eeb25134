//! The 200 runs of each signer that `avrct run --runs 200` makes, shared by the tests that read them.

use std::sync::OnceLock;

use avrct_analyzer::run::StepOutcome;
use avrct_kernels::bliss::N;
use avrct_kernels::bliss::encoding::decode;
use avrct_kernels::bliss::keys::SecretKey;
use avrct_kernels::bliss::scheme::Signature;
use avrct_sim::{Space, Target};

use super::device::{FIXED, GREEDY, SCHEMES, Scheme};

pub const RUNS: usize = 200;

pub struct Record {
    /// Missing where the keys came from another batch.
    pub keygen: Option<StepOutcome>,
    pub sign: StepOutcome,
    pub verify: StepOutcome,
    pub public_key: Vec<u8>,
    pub secret_key: Vec<u8>,
    pub message: Vec<u8>,
    pub signature: Vec<u8>,
}

impl Record {
    pub fn decoded(&self, scheme: Scheme) -> Signature {
        decode(scheme.set, scheme.form, &self.signature).unwrap()
    }

    pub fn secret(&self, scheme: Scheme) -> SecretKey {
        let nibbles = |shift| {
            self.secret_key[N..2 * N]
                .iter()
                .map(|byte| i32::from(byte >> shift & 15u8) - scheme.set.key_bias())
                .collect()
        };
        SecretKey { f: nibbles(0), g: nibbles(4) }
    }
}

/// How often a step entered a function, and the cycles from there to its returns.
pub fn profile(step: &StepOutcome, function: &str) -> (u64, u64) {
    let found = step.functions.iter().find(|found| found.name == function);
    found.map(|found| (found.calls, found.total_cycles)).unwrap_or_else(|| panic!("no {function}"))
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Key generation takes most of the time, so `keys` may offer a batch that has done it already.
pub fn run(Scheme { plan, .. }: Scheme, keys: Option<&[Record]>) -> Vec<Record> {
    let index = |name: &str| plan.entries.iter().position(|entry| entry.name == name).unwrap();
    let record = |number: usize| {
        let inputs = plan.inputs(number as u64);
        let (mut run, mut machine) = plan.start(&inputs);
        let keygen = keys.is_none().then(|| run.step(&mut machine, 0).unwrap());
        if let Some(Record { public_key, secret_key, .. }) = keys.map(|keys| &keys[number]) {
            machine.write(Space::Data, plan.entries[index("public_key")].address, public_key);
            machine.write(Space::Data, plan.entries[index("secret_key")].address, secret_key);
        }
        let sign = run.step(&mut machine, 1).unwrap();
        let length = machine.return_value(2) as usize;
        let verify = run.step(&mut machine, 2).unwrap();
        assert_eq!(machine.return_value(1), 1, "run {number} of {}", plan.scenario.title());
        let [public_key, secret_key, message, signature] =
            ["public_key", "secret_key", "message", "signature"]
                .map(|name| plan.read(&machine, &plan.whole(index(name))).to_vec());
        Record {
            keygen,
            sign,
            verify,
            public_key,
            secret_key,
            message,
            signature: signature[..length].into(),
        }
    };
    (0..RUNS).map(record).collect()
}

/// The batch that generates the keys of this one of `SCHEMES`. Sets I and II have the same keys.
pub fn key_maker(scheme: usize) -> usize {
    if SCHEMES[scheme].set.number <= 2 && scheme != GREEDY { FIXED } else { scheme }
}

/// The batch of this one of `SCHEMES`.
pub fn batch(scheme: usize) -> &'static [Record] {
    static BATCHES: [OnceLock<Vec<Record>>; 7] = [const { OnceLock::new() }; 7];
    let maker = key_maker(scheme);
    BATCHES[scheme].get_or_init(|| run(SCHEMES[scheme], (maker != scheme).then(|| batch(maker))))
}
