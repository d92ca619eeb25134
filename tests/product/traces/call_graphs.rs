//! The fast path only counts the calls that it has met before. That must change no profile and no call stack.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::profile::assert_adds_up;
use super::{HANDLER, TIMER, assembly, number};
use crate::support::items;

const FUNCTIONS: u32 = 12;

/// Steps a 16-bit shift register in r19:r18, and skips the next instruction half of the time.
const MAYBE: &str = "lsl r18 | rol r19 | sbc r20, r20 | andi r20, 0x2d | eor r18, r20 | sbrc r18, 5";

/// A function that counts its entries at r23:r22, and calls others while the depth in r24 lasts.
fn body(random: &mut ChaCha8Rng, own: u32) -> String {
    let mut below = |bound: u32| random.next_u32() % bound;
    let mut text = format!(
        "movw r30, r22 | ldd r26, Z+{0} | ldd r27, Z+{0}+1 | adiw r26, 1 | std Z+{0}, r26 | std Z+{0}+1, r27
        tst r24 | brne 1f | ret | 1: dec r24",
        2 * own
    );
    for _ in 0..3 {
        let to = below(FUNCTIONS);
        let call = match below(4) {
            0 => format!("push r0 | call g{to} | pop r0"),
            1 => format!("ldi r30, pm_lo8(g{to}) | ldi r31, pm_hi8(g{to}) | icall"),
            2 => format!("rcall 2f | 2: {MAYBE} | call g{to} | pop r0 | pop r0"),
            _ => format!("{MAYBE} | call g{to}"),
        };
        text += &format!(" | {call}");
    }
    // A jump only goes to a later function, so each is a tail call and they come to an end.
    let to = own + 1 + below(FUNCTIONS);
    let end = match below(2) {
        _ if to >= FUNCTIONS => "ret".into(),
        0 => format!("{MAYBE} | jmp g{to} | ret"),
        _ => format!("ldi r30, pm_lo8(g{to}) | push r30 | ldi r30, pm_hi8(g{to}) | push r30 | ret"),
    };
    format!("{text} | inc r24 | {end}")
}

/// Functions count their own entries, and the stacks of `profile` come from watching every instruction.
#[test]
fn random_call_graphs_have_the_profile_of_their_instructions() {
    let mut most_stacks = 0;
    for seed in 0..4 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let bodies: Vec<_> = (0..FUNCTIONS).map(|own| (format!("g{own}"), body(&mut random, own))).collect();
        let timer = if seed % 2 == 0 { TIMER } else { "nop" };
        let first = format!("{timer} | ldi r18, 1 | ldi r21, 6 | 1: call g0 | dec r21 | brne 1b | cli | ret");
        let mut functions = vec![("f", first.as_str()), HANDLER];
        functions.extend(bodies.iter().map(|(name, body)| (name.as_str(), body.as_str())));
        let keys = format!("data.entries.len = {}\n[[step]]\ncall = \"f(7, &entries)\"", 2 * FUNCTIONS);
        let project = assembly(&functions, &keys);

        let [run, profile] =
            ["run", "profile"].map(|command| project.avrct(&[command, "s.toml", "--json"]).expect(0).step(0));
        assert_eq!(run["functions"], profile["functions"]);
        assert_adds_up(&profile, &run["cycles"]["max"]);
        let entries = hex::decode(run["data"]["entries"].as_str().unwrap()).unwrap();
        for ((name, _), entries) in bodies.iter().zip(entries.chunks(2)) {
            let row = items(&run["functions"]).iter().find(|row| row["name"] == *name);
            let entries = u16::from_le_bytes([entries[0], entries[1]]);
            assert_eq!(row.map_or(0, |row| number(&row["calls"])), u64::from(entries), "{name}, seed {seed}");
        }
        most_stacks = most_stacks.max(items(&profile["stacks"]).len());
    }
    // More than the profile keeps at once.
    assert!(most_stacks > 5_000, "{most_stacks} stacks");
}

#[test]
fn a_fault_names_the_latest_of_the_calls_that_were_counted() {
    // Lines 4 to 6 are the calls in `f`, and lines 12 and 13 those in `g`. The last round of `h` faults.
    let functions = [
        ("f", "1: call g | call g | call g | rjmp 1b"),
        ("g", "call h | call h | ret"),
        ("h", "dec r24 | brne 1f | lds r0, 0xf000 | 1: ret"),
    ];
    let project = assembly(&functions, "data.rounds.len = 1\n[[step]]\ncall = \"f(rounds)\"");
    for round in 60..66 {
        let ended = project.shell(&format!("avrct run s.toml --set rounds={:02x}", round + 1)).expect(3);
        ended.says(&[
            &format!("called from `g` at f.S:{}", 12 + round % 2),
            &format!("called from `f` at f.S:{}", 4 + round / 2 % 3),
        ]);
    }
}
