//! A power trace against a plain run, on an AES of about 6,000 cycles. docs/contributing/speed.md has the method.

#[path = "../tests/support/mod.rs"]
mod support;

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use support::{Project, repository, succeed};

const ROUNDS: usize = 7;
const RUNS: u64 = 10_000;

/// AES-128, with its key schedule in the rounds. The S-box is that of our own kernels.
const AES: &str = "extern const unsigned char sbox[256];
static unsigned char twice(unsigned char x) { return x << 1 ^ (-(x >> 7) & 0x1b); }
void encrypt(unsigned char *restrict block, unsigned char *restrict key) {
    unsigned char state[16], constant = 1;
    for (unsigned char round = 1; round <= 10; round++, constant = twice(constant)) {
#pragma unroll
        for (int i = 0; i < 16; i++) state[i * 13 & 15] = sbox[block[i] ^ key[i]];
        key[0] ^= constant;
#pragma unroll
        for (int i = 0; i < 16; i++) key[i] ^= i < 4 ? sbox[key[12 + (i + 1) % 4]] : key[i - 4];
#pragma unroll
        for (int i = 0; i < 16; i += 4) {
            unsigned char a = state[i], b = state[i + 1], c = state[i + 2], d = state[i + 3], sum = a ^ b ^ c ^ d;
            if (round == 10) block[i] = a ^ key[i], block[i + 1] = b ^ key[i + 1], block[i + 2] = c ^ key[i + 2], block[i + 3] = d ^ key[i + 3];
            else block[i] = a ^ sum ^ twice(a ^ b), block[i + 1] = b ^ sum ^ twice(b ^ c),
                 block[i + 2] = c ^ sum ^ twice(c ^ d), block[i + 3] = d ^ sum ^ twice(d ^ a);
        }
    }
}";

const SCENARIO: &str = "device = \"atxmega128a1\"\nbuild.sources = [\"aes.c\", \"sbox.S\"]
data.key = { len = 16, secret = true }\ndata.block = { len = 16, random = true }\nstep = [{ call = \"encrypt(&block, &key)\" }]";

/// The processor time in seconds and the peak memory in MB, by GNU time.
fn measure(project: &Project, command: &str, runs: u64) -> [f64; 2] {
    // The AES has no masks, so `tvla` ends with status 1.
    let timed = format!(
        "/usr/bin/time -qf '%U %S %M' -o used avrct {command} built.toml --jobs 1 --runs {runs} || [ $? = 1 ]"
    );
    succeed(project.command("sh").args(["-c", &timed]));
    let used: Vec<f64> =
        project.read("used").split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    [used[0] + used[1], used[2] / 1024.0]
}

fn main() {
    let table = format!(
        "#include {:?}\n.macro bytes all:vararg\n.byte \\all\n.endm\n.data\n.global sbox\nsbox: aes_sbox bytes\n",
        repository("kernels/tables/aes.inc")
    );
    let project = Project::new(&[("aes.c", AES), ("sbox.S", &table), ("s.toml", SCENARIO)]);
    let (key, mut block) = ([0x5a; 16], aes::Block::from([0xc3; 16]));
    let sets = format!("--set key={} --set block={}", hex::encode(key), hex::encode(block));
    let step = project.shell(&format!("avrct run s.toml --json {sets}")).expect(0).step(0);
    aes::Aes128::new(&key.into()).encrypt_block(&mut block);
    assert_eq!(step["data"]["block"], hex::encode(block));
    println!(
        "AES takes {} cycles.\n\n| Command | For each trace | Plain runs |\n|---|--:|--:|",
        step["cycles"]["max"]
    );

    project
        .shell("avrct build s.toml -o .; sed 's/^build.*/firmware = \"s.elf\"/' s.toml > built.toml")
        .expect(0);

    // Each has its runs, and the traces that it makes of one. `run` gets more, as the clock ticks only every 10 ms.
    let commands = [
        ("run", 5 * RUNS, 1),
        ("power -o out", RUNS, 1),
        ("power -o out --noise 2", RUNS, 1),
        ("tvla", RUNS / 2, 2),
    ];
    let mut best = commands.map(|_| f64::INFINITY);
    for _ in 0..ROUNDS {
        for (best, (command, runs, sets)) in best.iter_mut().zip(commands) {
            *best = best.min(measure(&project, command, runs)[0] / (runs * sets) as f64);
        }
    }
    for ((command, ..), seconds) in commands.iter().zip(best) {
        println!("| `{command}` | {:.0} us | {:.1} |", seconds * 1e6, seconds / best[0]);
    }
    let [few, many] = [RUNS / 5, 2 * RUNS].map(|runs| measure(&project, "tvla", runs)[1]);
    println!("\nThe peak memory of `tvla` is {few:.1} MB, and {many:.1} MB for ten times the runs.");
}
