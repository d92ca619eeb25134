//! The AES-128 key schedule of FIPS 197 in both directions, which the `aes` crate does not expose.

const fn times_x(byte: u8) -> u8 {
    byte << 1 ^ ((byte >> 7) * 0x1b)
}

/// The inverse in GF(2^8), found through the powers of 3, and then the affine map.
const S_BOX: [u8; 256] = {
    let mut powers = [1; 255];
    let mut exponent = 1;
    while exponent < 255 {
        powers[exponent] = powers[exponent - 1] ^ times_x(powers[exponent - 1]);
        exponent += 1;
    }
    let mut table = [0x63; 256];
    while exponent > 0 {
        let x = powers[exponent % 255];
        table[powers[255 - exponent] as usize] ^=
            x ^ x.rotate_left(1) ^ x.rotate_left(2) ^ x.rotate_left(3) ^ x.rotate_left(4);
        exponent -= 1;
    }
    table
};

/// Mixes the last word into the first. Doing it twice undoes it.
fn mix_first_word(key: &mut [u8; 16], round: u32) {
    for index in 0..4 {
        key[index] ^= S_BOX[usize::from(key[12 + (index + 1) % 4])];
    }
    key[0] ^= (0..round).fold(1, |constant, _| times_x(constant));
}

pub(super) fn last_round_key(mut key: [u8; 16]) -> [u8; 16] {
    for round in 0..10 {
        mix_first_word(&mut key, round);
        (4..16).for_each(|index| key[index] ^= key[index - 4]);
    }
    key
}

pub(super) fn cipher_key(mut key: [u8; 16]) -> [u8; 16] {
    for round in (0..10).rev() {
        (4..16).rev().for_each(|index| key[index] ^= key[index - 4]);
        mix_first_word(&mut key, round);
    }
    key
}
