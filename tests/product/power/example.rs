//! The built-in scenario, and the guide that walks through it.

use super::{avrct, leaks, python};
use crate::support::manual::{assert_transcript, blocks};
use crate::support::{Project, campaign, items};

const GUIDE: &str = "docs/guide/power.md";

#[test]
fn every_variant_computes_chi_in_constant_time() {
    let project = Project::new(&[]);
    for seed in 0..3 {
        let report = avrct(&project, &format!("check masked-chi --json --seed {seed}")).expect(0).json();
        for variant in items(&report["scenarios"]) {
            let lanes = |name: &str| {
                let bytes = hex::decode(variant["steps"][0]["data"][name].as_str().unwrap()).unwrap();
                [0, 1, 2, 3, 4].map(|lane| bytes.chunks(5).fold(0, |sum, share| sum ^ share[lane]))
            };
            let a = |lane: usize| lanes("key")[lane % 5] ^ lanes("message")[lane % 5];
            assert_eq!(lanes("out"), [0, 1, 2, 3, 4].map(|x| a(x) ^ (!a(x + 1) & a(x + 2))));
        }
    }
}

#[test]
fn each_variant_leaks_as_its_name_says() {
    let project = Project::new(&[]);
    for seed in 0..campaign(2, 50) {
        let report = avrct(&project, &format!("tvla masked-chi --json --seed {seed}")).expect(1).json();
        let found: Vec<_> =
            items(&report["scenarios"]).iter().map(|variant| leaks(&variant["steps"][0])).collect();
        assert!(found[0].len() > 20);
        assert_eq!(found[1..], [vec!["overwrite 73"], vec!["bus 57"], vec![]]);
    }
    avrct(&project, &format!("tvla masked-chi --variant masked --runs {}", campaign(50_000, 2_000_000)))
        .expect(0);
}

#[test]
fn the_guide_shows_what_is_printed_and_recovers_the_key_only_without_masks() {
    let project = Project::new(&[]);
    blocks(GUIDE, "console").iter().for_each(|transcript| assert_transcript(&project, transcript));
    let (export, attack) = (blocks(GUIDE, "sh").remove(0), blocks(GUIDE, "python").remove(0));
    let key = export.split_once("key=").unwrap().1.split_whitespace().next().unwrap();
    for (variant, chosen, is_found) in
        [("unmasked", key, true), ("unmasked", "00ff8017a5", true), ("masked", key, false)]
    {
        project.shell(&export.replace("unmasked", variant).replace(key, chosen)).expect(0);
        assert_eq!(python(&project, &attack).trim() == chosen, is_found, "{variant}, {chosen}");
    }
}
