//! avrct against batched libsimavr, as whole processes that take turns. docs/contributing/speed.md has the method.

#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::Instant;

use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::scenario::Scenario;
use support::simavr::{self, DRIVER, Outcome};
use support::{Project, succeed, third_party};

const DEVICE: &str = "atmega1284p";
const ROUNDS: usize = 21;

/// The shortest time of each command over the rounds, in seconds. Anything longer is noise.
fn race<const N: usize>(commands: [&dyn Fn() -> Command; N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..ROUNDS {
        for (best, command) in best.iter_mut().zip(commands) {
            let mut command = command();
            let began = Instant::now();
            let status = command.stdout(Stdio::null()).status().unwrap();
            *best = best.min(began.elapsed().as_secs_f64());
            assert!(status.success(), "{command:?} failed");
        }
    }
    best
}

fn avrct(project: &Project, arguments: &str) -> Command {
    let mut command = project.command("avrct");
    command.args(arguments.split(' '));
    command
}

/// Repeats a scenario's steps, so that the work outweighs starting a process.
fn repeated(scenario: &str, times: usize) -> String {
    let (head, steps) = scenario.split_at(scenario.find("[[step]]").unwrap());
    let unnamed: Vec<_> = steps.lines().filter(|line| !line.trim_start().starts_with("name")).collect();
    format!("{head}{}", (unnamed.join("\n") + "\n").repeat(times))
}

/// Prints one row. `proved` says whether `check` proves the scenario, and so is timed too.
fn against_simavr(name: &str, project: &Project, scenario: &str, proved: bool) {
    project.write("s.toml", scenario);
    let scenario = Scenario::load(&project.path("s.toml"), name).unwrap().remove(0);
    let plan = Plan::new(&scenario, &Overrides::default()).unwrap();
    let (jobs, ours): (Vec<_>, Vec<_>) = simavr::steps(&plan).into_iter().unzip();
    project.write("jobs", jobs.concat());
    let simavr = || {
        let mut command = Command::new(&*DRIVER);
        command.arg("batch").stdin(File::open(project.path("jobs")).unwrap());
        command
    };
    let theirs = Outcome::parse_all(&succeed(&mut simavr()));
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(&theirs).for_each(|(ours, theirs)| ours.assert_same(theirs, name));

    let run = || avrct(project, "run s.toml --jobs 1");
    let check = || avrct(project, "check s.toml --jobs 1");
    let [peer, run, check] = race([&simavr, &run, if proved { &check } else { &run }]);
    let cycles = ours.iter().map(|outcome| outcome.cycles).sum::<u64>() as f64 / 1e6;
    let check = if proved { format!("{:.2} x", peer / check) } else { "it leaks".into() };
    println!("| {name} | {cycles:.0} M | {:.0} MHz | {:.2} x | {check} |", cycles / peer, peer / run);
}

fn outside_code() {
    let monocypher = third_party::monocypher(DEVICE);
    against_simavr("X25519, avr-gcc", &monocypher, third_party::X25519, false);
    let chacha = "firmware = \"firmware.elf\"\ndata.text = { len = 8192, secret = true }\ndata.key = { len = 32, secret = true }
        data.nonce = { len = 12 }\n[[step]]\ncall = \"crypto_chacha20_ietf(&text, &text, 8192, &key, &nonce, 0)\"";
    against_simavr("ChaCha20, avr-gcc", &monocypher, &repeated(chacha, 12), true);
    let kyber = third_party::kyber("0.7.9", false, DEVICE);
    against_simavr("Kyber-512, avr-gcc", &kyber, &repeated(third_party::KYBER_KEM, 3), false);
    let ntt = format!(
        "firmware = \"firmware.elf\"\ndata.poly = {{ type = \"i16\", len = 256, secret = true }}\n[[step]]\ncall = \"{}poly_ntt(&poly)\"",
        third_party::KYBER
    );
    against_simavr(
        "Kyber's NTT, clang",
        &third_party::kyber("0.7.9", true, DEVICE),
        &repeated(&ntt, 200),
        true,
    );
}

/// Our transform and its inverse, in a loop on the device.
fn our_kernel() {
    let sources = ["forward", "inverse"]
        .map(|name| support::repository(&format!("kernels/asm/rlwe/tuned/ntt_{name}.S")));
    let source = "void ntt_forward(void *), ntt_inverse(void *);
        void there_and_back(void *poly) { for (int i = 0; i < 400; i++) ntt_forward(poly), ntt_inverse(poly); }";
    let scenario = format!(
        "device = \"{DEVICE}\"\nbuild.sources = [\"loop.c\", {:?}, {:?}]\nbuild.defines.RING_N = 512
        data.poly = {{ type = \"u16\", len = 512, secret = true, range = [0, 12288] }}\n[[step]]\ncall = \"there_and_back(&poly)\"",
        sources[0], sources[1]
    );
    against_simavr("Our NTT-512", &Project::new(&[("loop.c", source)]), &scenario, true);
}

/// The proof's worst case: a short loop around a load from a secret address.
fn table_look_ups() {
    let source = "void rounds(unsigned char *state, const unsigned char *table, unsigned long count) {
        while (count--) for (unsigned char i = 0; i < 16; i++) state[i] = table[state[i]] ^ state[(i + 5) & 15]; }";
    let scenario = format!(
        "device = \"{DEVICE}\"\nbuild.sources = [\"rounds.c\"]\ndata.state = {{ len = 16, secret = true }}
        data.table = {{ len = 256, random = true }}\n[[step]]\ncall = \"rounds(&state, &table, 150000)\""
    );
    against_simavr("An S-box in SRAM, clang", &Project::new(&[("rounds.c", source)]), &scenario, true);
}

/// The peak resident memory in MB, by GNU time.
fn peak_memory(project: &Project, arguments: &str) -> f64 {
    succeed(
        project.command("/usr/bin/time").args(["-f", "%M", "-o", "peak", "avrct"]).args(arguments.split(' ')),
    );
    project.read("peak").trim().parse::<f64>().unwrap() / 1024.0
}

/// The last column is for the same work as two processes at once, which is what the host allows.
fn two_threads(project: &Project, command: &str) {
    let with = |jobs| avrct(project, &format!("{command} --jobs {jobs}"));
    succeed(&mut with(2));
    let both = || {
        let mut shell = project.command("sh");
        shell.args(["-c", "avrct \"$@\" & avrct \"$@\" && wait $!", "sh"]).args(with(1).get_args());
        shell
    };
    let [one, two, apart] = race([&|| with(1), &|| with(2), &both]);
    println!("| `{command}` | {one:.2} s | {:.2} x | {:.2} x |", one / two, 2.0 * one / apart);
}

fn latency_and_memory(project: &Project) {
    let tuned = "check rlwe-ia --variant tuned";
    succeed(&mut avrct(project, tuned));
    let [latency] = race([&|| avrct(project, tuned)]);
    println!("| `{tuned}`, warm cache | {:.0} ms |", latency * 1e3);
    let [short, long] = [100, 1000].map(|runs| peak_memory(project, &format!("{tuned} --runs {runs}")));
    println!("| Peak memory of `{tuned}`, 100 and 1,000 runs | {short:.1} MB and {long:.1} MB |");

    let source = "unsigned char sum(volatile unsigned char *x, unsigned long n) { unsigned char s = 0; while (n--) s += x[n & 15]; return s; }";
    project.write("sum.c", source);
    let [short, long] = [2_000_000, 20_000_000].map(|count| {
        let scenario = format!("device = \"{DEVICE}\"\nbuild.sources = [\"sum.c\"]\ndata.x = {{ len = 16, secret = true }}\n[[step]]\ncall = \"sum(&x, {count})\"");
        project.write("s.toml", scenario);
        succeed(&mut avrct(project, "run s.toml"));
        peak_memory(project, "check s.toml")
    });
    println!("| Peak memory of `check` on one loop, 2 M and 20 M rounds | {short:.1} MB and {long:.1} MB |");
}

fn main() {
    println!("| Code | Cycles | libsimavr | `run` | `check` |\n|---|--:|--:|--:|--:|");
    outside_code();
    our_kernel();
    table_look_ups();
    println!("\n| Command | One thread | Two threads | Two processes |\n|---|--:|--:|--:|");
    let project = Project::new(&[]);
    for command in [
        "run rlwe-ia --variant tuned --runs 1000",
        "check rlwe-ia --variant tuned --runs 200",
        "check rlwe-ia",
        "compare ntt-256 ntt-512 sampler-ia sampler-iia",
        "compare ntt-256",
    ] {
        two_threads(&project, command);
    }
    println!("\n| Measurement | Result |\n|---|--:|");
    latency_and_memory(&project);
    let mut python = project.command("python3");
    python
        .arg("-B")
        .arg(support::repository("benches/python_calls.py"))
        .env("PYTHONPATH", support::repository("python"));
    assert!(python.env("AVRCT_COMMAND", env!("CARGO_BIN_EXE_avrct")).status().unwrap().success());
}
