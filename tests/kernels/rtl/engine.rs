//! The engine's top modules, each with the AVR's kernel for the same signatures.

use avrct_kernels::bliss::encoding::{Form, decode};
use avrct_kernels::bliss::keys::PublicKey;
use avrct_kernels::bliss::scheme;

use super::bench::{Bench, Reply, words};
use crate::bliss::device::{FIXED, HUFFMAN, SCHEMES, SET_FOUR, Scheme};
use crate::bliss::signatures::Keys;

#[derive(Clone, Copy)]
pub struct Engine {
    pub signer: &'static str,
    pub verifier: &'static str,
    scheme: usize,
}

pub const ENGINES: [Engine; 4] = [
    Engine { signer: "sign", verifier: "verify", scheme: FIXED },
    Engine { signer: "sign SET=3", verifier: "verify SET=3", scheme: 4 },
    Engine { signer: "sign SET=4", verifier: "verify SET=4", scheme: SET_FOUR },
    Engine { signer: "sign_huffman", verifier: "verify_huffman", scheme: HUFFMAN },
];
pub const BERNOULLI: Engine = Engine { signer: "sign BERNOULLI=2", ..ENGINES[0] };
pub const ONE_CORE: Engine = Engine { signer: "sign CORES=1", ..ENGINES[0] };

/// What a verifier is asked.
#[derive(Clone)]
pub struct Claim {
    pub key: Vec<u8>,
    pub message: Vec<u8>,
    pub signature: Vec<u8>,
}

impl Engine {
    pub fn scheme(self) -> Scheme {
        SCHEMES[self.scheme]
    }

    /// Signs the messages one after the other from one seed. Each gives its signature, then the attempts so far.
    pub fn signing(self, keys: &Keys, seed: &[u8], messages: &[Vec<u8>], stalls: u32) -> Bench {
        let mut bench = Bench::new(self.signer);
        // The seed is on offer from the start, and must wait for both keys.
        bench.then(&format!("stall {stalls}")).feed("public_key", words(&keys.bytes[0]));
        bench.feed_bytes("secret_key", &keys.bytes[1]).feed_seed(seed);
        for message in messages {
            bench.feed_message(message).then("take signature 0; get attempts");
        }
        bench
    }

    pub fn signatures(self, replies: &[Reply]) -> Vec<Vec<u8>> {
        let width = if self.scheme().form == Form::Fixed { 2 } else { 1 };
        replies.iter().step_by(2).map(|reply| reply.bytes(width)).collect()
    }

    /// Verifies one claim after the other, with no reset.
    pub fn verifying(self, claims: &[Claim], stalls: u32) -> Bench {
        let (mut bench, mut loaded) = (Bench::new(self.verifier), None);
        bench.then(&format!("stall {stalls}"));
        for Claim { key, message, signature } in claims {
            if loaded.replace(key) != Some(key) {
                bench.feed("public_key", words(key)).then("flush");
            }
            match self.scheme().form {
                Form::Fixed => bench.feed("signature", words(signature)),
                Form::Huffman => bench.feed_bytes("signature", signature),
            };
            bench.feed_message(message).take("verdict", 1);
        }
        bench
    }

    pub fn verdicts(self, claims: &[Claim], stalls: u32) -> Vec<bool> {
        self.verifying(claims, stalls).values().into_iter().map(|verdict| verdict == 1).collect()
    }

    pub fn model_accepts(self, key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
        let Scheme { set, form, .. } = self.scheme();
        decode(set, form, signature).is_some_and(|signature| scheme::verify(set, key, message, &signature))
    }
}
