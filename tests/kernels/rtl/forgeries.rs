//! The engine refuses what the AVR's `verify` refuses.

use avrct_kernels::bliss::encoding::{Form, decode, encode};
use avrct_kernels::bliss::scheme::{self, Signature};
use avrct_kernels::bliss::{I, N, Q, Set};

use super::bench::assert_same;
use super::engine::{Claim, ENGINES, Engine};
use crate::bliss::arithmetic::signed;
use crate::bliss::device::{Device, Scheme};
use crate::bliss::forgeries::{MESSAGE, flipped, forge};
use crate::bliss::signatures::keys;
use crate::chip::Dice;

fn honest(engine: Engine) -> Claim {
    let keys = keys(engine.scheme().set, 1);
    let signature = Device::new(engine.scheme().plan).sign(&keys.bytes, MESSAGE, &mut vec![9; 16]);
    Claim { key: keys.bytes[0].clone(), message: MESSAGE.into(), signature }
}

#[track_caller]
fn assert_both_say(engine: Engine, claims: &[Claim], expected: &[bool]) {
    let mut device = Device::new(engine.scheme().plan);
    let on_the_avr = claims.iter().map(|claim| device.verify(&claim.key, &claim.message, &claim.signature));
    assert_same(&on_the_avr.collect::<Vec<_>>(), expected);
    assert_same(&engine.verdicts(claims, 10), expected);
}

/// The honest claim follows each forgery, which must leave nothing behind.
#[track_caller]
fn assert_refused(engine: Engine, honest: &Claim, forgeries: impl IntoIterator<Item = Claim>) {
    let claims: Vec<Claim> = forgeries.into_iter().flat_map(|forged| [forged, honest.clone()]).collect();
    assert_both_say(engine, &claims, &[false, true].repeat(claims.len() / 2));
}

#[test]
#[ignore = "builds every verifier"]
fn a_changed_message_key_or_signature_is_refused() {
    for engine in ENGINES {
        let (Scheme { set, form, .. }, honest, mut dice) = (engine.scheme(), honest(engine), Dice::new(30));
        let Claim { key, signature, .. } = &honest;
        let messages = [flipped(MESSAGE, 0), MESSAGE[1..].into(), [MESSAGE, &[0]].concat(), vec![]];
        assert_refused(engine, &honest, messages.map(|message| Claim { message, ..honest.clone() }));
        let keys =
            [flipped(key, 0), flipped(key, 8000), vec![0; 2 * N], vec![0xFF; 2 * N], dice.bytes(2 * N)];
        assert_refused(engine, &honest, keys.map(|key| Claim { key, ..honest.clone() }));

        // Every bit of the challenge with its padding, the first and last two bytes of the body, and others.
        let (challenge_end, end) = (8 * (9 * set.kappa).div_ceil(8), 8 * signature.len());
        let others: Vec<usize> = (0..60).map(|_| dice.below(end as u32).into()).collect();
        let bits = (0..challenge_end + 16).chain(end - 16..end).chain(others);
        let mut signatures: Vec<Vec<u8>> = bits.map(|bit| flipped(signature, bit)).collect();
        let changes: [fn(&mut [u16]); 4] =
            [|c| c[1] = c[0], |c| c.swap(0, 1), |c| c.reverse(), |c| c.fill(0)];
        for change in changes {
            let mut forged = decode(set, form, signature).unwrap();
            change(&mut forged.indices);
            signatures.push(encode(set, form, &forged).unwrap());
        }
        // The fixed form's port takes only whole signatures. `commands` tests its other lengths.
        let mut lengths = vec![signature.len()];
        if form == Form::Huffman {
            lengths.extend([
                1,
                25,
                26,
                27,
                537,
                538,
                539,
                634,
                signature.len() - 1,
                signature.len() + 1,
                1051,
                2000,
            ]);
            let padded = [&signature[..], &[0; 2000]].concat();
            signatures.extend(lengths[1..].iter().map(|&len| padded[..len].to_vec()));
        }
        signatures.extend(lengths.iter().flat_map(|&len| [vec![0; len], vec![0xFF; len], dice.bytes(len)]));
        assert_refused(
            engine,
            &honest,
            signatures.into_iter().map(|signature| Claim { signature, ..honest.clone() }),
        );
    }
}

