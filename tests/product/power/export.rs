//! The files that `power` writes.

use super::{SHARED, avrct, project, python, rows};
use crate::support::Project;

#[test]
fn numpy_loads_the_files_and_finds_each_runs_inputs_beside_its_trace() {
    let scenario = "data.x = { len = 2, secret = true }\ndata.none = { len = 0 }
        step = [{ call = \"f(&x)\", name = \"first\" }, { call = \"f(&x)\", name = \"second\" }]";
    let project = project("ld r18, Z; com r18; st Z, r18", scenario);
    avrct(&project, "power s.toml -o a").expect(2).says(&["--step", "`first`, `second`"]);
    avrct(&project, "power s.toml -o a --step secnd").expect(2).says(&["did you mean `second`"]);
    avrct(&project, "power s.toml --runs 300 -o a --step first --model weight")
        .expect(0)
        .says(&["not calibrated"]);
    let told =
        avrct(&project, "power s.toml --runs 300 -o b --step second --model weight --json").expect(0).json();
    assert!(told["samples"] == 11 && told["caveat"].as_str().unwrap().contains("not calibrated"));
    python(
        &project,
        "import csv, numpy as np
a, b, traces, none = (np.load(name + '.npy') for name in ['a/x', 'b/x', 'b/traces', 'b/none'])
assert (traces.dtype, traces.shape, b.dtype, b.shape, none.shape) == ('int16', (300, 11), 'uint8', (300, 2), (300, 0))
assert (b == a ^ np.uint8([255, 0])).all() and len(set(a[:, 0])) > 100
row = list(csv.DictReader(open('b/samples.csv')))[3]
assert (row['sample'], row['instruction'], row['file'], row['line']) == ('3', 'ld r18, Z', 'f.S', '5'), row
assert (traces[:, 3] == np.bitwise_count(b[:, 0])).all()",
    );
}

#[test]
fn noise_is_gaussian_and_follows_the_seed_but_not_the_threads() {
    let project = project("ld r18, Z", "data.x.value = 7\nstep = [{ call = \"f(&x)\" }]");
    for options in ["clean", "one --noise 5 --jobs 1", "three --noise 5 --jobs 3", "other --noise 5 --seed 1"]
    {
        avrct(&project, &format!("power s.toml --runs 3000 -o {options}")).expect(0);
    }
    python(
        &project,
        "import numpy as np
clean, one, three, other = (np.load(name + '/traces.npy') for name in ['clean', 'one', 'three', 'other'])
assert (clean == clean[0]).all() and (one == three).all() and (one != other).mean() > 0.9
noise = (one - clean).astype(float)
assert abs(noise.mean()) < 0.15 and abs(noise.std() - 5) < 0.1 and abs((noise**4).mean() / noise.var()**2 - 3) < 0.15
assert abs(np.corrcoef(noise.T) - np.eye(noise.shape[1])).max() < 0.1",
    );
    for noise in ["-1", "nan", "inf", "501", "x"] {
        avrct(&project, &format!("power s.toml -o out --noise {noise}")).expect(2).says(&["from 0 to 500"]);
    }
}

#[test]
fn shorter_runs_are_padded_wherever_the_longest_comes() {
    for (sweep, longest) in [("[1, 3, 2]", 2), ("[3, 1, 2]", 1)] {
        let scenario = format!("data.x.sweep = {sweep}\nstep = [{{ call = \"f(&x)\" }}]");
        let project = project("ld r18, Z; 1: dec r18; brne 1b", &scenario);
        let described = format!("describes run {longest}");
        avrct(&project, "power s.toml -o out").expect(0).says(&[
            "warning",
            "padded",
            "from 11 to 17",
            &described,
        ]);
        assert_eq!(project.read("out/samples.csv").lines().count(), 1 + 17);
        for (trace, rounds) in
            rows::<i16>(&project, "out/traces.npy").iter().zip(rows::<u8>(&project, "out/x.npy"))
        {
            avrct(&project, &format!("power s.toml -o alone --runs 1 --set x=0{}", rounds[0])).expect(0);
            let mut alone = rows::<i16>(&project, "alone/traces.npy").remove(0);
            alone.resize(17, 0);
            assert_eq!(*trace, alone);
        }
    }
}

#[test]
fn a_balanced_branch_is_warned_of() {
    let project = project("ld r18, Z; sbrc r18, 0; nop", SHARED);
    avrct(&project, "power s.toml -o out --runs 20").expect(0).says(&["do not all take the same branches"]);
}

#[test]
fn a_request_that_would_fill_the_disk_is_refused_with_its_size() {
    // 2 + 2 + 256 * (65,536 * 4 - 1 + 3) - 1 + 5 cycles.
    let project = project("clr r24; clr r25; clr r18; 1: sbiw r24, 1; brne 1b; dec r18; brne 1b", SHARED);
    avrct(&project, "power s.toml -o out --runs 10000000")
        .expect(2)
        .says(&["1342.2 TB", "would fill the disk"]);
    assert!(!project.path("out").exists());
    avrct(&project, "tvla s.toml").expect(2).says(&[
        "too wide for order 1",
        "67,109,385 samples",
        "--cycles",
    ]);
    avrct(&project, "tvla s.toml --order 2 --cycles ..1001")
        .expect(2)
        .says(&["501,501 pairs", "MB of memory"]);
    avrct(&project, "power s.toml -o out --runs 100 --cycles 50..60")
        .expect(0)
        .says(&["100 traces of 10 samples"]);
}

#[test]
fn nothing_is_lost_or_half_written() {
    let project = project(
        "ld r18, Z; cpi r18, 9; brne 1f; .word 0xffff; 1: nop",
        "data.x.sweep = [1, 2, 9]\nstep = [{ call = \"f(&x)\" }]",
    );
    avrct(&project, "power s.toml -o out --runs 2").expect(0);
    avrct(&project, "power s.toml -o out --runs 1").expect(0);
    avrct(&project, "power s.toml -o out --runs 3").expect(3).says(&["step `f` faulted", "illegal opcode"]);
    assert_eq!(project.path("out").read_dir().unwrap().count(), 3);
    assert_eq!(rows::<u8>(&project, "out/x.npy"), [[1]]);
    for name in ["samples.csv", "x.npy"] {
        project.write(&format!("{name}.d/{name}"), "mine");
        avrct(&project, &format!("power s.toml --runs 1 -o {name}.d"))
            .expect(2)
            .says(&["would be overwritten"]);
        assert_eq!(project.read(&format!("{name}.d/{name}")), "mine");
    }
    avrct(&project, "power s.toml --runs 1 -o f.S").expect(2).says(&["cannot write"]);
    project.write("s.toml", project.read("s.toml") + "data.traces = {}");
    avrct(&project, "power s.toml -o out").expect(2).says(&["traces.npy", "another name"]);
}

#[test]
fn one_variant_is_taken_and_named() {
    let project = Project::new(&[]);
    avrct(&project, "power masked-chi -o out").expect(0).says(&["first variant, `unmasked`", "16 traces"]);
    avrct(&project, "power masked-chi ntt-256 -o out").expect(2).says(&["one scenario"]);
}

#[cfg(feature = "cortex-m")]
#[test]
fn the_cortex_m4_is_refused() {
    let project = Project::new(&[("f.c", "void f(char *x) { *x += 1; }")]);
    for command in ["power -o out", "tvla"] {
        avrct(&project, &format!("{command} f.c --device stm32f407 --call f(secret[1])"))
            .expect(2)
            .says(&["only for the AVR"]);
    }
}
