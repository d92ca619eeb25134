//! What the test binaries and the benchmark share.
#![allow(dead_code, reason = "each binary uses a part of it")]

pub mod distribution;
pub mod figures;
pub mod manual;
pub mod simavr;
pub mod third_party;

use std::path::{Path, PathBuf};
use std::process::Command;

use avrct_analyzer::scenario::Scenario;
use serde_json::Value;

pub const DEVICES: [&str; 2] = ["atmega1284p", "atxmega128a1"];

/// The size of a campaign: `quick` in CI, and `slow` under `scripts/test --slow`.
pub fn campaign<T>(quick: T, slow: T) -> T {
    if std::env::args().any(|argument| argument == "--include-ignored") { slow } else { quick }
}

/// A path within the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Every file below a folder of the repository.
pub fn files_under(folder: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(repository(folder)).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

/// Every variant of a built-in scenario, from the repository's own files.
pub fn built_in(name: &str) -> Vec<Scenario> {
    Scenario::load(&repository(&format!("scenarios/{name}.toml")), name).unwrap()
}

/// Runs a tool that must succeed, and gives its output.
pub fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// How a command ended.
#[derive(Debug)]
pub struct Ended {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        let report: Value =
            serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {self:?}"));
        assert_eq!(report["passed"], self.status == 0);
        report
    }

    /// A step of the first scenario in the JSON report.
    #[track_caller]
    pub fn step(&self, index: usize) -> Value {
        let step = self.json()["scenarios"][0]["steps"][index].take();
        assert!(step.is_object(), "no step {index}: {self:?}");
        step
    }

    /// Asserts that the command printed each of these, on either stream.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(
                self.stdout.contains(phrase) || self.stderr.contains(phrase),
                "no `{phrase}` in:\n{}\n{}",
                self.stdout,
                self.stderr
            );
        }
        self
    }
}

/// A scratch folder in which `avrct` is run as a user would run it.
pub struct Project {
    folder: tempfile::TempDir,
    binary: PathBuf,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project =
            Self { folder: tempfile::tempdir().unwrap(), binary: env!("CARGO_BIN_EXE_avrct").into() };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// Runs another `avrct` than the one that the tests were built with.
    pub fn with_binary(self, binary: &Path) -> Self {
        Self { binary: binary.to_owned(), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Changes the one place in a file that has `old`.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert_eq!(text.matches(old).count(), 1, "`{old}` in {name}");
        self.write(name, text.replace(old, new));
    }

    /// A program that runs in the folder, with `avrct` on its path.
    pub fn command(&self, program: &str) -> Command {
        let binary = self.binary.as_path();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders =
            binary.parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&inherited));
        let mut command = Command::new(if program == "avrct" { binary } else { Path::new(program) });
        command
            .current_dir(self.folder.path())
            .env("PATH", std::env::join_paths(folders).unwrap())
            .env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn avrct<S: AsRef<std::ffi::OsStr>>(&self, arguments: &[S]) -> Ended {
        ended(self.command("avrct").args(arguments))
    }

    /// Runs a line as a shell would.
    pub fn shell(&self, line: &str) -> Ended {
        ended(self.command("sh").args(["-ec", line]))
    }
}

pub fn ended(command: &mut Command) -> Ended {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ended {
        status: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// The elements of a JSON array.
#[track_caller]
pub fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap_or_else(|| panic!("no array: {array}"))
}

/// Replays both sides of a witness with `avrct run`, and asserts that they take the cycles it states.
#[track_caller]
pub fn replay_witness(project: &Project, scenario: &[&str], step: usize, witness: &Value) {
    assert_ne!(witness[0]["cycles"], witness[1]["cycles"]);
    for side in items(witness) {
        let mut arguments: Vec<String> =
            ["run", "--json", "--runs", "1"].iter().chain(scenario).map(|word| word.to_string()).collect();
        for (name, hex) in side["set"].as_object().unwrap() {
            arguments.extend(["--set".to_owned(), format!("{name}={}", hex.as_str().unwrap())]);
        }
        assert_eq!(project.avrct(&arguments).step(step)["cycles"]["max"], side["cycles"], "{arguments:?}");
    }
}

/// Checks `s.toml`, and replays every witness.
#[track_caller]
pub fn check_and_replay(project: &Project, options: &[&str]) -> Ended {
    let ended = project.avrct(&[&["check", "s.toml", "--json"], options].concat());
    assert!(ended.status < 2, "{}", ended.stderr);
    let device = options
        .iter()
        .position(|option| *option == "--device")
        .map_or(&[][..], |index| &options[index..index + 2]);
    for (index, step) in items(&ended.json()["scenarios"][0]["steps"]).iter().enumerate() {
        assert_eq!(step["verdict"] == "leak", step["witness"].is_array());
        if step["verdict"] == "leak" {
            replay_witness(project, &[&["s.toml"], device].concat(), index, &step["witness"]);
        }
    }
    ended
}

/// Each finding's kind and timing, as `branch uniform`.
pub fn findings(step: &Value) -> Vec<String> {
    items(&step["findings"])
        .iter()
        .map(|finding| {
            format!("{} {}", finding["kind"].as_str().unwrap(), finding["timing"].as_str().unwrap())
        })
        .collect()
}

/// The most memory that a command had when it was looked at, in kB.
#[cfg(target_os = "linux")]
pub fn peak_memory(project: &Project, arguments: &str) -> u64 {
    let mut child = project
        .command("avrct")
        .args(arguments.split(' '))
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let field = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        peak = field.unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert!(child.wait().unwrap().success() && peak > 0);
    peak
}
