//! t and its threshold against SciPy, the rate of false alarms, and what the threads and the runs change.

use rayon::prelude::*;

use super::{SHARED, avrct, leaks, project, python};
use crate::support::{Project, campaign};

#[test]
fn scipy_gets_the_same_t_and_threshold_from_the_exported_traces() {
    let project = Project::new(&[]);
    let tests = [
        ("unmasked", "weight", 1, 0),
        ("overwrite", "overwrite", 1, 1),
        ("masked", "bus", 1, 0),
        ("masked", "weight", 2, 1),
    ];
    for (index, (variant, term, order, noise)) in tests.into_iter().enumerate() {
        let options = format!("masked-chi --variant {variant} --model {term} --noise {noise} --runs 4001");
        avrct(&project, &format!("power {options} --groups -o {index}")).expect(0);
        let step = avrct(&project, &format!("tvla {options} --order {order} --json")).step(0);
        assert_eq!(leaks(&step).is_empty(), term == "bus");
        project.write(&format!("{index}/test.json"), step["power"].to_string());
    }
    python(
        &project,
        "import json, numpy as np
from scipy import stats
for folder in '0123':
    test, groups = json.load(open(folder + '/test.json')), np.load(folder + '/groups.npy')
    traces = np.load(folder + '/traces.npy').astype(float)
    assert groups.dtype == 'uint16' and list(np.bincount(groups)) == [2000, 501, 500, 500, 500]
    centred = [traces[groups == group] - traces[groups == group].mean(axis=0) for group in range(5)]
    def welch(group, sample, earlier=None):
        if earlier is None:
            pair = [traces[groups == one][:, sample] for one in (group, 0)]
        else:
            pair = [centred[one][:, sample] * centred[one][:, earlier] for one in (group, 0)]
        return stats.ttest_ind(*pair, equal_var=False).statistic
    for finding in test['findings']:
        t = welch(finding['group'], finding['sample'], finding['with'] and finding['with']['sample'])
        assert np.isclose(t, finding['t'], rtol=1e-9), (t, finding)
        assert t != finding['confirming_t']
    samples = test['samples']
    if test['order'] == 1:
        largest = np.nanmax([abs(welch(group, slice(None))) for group in range(1, 5)])
        assert np.isclose(largest, test['max_t'], rtol=1e-9), (largest, test)
    tests = 4 * (samples + (test['order'] - 1) * samples * (samples + 1) // 2)
    assert 0 <= test['threshold'] - stats.norm.isf(1e-5 / tests / 2) < 0.01, test",
    );
}

/// One share through 60 rounds of arithmetic. It gives samples of many shapes, single bits and rare ones among them.
const BUSY: &str = "ld r18, Z; ldi r24, 60; 1: mov r20, r18; swap r20; and r20, r18; lsr r20; andi r20, 0x11; \
    mul r18, r24; add r18, r1; subi r18, 59; st X, r20; dec r24; brne 1b; clr r1";

#[test]
fn code_that_does_not_leak_raises_no_alarm() {
    let project = project(BUSY, SHARED);
    avrct(&project, "run s.toml").expect(0);
    let seeds = campaign(20, 1000);
    for options in [
        "--runs 32",
        "--runs 128",
        "--runs 1000",
        "--runs 400 --noise 1 --cycles ..200",
        "--runs 400 --order 2 --cycles ..50",
    ] {
        let test = |seed| {
            let step =
                avrct(&project, &format!("tvla s.toml --json --jobs 1 --seed {seed} {options}")).step(0);
            (!leaks(&step).is_empty(), step["power"]["max_t"].as_f64() > step["power"]["threshold"].as_f64())
        };
        let (alarms, suspicions): (Vec<_>, Vec<_>) = (0..seeds).into_par_iter().map(test).unzip();
        let [alarms, suspicions] = [alarms, suspicions].map(|all| all.iter().filter(|one| **one).count());
        println!(
            "{options}: of {seeds} seeds, {suspicions} pass the threshold in one set, and {alarms} in both"
        );
        assert_eq!(alarms, 0, "{options}");
    }
}

#[test]
fn what_only_one_set_shows_is_no_finding() {
    let project = project(BUSY, SHARED);
    let is_doubtful = |seed| {
        let step = avrct(&project, &format!("tvla s.toml --json --runs 32 --seed {seed}")).expect(0).step(0);
        step["power"]["max_t"].as_f64() > step["power"]["threshold"].as_f64()
    };
    assert!((0..2000).any(is_doubtful));
}

#[test]
fn the_threads_change_nothing() {
    let project = Project::new(&[]);
    for options in ["--runs 2000", "--runs 1000 --variant bus --order 2 --noise 0.5 --cycles 100..200"] {
        let [one, three] = [1, 3].map(|jobs| {
            avrct(&project, &format!("tvla masked-chi --json {options} --jobs {jobs}")).expect(1)
        });
        assert!(one.stdout == three.stdout);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ten_times_the_runs_take_no_more_memory() {
    let project = project(BUSY, SHARED);
    avrct(&project, "run s.toml").expect(0);
    let [few, many] = [3000, 30_000]
        .map(|runs| crate::support::peak_memory(&project, &format!("tvla s.toml --jobs 1 --runs {runs}")));
    // The further traces would take 180 MB.
    assert!(many < few + 2048, "{few} kB and {many} kB");
}
