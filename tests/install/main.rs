//! Each way to install gives a binary that needs no checkout, and no clang for firmware that is built.
//! The packages are built without the feature `cortex-m`, so their binary also serves the tests of that build.

#[path = "../support/mod.rs"]
mod support;
mod without_cortex_m;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use support::manual::blocks;
use support::{Project, ended, repository, succeed};

/// Optimizing would take minutes, and changes nothing that is tested here.
const UNOPTIMIZED: &str = "--debug --config profile.dev.opt-level=0 --config profile.dev.debug=false";

/// The files as they are now, in a Git repository of their own. Equal files give an equal commit.
const SNAPSHOT: &str = r#"
    mkdir source
    tar -C "$CHECKOUT" --exclude=target --exclude=.git -cf - . | tar -C source -xf -
    cd source
    export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='@0 +0000' GIT_COMMITTER_DATE='@0 +0000'
    git init -q && git add -A && git -c user.name=test -c user.email= commit -qm snapshot"#;

const FROM_GIT: &str = r#"
    "$CARGO" install --locked --git "file://$PWD/source" avrct --root installed $UNOPTIMIZED"#;

const PACKAGE: &str = r#"
    (cd source && "$CARGO" package --workspace --locked --no-verify --target-dir ../packed)
    cp packed/package/*.crate .
    for package in *.crate; do tar -tzf "$package"; done | grep -c '^[^/]*/reports/' | grep -qx 0"#;

/// Runs scripts that install into the root `installed`, and gives the binary. It outlives their sources.
fn install(name: &str, scripts: &[&str]) -> PathBuf {
    // Outside the checkout, so that Cargo finds no workspace above the packages.
    let project = Project::new(&[]);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    for script in [SNAPSHOT].iter().chain(scripts) {
        let mut shell = project.command("sh");
        shell.args(["-ec", script]).env("CARGO", env!("CARGO")).env("CHECKOUT", repository(""));
        succeed(shell.env("UNOPTIMIZED", UNOPTIMIZED).env("CARGO_TARGET_DIR", &folder));
    }
    std::fs::copy(project.path("installed/bin/avrct"), folder.join("avrct")).unwrap();
    folder.join("avrct")
}

static FROM_PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let manual = blocks("docs/guide/install.md", "sh").remove(0);
    let script = manual.replace("cargo install", "\"$CARGO\" install --root installed $UNOPTIMIZED");
    install("from-packages", &[PACKAGE, &script])
});

fn assert_works_as_the_checkouts(binary: &Path) {
    let [expected, found] = [Project::new(&[]), Project::new(&[]).with_binary(binary)].map(|project| {
        let mut command = project.command("avrct");
        command.args(["check", "rlwe-ia", "--runs", "1", "--json"]).env("AVRCT_CACHE", project.path("cache"));
        ended(&mut command).expect(0).stdout
    });
    assert!(found == expected);
}

#[test]
fn the_packages_install_a_working_binary() {
    assert_works_as_the_checkouts(&FROM_PACKAGES);
}

#[test]
#[ignore = "builds the workspace once more"]
fn a_git_url_installs_a_working_binary() {
    assert_works_as_the_checkouts(&install("from-git", &[FROM_GIT]));
}

/// Builds the wheel as `pip install .` does, but unoptimized, and installs it where there is no Rust.
const WHEEL: &str = r#"
    "$CHECKOUT/scripts/install-packages" python
    python3 -m venv environment
    export MATURIN_PEP517_ARGS='--profile dev --config profile.dev.opt-level=0 --config profile.dev.debug=false'
    environment/bin/pip wheel --quiet --wheel-dir wheels "$CHECKOUT"
    PATH=/nowhere environment/bin/pip install --quiet --no-index wheels/avrct-*.whl
    cp "$CHECKOUT/python/tests/test_module.py" ."#;

#[test]
#[ignore = "builds the workspace once more"]
fn the_wheel_installs_the_command_and_the_typed_module() {
    let project = Project::new(&[("guide.py", &blocks("docs/guide/python.md", "python").concat())]);
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("wheel");
    succeed(
        project
            .command("sh")
            .args(["-ec", WHEEL])
            .env("CHECKOUT", repository(""))
            .env("CARGO_TARGET_DIR", target),
    );
    assert_works_as_the_checkouts(&project.path("environment/bin/avrct"));

    // The PATH leads to the checkout's command, so that one is made to fail.
    project.write("decoy/avrct", "#!/bin/sh\nexit 9\n");
    let python = "chmod +x decoy/avrct; env -u AVRCT_COMMAND -u PYTHONPATH PATH=\"$PWD/decoy:$PATH\" environment/bin/python";
    project
        .shell(&format!("environment/bin/avrct init; {python} guide.py; {python} test_module.py"))
        .expect(0);

    project.write("wrong.py", "import avrct\navrct.check().scenarios[0].steps[0].verdit\n");
    let mypy = format!(
        "\"$({:?})\" -m mypy --strict --python-executable environment/bin/python",
        repository("scripts/python")
    );
    project.shell(&format!("{mypy} guide.py")).expect(0);
    project.shell(&format!("{mypy} wrong.py")).expect(1).says(&["has no attribute \"verdit\""]);
}

#[test]
fn without_clang_an_elf_file_is_still_analyzed_and_the_rest_says_what_to_install() {
    let project = Project::new(&[(
        "main.c",
        "#include <string.h>\nvoid *volatile kept = memcmp;\nint main(void) {}\n",
    )]);
    project.shell("avr-gcc -mmcu=atmega328p -Os main.c -o fw.elf").expect(0);
    let without_tools = |arguments: &[&str]| {
        let mut command = project.command("avrct");
        command
            .args(arguments)
            .env("PATH", "")
            .env_remove("AVRCT_CLANG")
            .env("AVRCT_CACHE", project.path("cache"));
        ended(&mut command)
    };
    let call = ["fw.elf", "--call", "memcmp(secret[16], public[16], 16)"];
    without_tools(&[&["check"], &call[..]].concat()).expect(1).says(&["memcmp has a leak", "Witness"]);
    without_tools(&[&["report", "-o", "out"], &call[..]].concat()).expect(1);
    assert!(project.read("out/index.html").contains("Witness"));
    without_tools(&["check", "rlwe-ia"]).expect(2).says(&["needs clang", "apt-get install clang-19 lld-19"]);
}
