//! Memory and text grow no faster than the job.

use crate::support::{Project, items, peak_memory};

const RECURSION: &str = ".global down\ndown: sbiw r24, 1\nbreq 1f\nrcall down\n1: ret\n";

fn project(keys: &str) -> Project {
    let scenario = format!("device = \"atmega1284p\"\nbuild.sources = [\"f.S\"]\n{keys}");
    Project::new(&[("f.S", RECURSION), ("s.toml", &scenario)])
}

#[test]
fn a_deep_recursion_is_profiled_in_little_memory() {
    let project = project("step = [{ call = \"down(3)\" }]");
    let shallow = peak_memory(&project, "profile s.toml");
    // From the manual's table: `sbiw` takes 2 cycles, `breq` 1 or 2, `rcall` 3 and `ret` 4.
    let folded = project.shell("avrct profile s.toml --folded").expect(0).stdout;
    assert_eq!(folded, "s;down;down 10\ns;down;down;down 10\ns;down;down;down;down 8\n");
    // The stacks have 4.5 million frames in all, and then half a million.
    for (depth, options) in [(3000, ""), (1000, " --json"), (1000, " --folded")] {
        project.write("deep.toml", project.read("s.toml").replace("(3)", &format!("({depth})")));
        let deep = peak_memory(&project, &format!("profile deep.toml{options}"));
        assert!(deep < shallow + 12_000, "{deep} kB against {shallow} with `{options}`");
    }
}

#[test]
fn variants_share_the_lists_that_they_inherit() {
    let list = format!("{:?}", Vec::from_iter(1..=2000));
    let keys = format!(
        "data.n = {{ type = \"u16\", sweep = {list} }}\ndata.table = {{ type = \"u16\", value = {list} }}\n\
        step = [{{ call = \"down(n)\" }}]\n[[variant]]\nname = \"own\"\ndata.n.sweep = [2]\n"
    );
    let project = project(&keys);
    let few = peak_memory(&project, "run s.toml");
    let variants =
        (0..200).map(|number| format!("[[variant]]\nname = \"v{number}\"\ndata.n.secret = false\n"));
    project.write("s.toml", project.read("s.toml") + &variants.collect::<String>());
    let many = peak_memory(&project, "run s.toml --variant v199 --runs 1");
    assert!(many < few + 12_000, "{many} kB against {few}");
    let results =
        project.shell("avrct run s.toml --variant own --variant v199 --runs 1 --json").expect(0).json();
    let firsts: Vec<_> =
        items(&results["scenarios"]).iter().map(|one| &one["steps"][0]["data"]["n"]).collect();
    assert_eq!(firsts, ["0200", "0100"]);
}
