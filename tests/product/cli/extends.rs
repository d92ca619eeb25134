//! `extends`.

use serde_json::{Value, json};

use crate::support::{Project, items};

const BASE: &str = r#"description = "Adds"
device = "atmega328p"
vectors = "kat.rsp"
build = { sources = ["src/add.c"], flags = ["-Iinclude", "-include", "first.h"], defines = { A = 1, B = 10 } }
data = { x.file = "x.bin", y.from = "Y" }
step = [{ call = "add(x, y)" }]
"#;
const VARIANTS: &str = "[[variant]]\nname = \"plain\"\n[[variant]]\nname = \"own\"\nbuild.sources = [\"src/add.c\"]\nbuild.defines.B = 20\n";

/// A library with a scenario whose step returns 1,100 + `A` + `B`, and another folder's scenario with these keys.
fn project(keys: &str) -> Project {
    Project::new(&[
        ("lib/base.toml", BASE),
        ("lib/src/add.c", "#include <c.h>\nint add(char x, char y) { return x + y + A + B + C + D; }"),
        ("lib/include/c.h", "#define C 400"),
        ("lib/first.h", "#define D 600"),
        ("lib/x.bin", "0"),
        ("lib/kat.rsp", "Y = 34"),
        ("app/ci/s.toml", &format!("extends = \"../../lib/base.toml\"\n{keys}")),
    ])
}

fn results(project: &Project, scenario: &str) -> Value {
    let report = project.shell(&format!("avrct run {scenario} --json")).expect(0).json();
    items(&report["scenarios"]).iter().map(|one| json!([one["variant"], one["steps"][0]["return"]])).collect()
}

#[test]
fn each_files_paths_start_from_its_own_folder() {
    let project = project("build.defines.A = 2");
    assert_eq!(results(&project, "app/ci/s.toml"), json!([[null, 1112]]));
    project.write("app/x.bin", "1");
    project.write(
        "app/third.toml",
        "extends = \"ci/s.toml\"\ndata.x.file = \"x.bin\"\ndata.y.value = 0\ndata.z.from = \"Y\"",
    );
    assert_eq!(results(&project, "app/third.toml"), json!([[null, 1061]]));
    project.shell("cd app/ci; avrct run s.toml").expect(0).says(&["s: Adds"]);
}

#[test]
fn so_do_patterns_include_folders_and_the_compiler() {
    let project = project("");
    project.edit(
        "lib/base.toml",
        "[\"src/add.c\"], flags = [\"-Iinclude\", ",
        "[\"s*/*.c\"], include = [\"incl*\"], compiler = \"tools/avr-gcc\", flags = [",
    );
    project.shell("mkdir lib/tools; ln -s \"$(command -v avr-gcc)\" lib/tools").expect(0);
    assert_eq!(results(&project, "app/ci/s.toml"), json!([[null, 1111]]));
    project.shell("rm lib/tools/avr-gcc; avrct run app/ci/s.toml").expect(2).says(&["lib/tools/avr-gcc"]);
}

#[test]
fn steps_and_variants_are_changed_by_name_or_replaced() {
    for (keys, expected) in [
        ("build.defines.B = 30", json!([["plain", 1131], ["own", 1121]])),
        ("step.add.call = \"add(0, 0)\"", json!([["plain", 1011], ["own", 1021]])),
        ("[[step]]\ncall = \"add(1, 0)\"", json!([["plain", 1012], ["own", 1022]])),
        (
            "[variant.own]\nbuild.defines.A = 5\nstep.add.call = \"add(0, y)\"",
            json!([["plain", 1111], ["own", 1077]]),
        ),
        (
            "[variant.new]\nname = \"new\"\ndata.x.value = 0",
            json!([["plain", 1111], ["own", 1121], ["new", 1063]]),
        ),
        ("[[variant]]\nname = \"only\"", json!([["only", 1111]])),
    ] {
        let project = project(keys);
        project.write("lib/base.toml", BASE.to_owned() + VARIANTS);
        assert_eq!(results(&project, "app/ci/s.toml"), expected, "{keys}");
    }
}

#[test]
fn an_error_points_into_the_file_that_has_it() {
    let refused = |project: &Project, phrases: &[&str]| {
        _ = project.shell("avrct run app/ci/s.toml --json").expect(2).says(phrases)
    };
    for (old, new, place, cause) in [
        ("add(x, y)", "add(x, w)", "lib/base.toml:6:18", "no data entry `w`"),
        ("device =", "devise =", "lib/base.toml:2:1", "did you mean `device`"),
        ("\"Adds\"", "\u{201c}Adds\u{201d}", "lib/base.toml:1:", "straight quote"),
        ("description", "version = 99\ndescription", "lib/base.toml:1:11", "format version"),
        ("description", "extends = \"../app/ci/s.toml\"\ndescription", ".toml:1:11", "extends itself"),
        ("description", "extends = \"lost.toml\"\ndescription", "lib/base.toml:1:11", "cannot read"),
    ] {
        let project = project("");
        project.edit("lib/base.toml", old, new);
        refused(&project, &[place, cause]);
    }
    refused(&project("step.ad.max_cycles = 1"), &["s.toml:2:6", "did you mean `add`"]);
    refused(&project("[variant.typo]\nram = 4096"), &["s.toml:2:", "no variant `typo`"]);
}

#[test]
fn a_folder_skips_a_file_that_is_only_a_part_of_others() {
    let project = project("");
    project.write(
        "lib/part.toml",
        "device = \"atmega328p\"\nbuild.flags = [\"-DA=1\", \"-DB=1\", \"-DD=1\", \"-Iinclude\"]",
    );
    project.shell("avrct run lib").expect(2).says(&["part.toml"]);
    project.write(
        "lib/whole.toml",
        "extends = \"part.toml\"\nbuild.sources = [\"src/add.c\"]\nstep = [{ call = \"add(0, 0)\" }]",
    );
    project.write("lib/more.toml", "extends = \"base.toml\"\nbuild.defines.A = 0");
    assert_eq!(results(&project, "lib"), json!([[null, 1111], [null, 1110], [null, 403]]));
    project.shell("avrct run lib").expect(0).says(&["skipped lib/part.toml"]);
}

#[test]
fn a_copy_of_a_built_in_scenario_stands_alone_and_gives_the_same_results() {
    let project = Project::new(&[]);
    project.avrct(&["init", "modmul-12289"]).expect(0);
    let copy = project.read("modmul-12289.toml");
    assert!(
        !copy.contains("extends")
            && copy.contains("# Every variant returns")
            && !project.path("modmul-7681.toml").exists()
    );
    let [built_in, copied] = ["modmul-12289", "modmul-12289.toml"]
        .map(|name| project.avrct(&["run", name, "--json"]).expect(0).json());
    assert_eq!(built_in, copied);
}
