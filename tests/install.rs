//! Both ways to install give a binary that needs no checkout, and no clang for firmware that is built.

mod support;

use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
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
    "$CARGO" install --locked --git "file://$PWD/source" avrct --root from-git $UNOPTIMIZED"#;

const PACKAGE: &str = r#"
    (cd source && "$CARGO" package --workspace --locked --no-verify --target-dir ../packed)
    cp packed/package/*.crate ."#;

#[test]
fn a_git_url_and_the_packages_each_install_a_working_binary() {
    // Outside the checkout, so that Cargo finds no workspace above the packages.
    let project = Project::new(&[]);
    let from_packages = blocks("docs/install.md", "sh")[0]
        .replace("cargo install", "\"$CARGO\" install --root from-packages $UNOPTIMIZED");
    for script in [SNAPSHOT, FROM_GIT, PACKAGE, &from_packages, "rm -rf source packed avrct-*"] {
        let mut shell = project.command("sh");
        shell.args(["-ec", script]).env("CARGO", env!("CARGO")).env("CHECKOUT", repository(""));
        shell.env("UNOPTIMIZED", UNOPTIMIZED);
        succeed(shell.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("install")));
    }
    let check = |mut command: Command| {
        command
            .args(["check", "rlwe-ia", "--runs", "1", "--json"])
            .current_dir(project.path(""))
            .env("AVRCT_CACHE", project.path("cache"));
        ended(&mut command).expect(0).stdout
    };
    let expected = check(project.command("avrct"));
    ["from-git", "from-packages"].par_iter().for_each(|root| {
        assert!(check(Command::new(project.path(root).join("bin/avrct"))) == expected, "{root}");
    });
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
