//! The time and memory of `check` on the cases that taint leaves open. docs/contributing/speed.md has the method.

#[path = "../tests/support/mod.rs"]
mod support;

use support::{Project, repository, succeed};

const ROUNDS: usize = 3;

/// The least processor time in seconds and peak memory in MB of some rounds, by GNU time.
fn measure(project: &Project, arguments: &str) -> [f64; 2] {
    let timed =
        format!("/usr/bin/time -qf '%U %S %M' -o used avrct check {arguments} --jobs 1 || [ $? = 1 ]");
    (0..ROUNDS).fold([f64::INFINITY; 2], |best, _| {
        succeed(project.command("sh").args(["-c", &timed]));
        let used: Vec<f64> =
            project.read("used").split_whitespace().map(|figure| figure.parse().unwrap()).collect();
        [best[0].min(used[0] + used[1]), best[1].min(used[2] / 1024.0)]
    })
}

fn row(project: &Project, name: &str, arguments: &str) {
    // This also fills the build cache.
    project.shell(&format!("avrct run {arguments}")).expect(0);
    let [seconds, memory] = measure(project, arguments);
    let [without, _] = measure(project, &format!("{arguments} --effort 0"));
    println!("| {name} | {seconds:.2} s | {without:.2} s | {memory:.0} MB |");
}

fn main() {
    let folder = repository("tests/product/verdicts/decide");
    let table = std::fs::read_to_string(folder.join("index.tsv")).unwrap();
    let rows = table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>());
    println!("| Case | `check` | `--effort 0` | Peak memory |\n|---|--:|--:|--:|");
    for (file, level) in rows.map(|row| (row[0], row[2])).chain([("b14_control_one_way.c", "-Os")]) {
        let scenario = format!(
            "device = \"atmega1284p\"
build = {{ sources = [{:?}], toolchain = \"gcc\", flags = [{level:?}, \"-std=gnu11\"] }}
data = {{ out.len = 16, secret = {{ len = 16, secret = true }}, public = {{ len = 16, random = true }} }}
step = [{{ call = \"f(&out, &secret, &public)\" }}]",
            folder.join(file)
        );
        row(&Project::new(&[("s.toml", &scenario)]), file, "s.toml");
    }
    for name in ["rlwe-ia", "sampler-ia", "bliss-i-ct", "ml-kem-768", "ml-dsa-44"] {
        row(&Project::new(&[]), name, name);
    }
}