#[test]
#[ignore = "builds a verifier"]
fn a_key_that_is_not_reduced_modulo_q_verifies_nothing() {
    let honest = honest(ENGINES[0]);
    let mut claims = vec![honest; 7];
    for (claim, (place, excess)) in
        claims.iter_mut().step_by(2).zip([(0, Q), (N - 1, Q), (9, 1 << 14), (9, 1 << 15)])
    {
        let word = &mut claim.key.as_chunks_mut().0[place];
        *word = (u16::from_le_bytes(*word) + excess as u16).to_le_bytes();
    }
    assert_eq!(ENGINES[0].verdicts(&claims, 0), [false, true, false, true, false, true, false]);
}

/// Responses at and just beyond each bound, and far beyond. All fit the fixed form.
pub fn responses_at_the_bounds(set: Set, dice: &mut Dice) -> Vec<[Vec<i32>; 2]> {
    let (small, none) = (signed(dice, 100, N), vec![0; N]);
    let (largest_hint, widest) = (set.max_norm >> set.dropped_bits, 1 << (15 - set.hint_bits()));
    let mut cases = vec![[signed(dice, 1200, N), none.clone()], [small.clone(), vec![largest_hint; N]]];
    for place in [0, N - 1] {
        let with = |value, rest: &[i32]| [&rest[..place], &[value], &rest[place + 1..]].concat();
        let sizes = [set.max_norm, set.max_norm + 1, 1023, 1024, widest - 1];
        let values = sizes.into_iter().flat_map(|size| [size, -size]).chain([-widest]);
        cases.extend(values.map(|value| [with(value, &small), none.clone()]));
        let hints = -(1 << (set.hint_bits() - 1))..1 << (set.hint_bits() - 1);
        cases.extend(hints.map(|hint| [small.clone(), with(hint, &none)]));
    }
    for excess in [0, 1] {
        let hints = [vec![1, -1], vec![0; N - 2]].concat();
        let mut left = set.euclidean_norm.pow(2) + excess - (2 << (2 * set.dropped_bits));
        let greedy = |_| {
            let value = left.isqrt().min(dice.below(300) as i32 + 700);
            left -= value * value;
            value
        };
        cases.push([(0..N).map(greedy).collect(), hints]);
        assert_eq!(left, 0);
    }
    // The sums of these squares wrap to a small one at 2^28, 2^29 and, in BLISS-I, 2^32.
    cases.extend(
        [730, 1030].map(|size| [signed(dice, 5, N).iter().map(|x| size + x).collect(), none.clone()]),
    );
    if set == I {
        cases.push([signed(dice, 20, N).iter().map(|x| 2075 + x).collect(), vec![2; N]]);
    }
    cases
}

#[test]
#[ignore = "builds every verifier"]
fn an_oversized_response_is_refused_although_its_hash_is_right() {
    for engine in ENGINES {
        let (Scheme { set, form, .. }, mut dice) = (engine.scheme(), Dice::new(31));
        let forged = |[z1, hints]: [Vec<i32>; 2]| {
            let (key, signature): (_, Signature) = forge(set, z1, hints, &mut Dice::new(32));
            let is_valid = scheme::verify(set, &key, MESSAGE, &signature);
            let signature = encode(set, form, &signature)?;
            Some((Claim { key: key.to_bytes(), message: MESSAGE.into(), signature }, is_valid))
        };
        let (claims, expected): (Vec<_>, Vec<_>) =
            responses_at_the_bounds(set, &mut dice).into_iter().filter_map(forged).unzip();
        assert!(expected.contains(&true) && expected.contains(&false));
        assert_both_say(engine, &claims, &expected);
    }
}
