//! Both ways to install give a binary that needs no checkout, and no clang for firmware that is built.

mod support;

use std::path::Path;
use std::process::Command;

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
    "$CARGO" install --locked --git "file://$PWD/source" avrct --root from-git $UNOPTIMIZED"#;

/// `-m` dates the files today, or Cargo would take an earlier build for theirs.
const FROM_PACKAGES: &str = r#"
    (cd source && "$CARGO" package --workspace --locked --no-verify --target-dir ../packed)
    for package in packed/package/*.crate; do tar -xmzf "$package"; done
    for name in sim analyzer kernels; do
        set -- "$@" --config "patch.crates-io.avrct-$name.path='$PWD/avrct-$name-$VERSION'"
    done
    "$CARGO" install --locked --path "avrct-$VERSION" --root from-packages $UNOPTIMIZED "$@""#;

#[test]
fn a_git_url_and_the_packages_each_install_a_working_binary() {
    // Outside the checkout, so that Cargo finds no workspace above the packages.
    let project = Project::new(&[]);
    for script in [SNAPSHOT, FROM_GIT, FROM_PACKAGES, "rm -rf source packed avrct-*"] {
        let mut shell = project.command("sh");
        shell.args(["-ec", script]).env("CARGO", env!("CARGO")).env("CHECKOUT", repository(""));
        shell.env("UNOPTIMIZED", UNOPTIMIZED).env("VERSION", env!("CARGO_PKG_VERSION"));
        succeed(shell.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("install")));
    }
    let check = |mut command: Command| {
        command
            .args(["check", "rlwe-ia", "--json"])
            .current_dir(project.path(""))
            .env("AVRCT_CACHE", project.path("cache"));
        ended(&mut command).expect(0).stdout
    };
    let installed =
        ["from-git", "from-packages"].map(|root| check(Command::new(project.path(root).join("bin/avrct"))));
    let expected = check(project.command("avrct"));
    assert!(installed.iter().all(|results| *results == expected));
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
