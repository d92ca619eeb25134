//! The built-in scenarios: `list`, `check`, `compare`, `init`, and their assembly under GNU as.

use avrct_analyzer::plan::{Overrides, load_firmware};
use avrct_analyzer::scenario::Scenario;
use avrct_analyzer::scenario::schema::Toolchain;
use rayon::prelude::*;

use crate::support::campaign;
use crate::support::{Project, built_in, items, repository};

fn names() -> Vec<String> {
    let listed = Project::new(&[]).avrct(&["list", "--json"]).expect(0).json();
    items(&listed["scenarios"]).iter().map(|scenario| scenario["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_scenario_file_is_listed() {
    assert_eq!(names().len(), std::fs::read_dir(repository("scenarios")).unwrap().count());
    Project::new(&[]).avrct(&["list"]).expect(0).says(&["rlwe-ia", "tuned", "XMEGA", "ATmega"]);
}

#[test]
fn the_main_job_passes_outside_the_checkout_with_any_number_of_threads() {
    let project = Project::new(&[]);
    let [one, three] =
        ["1", "3"].map(|jobs| project.avrct(&["check", "rlwe-ia", "--json", "--jobs", jobs]).expect(0));
    assert!(one.stdout == three.stdout);
    assert_eq!(one.json()["scenarios"][0]["variant"], "tuned");
    for (index, published) in [524_211, 659_603, 215_031].into_iter().enumerate() {
        let step = one.step(index);
        assert!(
            step["verdict"] == "constant-time" && step["cycles"]["max"].as_u64().unwrap() < published / 3
        );
        assert_eq!(step["assumptions"], serde_json::json!([]));
    }
}

/// Builds a variant for an AVR with avr-gcc, and any other as it stands if this build can.
fn build_with_gnu_tools(mut variant: Scenario) {
    if variant.keys.device.as_ref().is_some_and(|device| device.get_ref() != "stm32f407") {
        variant.keys.build.iter_mut().for_each(|build| build.get_mut().toolchain = Toolchain::Gcc);
    } else if !cfg!(feature = "cortex-m") {
        return;
    }
    load_firmware(&variant, &Overrides::default())
        .unwrap_or_else(|error| panic!("{}: {error}", variant.title()));
}

/// LLVM truncates immediates and far jumps in silence, and GNU as and ld refuse them.
#[test]
fn every_variant_builds_with_gnu_tools() {
    let variants: Vec<_> = names().iter().flat_map(|name| built_in(name)).collect();
    let mut assembled = std::collections::HashSet::new();
    for build in
        variants.iter().filter_map(|variant| variant.keys.build.as_ref()).map(|build| build.get_ref())
    {
        assert!(build.flags.contains(&"-Werror".into()));
        assembled.extend(
            build
                .sources
                .iter()
                .map(|source| repository("scenarios").join(source.get_ref()).canonicalize().unwrap()),
        );
    }
    variants.into_par_iter().for_each(build_with_gnu_tools);
    for (path, _) in avrct_kernels::sources().into_iter().filter(|(path, _)| path.ends_with(".S")) {
        assert!(
            assembled.contains(&repository("kernels").join(&path).canonicalize().unwrap()),
            "no scenario builds {path}"
        );
    }
}

#[test]
fn the_runtime_assembles_with_gnu_as() {
    let defines = "-DAVRCT_VECTOR_NUMBERS=1,2 -DAVRCT_FLASH_BYTES=139264 -DAVRCT_RAM_START=8192 -DAVRCT_RAM_BYTES=8192 -DAVRCT_DEVICE='\"x\"'";
    let runtime = repository("analyzer/runtime");
    Project::new(&[])
        .shell(&format!(
            "avr-gcc -mmcu=atxmega128a1 -Wa,--fatal-warnings {defines} -c '{}'/*.S",
            runtime.display()
        ))
        .expect(0);
}

#[test]
fn the_starter_project_passes_at_once_and_is_never_overwritten() {
    let project = Project::new(&[]);
    project.avrct(&["init"]).expect(0).says(&["avrct.h"]);
    project.avrct(&["check", "."]).expect(0).says(&["verify_tag is constant-time"]);
    project.edit("example.c", "Gives 1", "Mine. Gives 1");
    std::fs::remove_file(project.path("avrct.h")).unwrap();
    project.avrct(&["init"]).expect(2).says(&["example.c exists"]);
    assert!(project.read("example.c").contains("Mine.") && !project.path("avrct.h").exists());
}

#[test]
fn a_copy_of_each_scenario_builds() {
    names().par_iter().for_each(|name| {
        let project = Project::new(&[]);
        project.avrct(&["init", name, "-o", "copy"]).expect(0);
        let folder = project.path("copy");
        // avr-gcc is much quicker to start, and needs the same files.
        let variants = Scenario::load(&folder.join(format!("{name}.toml")), name).unwrap();
        variants.into_iter().rev().take(campaign(1, usize::MAX)).for_each(build_with_gnu_tools);
    });
}

/// The example returns 0 if its exchange or its signature works.
#[test]
fn a_copy_of_a_standards_scheme_builds_its_example_with_either_compiler() {
    let all = ["ml-kem-768", "ml-dsa-44", "ml-kem-512", "ml-kem-1024", "ml-dsa-65"];
    all[..campaign(2, all.len())].par_iter().for_each(|name| {
        let project = Project::new(&[]);
        project.avrct(&["init", name]).expect(0).says(&["example.c", "Makefile"]);
        assert!(project.read("Makefile").contains("clang --target=avr -mno-relax"));
        let clang = avrct_analyzer::build::CLANG;
        for compiler in ["avr-gcc".to_owned(), format!("{clang} --target=avr -mno-relax")] {
            project.shell(&format!("make -B CC='{compiler}' CFLAGS='-O2 -Wall -Wextra -Werror'")).expect(0);
            let main = project.avrct(&["exec", "example.elf", "--json"]).expect(0).json();
            assert_eq!(main["exit_code"], 0, "{name} with {compiler}");
        }
    });
}

#[test]
fn the_commands_on_ml_kem_give_proofs_and_an_example_that_runs() {
    let commands = &crate::support::manual::blocks("docs/kernels/pqc.md", "sh")[0];
    Project::new(&[]).shell(commands).expect(0).says(&["3 proved constant-time", "example.elf"]);
}

#[test]
fn a_users_variant_stands_in_the_table_and_must_agree() {
    let project = Project::new(&[(
        "mine.c",
        "void ntt_forward(unsigned *poly) { poly[0]++; }\nvoid ntt_inverse(unsigned *poly) { poly[0]--; }\n",
    )]);
    project.avrct(&["init", "ntt-256"]).expect(0);
    project.write(
        "ntt-256.toml",
        project.read("ntt-256.toml") + "\n[[variant]]\nname = \"mine\"\nbuild.sources = [\"mine.c\"]\n",
    );
    let table =
        project.avrct(&["compare", "ntt-256.toml", "--variant", "tuned", "--variant", "mine"]).expect(1);
    let table = table
        .says(&[
            "To best",
            "Flash",
            "RAM",
            "Stack",
            "144,325 [1]",
            "Seo et al.",
            "`poly` differs from that of variant `tuned`",
        ])
        .stdout;
    assert!(
        table
            .lines()
            .any(|line| line.contains(" mine ") && line.contains("1.00x") && line.ends_with("constant-time")),
        "{table}"
    );
}
