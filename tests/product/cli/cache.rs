//! A build is always what a fresh one would give, whatever state the cache is in.

use crate::support::{Ended, Project, ended};

const SOURCE: &str = "#include \"conf.h\"\nchar f(void) { return VALUE; }\n";

fn project(source: &str, keys: &str) -> Project {
    let scenario = format!("device = \"atmega328p\"\nstep = [{{ call = \"f()\" }}]\n[build]\n{keys}");
    let sources = if keys.contains("sources") { "" } else { "\nsources = [\"f.c\"]" };
    Project::new(&[("f.c", source), ("lib/conf.h", "#define VALUE 1\n"), ("s.toml", &(scenario + sources))])
}

fn run_with(project: &Project, variables: &[(&str, &str)]) -> Ended {
    let variables = variables.iter().map(|&(name, path)| (name, project.path(path)));
    ended(project.command("avrct").args(["run", "s.toml", "--json"]).envs(variables))
}

/// Files that are as new as the build are not cached, so these are made older first.
#[track_caller]
fn assert_returns(project: &Project, variables: &[(&str, &str)], value: u8) {
    project.shell("find . -type f -exec touch -t 202001010000 {} +").expect(0);
    assert_eq!(run_with(project, variables).expect(0).step(0)["return"], value);
}

#[test]
fn a_header_that_appears_earlier_in_the_search_is_seen() {
    let by_macro = "#define NAME \"conf.h\"\n#include NAME\nchar f(void) { return VALUE; }\n";
    let if_present = "#if __has_include(<sub/new.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif
        char f(void) { return VALUE; }\n";
    for (source, toolchain, newcomer) in [
        (SOURCE, "llvm", "conf.h"),
        (SOURCE, "gcc", "conf.h"),
        (SOURCE, "llvm", "absent/conf.h"),
        (by_macro, "llvm", "conf.h"),
        (if_present, "llvm", "lib/sub/new.h"),
    ] {
        let project =
            project(source, &format!("toolchain = \"{toolchain}\"\nflags = [\"-Iabsent\", \"-Ilib\"]"));
        assert_returns(&project, &[], 1);
        // With no folder for a compiler's files, only the cache can answer.
        assert_returns(&project, &[("TMPDIR", "nowhere")], 1);
        project.write(newcomer, "#define VALUE 2\n");
        assert_returns(&project, &[], 2);
    }
}

#[test]
fn what_hides_an_input_is_not_cached() {
    for flags in ["\"-MF\", \"own.d\", \"-MD\"", "\"-Wp,-MMD,own.d\"", "\"-MMD\", \"-isystem\", \"lib\""] {
        let project = project(SOURCE, &format!("flags = [\"-Ilib\", {flags}]"));
        assert_returns(&project, &[], 1);
        project.write("lib/conf.h", "#define VALUE 2\n");
        assert_returns(&project, &[], 2);
    }

    let thin = project(SOURCE, "toolchain = \"gcc\"\nsources = [\"thin.a\"]");
    for value in [1, 2] {
        thin.write("conf.h", format!("#define VALUE {value}\n"));
        thin.shell("avr-gcc -mmcu=atmega328p -Os -gdwarf-4 -c f.c; [ -e thin.a ] || avr-ar rcsT thin.a f.o")
            .expect(0);
        assert_returns(&thin, &[], value);
    }

    let by_variable = project(SOURCE, "");
    by_variable.shell("mkdir first").expect(0);
    let path = std::env::join_paths(["first", "lib"].map(|folder| by_variable.path(folder))).unwrap();
    let variables = [("CPATH", path.to_str().unwrap())];
    assert_returns(&by_variable, &variables, 1);
    by_variable.write("first/conf.h", "#define VALUE 2\n");
    assert_returns(&by_variable, &variables, 2);
}

#[test]
fn a_build_beside_a_precompiled_header_is_not_cached() {
    let project = project(SOURCE, "toolchain = \"gcc\"\nflags = [\"-Ilib\"]");
    assert_returns(&project, &[], 1);
    project.shell("avr-gcc -mmcu=atmega328p -O2 -gdwarf-4 lib/conf.h").expect(0);
    assert_returns(&project, &[], 1);
    run_with(&project, &[("TMPDIR", "nowhere")]).expect(2);
}

#[test]
fn a_useless_cache_fails_no_build() {
    let project = project(SOURCE, "flags = [\"-Ilib\"]");
    project.shell("mkdir temporary").expect(0);
    // No one can make a folder within a file.
    let unwritable = [("AVRCT_CACHE", "f.c/cache"), ("TMPDIR", "temporary")];
    assert_returns(&project, &unwritable, 1);
    project
        .shell(
            "AVRCT_CACHE=f.c/cache TMPDIR=$PWD/temporary avrct run modmul-7681 --runs 1 && rmdir temporary",
        )
        .expect(0);

    let cache = [("AVRCT_CACHE", "cache")];
    assert_returns(&project, &cache, 1);
    for damage in ["find cache -type f -exec truncate -s 0 {} +", "rm -r cache/builds; touch cache/builds"] {
        project.shell(damage).expect(0);
        assert_returns(&project, &cache, 1);
    }
}
