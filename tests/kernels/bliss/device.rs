//! The built-in signers, and their operations on a simulated chip.

use std::sync::LazyLock;

use avrct_analyzer::plan::{Overrides, Plan};
use avrct_kernels::bliss::encoding::Form;
use avrct_kernels::bliss::{B_I, I, II, III, IV, N, Set};

pub use crate::device::{Device, plan};

/// One of the built-in signers.
#[derive(Clone, Copy)]
pub struct Scheme {
    pub set: Set,
    pub form: Form,
    pub plan: &'static Plan,
}

pub const FIXED: usize = 0;
pub const HUFFMAN: usize = 1;
pub const CONSTANT_TIME: usize = 2;
pub const SET_FOUR: usize = 5;
pub const GREEDY: usize = 6;

pub static SCHEMES: LazyLock<[Scheme; 7]> = LazyLock::new(|| {
    [
        ("bliss-i", 0, I, Form::Fixed),
        ("bliss-i", 1, I, Form::Huffman),
        ("bliss-i-ct", 0, I, Form::Fixed),
        ("bliss-ii", 0, II, Form::Fixed),
        ("bliss-iii", 0, III, Form::Fixed),
        ("bliss-iv", 0, IV, Form::Fixed),
        ("bliss-b-i", 0, B_I, Form::Fixed),
    ]
    .map(|(name, variant, set, form)| Scheme {
        set,
        form,
        plan: plan(name, variant, &[], &Overrides::default()),
    })
});

/// The papers' signer for each parameter set.
pub fn each_set() -> [Scheme; 4] {
    [FIXED, 3, 4, SET_FOUR].map(|index| SCHEMES[index])
}

pub fn words(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as u16).to_le_bytes()).collect()
}

pub fn bytes(values: &[i32]) -> Vec<u8> {
    values.iter().map(|&value| value as u8).collect()
}

/// A 32-bit argument, as the two 16-bit ones that take the same registers.
pub fn halves(value: i32) -> [u16; 2] {
    [(value >> 16) as u16, value as u16]
}

impl Device {
    /// The public key and the secret key.
    pub fn keygen(&mut self, seed: &[u8]) -> [Vec<u8>; 2] {
        self.free_all();
        let sizes = ["public_key", "secret_key"].map(|name| self.size_of(name));
        let [public, secret, seed] = [self.room(sizes[0]), self.room(sizes[1]), self.put(seed)];
        self.call("bliss_keygen", &[public, secret, seed]);
        [self.get(public, sizes[0]), self.get(secret, sizes[1])]
    }

    /// The signature. Leaves the next seed in `seed`.
    pub fn sign(&mut self, [public, secret]: &[Vec<u8>; 2], message: &[u8], seed: &mut Vec<u8>) -> Vec<u8> {
        self.free_all();
        let (signature, length) = (self.room(self.size_of("signature")), message.len() as u16);
        let arguments =
            [signature, self.put(message), length, self.put(public), self.put(secret), self.put(seed)];
        let length = self.call("bliss_sign", &arguments);
        *seed = self.get(arguments[5], 16);
        self.get(signature, length.into())
    }

    pub fn verify(&mut self, public_key: &[u8], message: &[u8], signature: &[u8]) -> bool {
        self.free_all();
        let [a, b, key] = [signature, message, public_key].map(|contents| self.put(contents));
        self.ask("bliss_verify", &[a, signature.len() as u16, b, message.len() as u16, key])
    }

    /// One polynomial of Gaussian samples.
    pub fn sample(&mut self, seed: &[u8]) -> Vec<i32> {
        self.free_all();
        let [poly, seed] = [self.room(2 * N), self.put(seed)];
        self.call("generator_restart", &[seed]);
        self.call("bliss_sample", &[poly]);
        self.call("generator_close", &[]);
        self.get_words(poly, N)
    }
}
