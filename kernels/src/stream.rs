//! The firmware's random stream: AES in counter mode, keyed by the seed.

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes256};

enum Cipher {
    Short(Box<Aes128>),
    Long(Box<Aes256>),
}

/// Block i is the encryption of i as four little-endian bytes and twelve zeros.
pub struct Stream {
    cipher: Cipher,
    counter: u32,
}

impl Stream {
    /// The stream from reset on. Panics unless `seed` has 16 or 32 bytes.
    pub fn new(seed: &[u8]) -> Self {
        let cipher = match Aes128::new_from_slice(seed) {
            Ok(cipher) => Cipher::Short(cipher.into()),
            Err(_) => Cipher::Long(Aes256::new_from_slice(seed).expect("an AES key").into()),
        };
        Self { cipher, counter: 0 }
    }

    /// The same stream from block `counter` on.
    pub fn skip_to(self, counter: u32) -> Self {
        Self { counter, ..self }
    }

    /// The next block.
    pub fn block(&mut self) -> [u8; 16] {
        let mut block = u128::from(self.counter).to_le_bytes().into();
        self.counter += 1;
        match &self.cipher {
            Cipher::Short(cipher) => cipher.encrypt_block(&mut block),
            Cipher::Long(cipher) => cipher.encrypt_block(&mut block),
        }
        block.into()
    }

    /// The bytes of the next blocks. What is left of the last one is lost.
    pub fn bytes(&mut self) -> impl Iterator<Item = u8> {
        std::iter::repeat_with(|| self.block()).flatten()
    }
}
