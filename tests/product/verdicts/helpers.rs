//! Our multiplication helpers against libgcc's and against arithmetic, and their proofs.

use std::collections::BTreeSet;
use std::ops::Range;

use avrct::api::{Selection, Simulator};
use avrct_analyzer::plan::Overrides;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::{assert_assumes, check};
use crate::support::manual::{assert_transcript, blocks};
use crate::support::{Project, campaign, items};

/// Each device, and whether it has MUL. They differ in CALL, MOVW and the size of a return address too.
const DEVICES: [(&str, bool); 6] = [
    ("atmega328p", true),
    ("atmega8", true),
    ("atxmega128a1", true),
    ("attiny85", false),
    ("attiny167", false),
    ("attiny26", false),
];

/// Where the probe keeps the T flag, after the registers.
const T_FLAG: usize = 32;

#[derive(Clone)]
enum Operand {
    Unsigned(Range<usize>),
    Signed(Range<usize>),
    /// Extended by ones.
    Negative(Range<usize>),
}

impl Operand {
    fn value(&self, registers: &[u8]) -> i128 {
        let (Self::Unsigned(range) | Self::Signed(range) | Self::Negative(range)) = self;
        let is_negative = match self {
            Self::Unsigned(_) => false,
            Self::Signed(_) => registers[range.end - 1] >= 0x80,
            Self::Negative(_) => true,
        };
        registers[range.clone()]
            .iter()
            .rev()
            .fold(-i128::from(is_negative), |high, &low| high << 8 | i128::from(low))
    }
}

/// A helper's operands and the registers of its result.
fn convention(helper: &str, has_mul: bool) -> (Operand, Operand, Range<usize>) {
    use Operand::{Negative, Signed, Unsigned};
    match (helper, has_mul) {
        ("__mulqi3", false) => (Unsigned(24..25), Unsigned(22..23), 24..25),
        ("__mulhi3", false) => (Unsigned(24..26), Unsigned(22..24), 24..26),
        ("__mulqihi3", false) => (Signed(24..25), Signed(22..23), 24..26),
        ("__umulqihi3", false) => (Unsigned(24..25), Unsigned(22..23), 24..26),
        ("__mulhisi3", false) => (Signed(24..26), Signed(22..24), 22..26),
        ("__umulhisi3", false) => (Unsigned(24..26), Unsigned(22..24), 22..26),
        ("__mulhisi3", true) => (Signed(26..28), Signed(18..20), 22..26),
        ("__umulhisi3", true) => (Unsigned(26..28), Unsigned(18..20), 22..26),
        ("__usmulhisi3", true) => (Signed(26..28), Unsigned(18..20), 22..26),
        ("__muluhisi3", true) => (Unsigned(26..28), Unsigned(18..22), 22..26),
        ("__mulshisi3", true) => (Signed(26..28), Unsigned(18..22), 22..26),
        ("__mulohisi3", true) => (Negative(26..28), Unsigned(18..22), 22..26),
        ("__mulsqipsi3", true) => (Signed(25..26), Unsigned(22..25), 18..21),
        ("__mulpsi3", _) => (Unsigned(22..25), Unsigned(18..21), 22..25),
        ("__mulsi3", _) => (Unsigned(22..26), Unsigned(18..22), 22..26),
        ("__muldi3", _) => (Unsigned(18..26), Unsigned(10..18), 18..26),
        ("__mulsidi3", _) => (Signed(22..26), Signed(18..22), 18..26),
        ("__umulsidi3", _) => (Unsigned(22..26), Unsigned(18..22), 18..26),
        _ => panic!("libgcc has {helper}, which we do not replace"),
    }
}

/// `probe_NAME` calls a helper with the registers in `before`, and leaves them in `after`.
const PROBE: &str = r"
#ifndef __AVR_HAVE_JMP_CALL__
#define call rcall
#define jmp rjmp
#endif
#define KEPT 2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17
#define ALL 0,KEPT,18,19,20,21,22,23,24,25,26,27,28,29,30,31
.comm before, 33, 1
.comm after, 33, 1
.lcomm kept, 18
load:
.irp n, KEPT
    sts kept + \n, \n
.endr
    sts kept, r28
    sts kept + 1, r29
    lds r0, before + 32
    bst r0, 0
.irp n, ALL
    lds \n, before + \n
.endr
    ret
store:
.irp n, 1,ALL
    sts after + \n, \n
.endr
    lds r0, before + 32
    bld r0, 0
    sts after + 32, r0
.irp n, KEPT
    lds \n, kept + \n
.endr
    lds r28, kept
    lds r29, kept + 1
    ret
.irp helper, HELPERS
.global probe\helper
probe\helper:
    call load
    call \helper
    jmp store
.endr
";

/// A step for each integer multiplication in the device's libgcc, in the variants `libgcc` and `ours`.
/// The `__mulv` helpers of -ftrapv only call these.
fn probes(device: &str) -> (Project, Vec<String>) {
    let project = Project::new(&[("probe.S", PROBE)]);
    let symbols = project.shell(&format!("avr-nm $(avr-gcc -mmcu={device} -print-libgcc-file-name)")).stdout;
    let helpers: Vec<_> = symbols
        .lines()
        .filter_map(|line| Some(line.split_once(" T ")?.1.to_owned()))
        .filter(|name| name.contains("mul") && name.ends_with("i3") && !name.starts_with("__mulv"))
        .collect();
    assert!(helpers.len() >= 11, "{helpers:?}");
    let steps: String = helpers.iter().map(|name| format!("[[step]]\ncall = \"probe{name}()\"\n")).collect();
    let scenario = format!(
        "device = \"{device}\"
        build = {{ sources = [\"probe.S\"], toolchain = \"gcc\", defines.HELPERS = \"{}\" }}
        data.before = {{ symbol = \"before\", secret = true }}
        data.after.symbol = \"after\"
        {steps}
        [[variant]]
        name = \"libgcc\"
        [[variant]]
        name = \"ours\"
        build.helpers = \"constant-time\"",
        helpers.join(",")
    );
    project.write("s.toml", scenario);
    (project, helpers)
}

/// Registers in which many bytes are at an edge, so that carries run far.
fn registers(generator: &mut ChaCha8Rng, round: usize) -> Vec<u8> {
    const EDGES: [u8; 6] = [0xff, 0, 0x80, 0x7f, 1, 0xfe];
    let mut byte = |_| match (generator.next_u32().to_le_bytes(), round % 4) {
        _ if round < EDGES.len() => EDGES[round],
        ([any, ..], 0) => any,
        ([any, choice, ..], 1) if choice < 128 => any,
        ([any, ..], 2) => EDGES[usize::from(any) % 3],
        ([any, ..], _) => EDGES[usize::from(any) % EDGES.len()],
    };
    (0..=T_FLAG).map(|index| if index == 1 { 0 } else { byte(index) }).collect()
}

#[test]
fn each_helper_gives_libgccs_results_and_changes_no_more_registers() {
    for (device, has_mul) in DEVICES {
        let (project, helpers) = probes(device);
        let [theirs, ours] = ["libgcc", "ours"].map(|variant| {
            let selection = Selection {
                scenarios: vec![project.path("s.toml")],
                variants: vec![variant.into()],
                call: None,
            };
            let simulator = Simulator::new(&selection, &Overrides::default()).unwrap();
            let (mut generator, mut changed) =
                (ChaCha8Rng::seed_from_u64(0), vec![BTreeSet::new(); helpers.len()]);
            for round in 0..campaign(1_000, 50_000) {
                let before = registers(&mut generator, round);
                let steps = simulator.run(&[("before".to_owned(), hex::encode(&before))].into()).unwrap();
                for ((helper, step), changed) in helpers.iter().zip(steps).zip(&mut changed) {
                    let (after, (a, b, result)) =
                        (hex::decode(&step.data["after"]).unwrap(), convention(helper, has_mul));
                    let product = a.value(&before).wrapping_mul(b.value(&before)).to_le_bytes();
                    assert_eq!(
                        after[result.clone()],
                        product[..result.len()],
                        "{variant} {helper} on {device}: {before:02x?}"
                    );
                    changed.extend((0..=T_FLAG).filter(|&index| before[index] != after[index]));
                }
            }
            (changed, simulator.plan().firmware_sha256())
        });
        assert_ne!(theirs.1, ours.1);
        for ((helper, theirs), ours) in helpers.iter().zip(theirs.0).zip(ours.0) {
            // Any code may change r0.
            let more: Vec<_> = ours.difference(&theirs).filter(|&&register| register != 0).collect();
            assert!(more.is_empty(), "{helper} on {device} also changes {more:?}");
        }
    }
}

#[test]
fn each_helper_is_proved_with_no_finding_at_all() {
    for (device, _) in DEVICES {
        let (project, helpers) = probes(device);
        let report = check(&project, &["--variant", "ours"]).expect(0).json();
        let steps = items(&report["scenarios"][0]["steps"]);
        assert_eq!(steps.len(), helpers.len());
        for step in steps {
            assert_eq!((&step["verdict"], &step["covers"]), (&"constant-time".into(), &"all".into()));
            assert!(items(&step["findings"]).is_empty() && step["secrets"][0] == "before", "{step}");
            assert_assumes(step, "helpers are avrct's own");
        }
    }
}

#[test]
fn every_leak_in_libgccs_points_to_ours() {
    for (device, leaking) in [("atmega328p", 7), ("attiny85", 11)] {
        let (project, helpers) = probes(device);
        let leaks = helpers.iter().filter(|helper| {
            // Alone, since a step that is not proved makes more secret in the next.
            let scenario = project.read("s.toml");
            let head = scenario.split("[[step]]").next().unwrap();
            project.write("one.toml", format!("{head}[[step]]\ncall = \"probe{helper}()\""));
            let step = project.avrct(&["check", "one.toml", "--json"]).step(0);
            for finding in items(&step["findings"]).iter().filter(|finding| finding["fails"] == true) {
                assert!(finding["help"].as_str().unwrap().contains("avrct init --helpers"), "{finding}");
            }
            step["verdict"] == "leak"
        });
        assert_eq!(leaks.count(), leaking, "{device}");
    }
}

#[test]
fn a_division_still_leaks_and_gets_other_advice() {
    let source = "void f(long *x) { x[0] = x[0] * x[1] / 3329; }";
    let keys = "build.toolchain = \"gcc\"\nbuild.helpers = \"constant-time\"
        data.x = { len = 8, secret = true }\nstep = [{ call = \"f(&x)\" }]";
    let step = check(&super::project("f.c", source, keys), &[]).expect(1).step(0);
    assert_eq!(step["verdict"], "leak");
    assert!(
        items(&step["findings"]).iter().all(|finding| !finding["help"].to_string().contains("--helpers"))
    );
}

#[test]
fn compiled_products_agree_and_are_proved_with_either_toolchain() {
    let source = "#include <stdint.h>
        #define PRODUCT(wide, a, b) *out++ = (wide)*(volatile a *)in * *(volatile b *)(in + 1);
        void products(volatile uint64_t *out, uint64_t *in) {
            PRODUCT(uint32_t, uint16_t, uint16_t) PRODUCT(uint32_t, int16_t, int16_t) PRODUCT(uint32_t, int16_t, uint16_t)
            PRODUCT(uint32_t, int16_t, uint32_t) PRODUCT(uint32_t, uint32_t, uint32_t) PRODUCT(uint64_t, int32_t, int32_t)
            PRODUCT(uint64_t, uint32_t, uint32_t) PRODUCT(uint64_t, uint64_t, uint64_t) PRODUCT(uint16_t, uint16_t, uint16_t)
        }";
    let keys = r#"
        runs = 50
        build.toolchain = "gcc"
        build.helpers = "constant-time"
        data = { in = { len = 16, secret = true }, out = { len = 72 } }
        step = [{ call = "products(&out, &in)", agree = ["out"] }]
        variant = [
            { name = "libgcc", build.helpers = "toolchain", step.products.verdict = "leak" },
            { name = "ours" },
            { name = "lto", build.flags = ["-Os", "-flto"] },
            { name = "clang", build.toolchain = "llvm" },
        ]"#;
    let project = super::project("f.c", source, keys);
    for device in ["atmega328p", "attiny85"] {
        project.avrct(&["check", "s.toml", "--device", device]).expect(0);
    }
}

#[test]
fn the_guide_leads_from_a_leak_to_firmware_that_ships_with_them() {
    let page = "docs/guide/helpers.md";
    let [scenario, key, _] = &blocks(page, "toml")[..] else { panic!() };
    let [leak, fixed, shipped] = &blocks(page, "console")[..] else { panic!() };
    let project = Project::new(&[("scale.c", &blocks(page, "c")[0]), ("avrct.toml", scenario)]);
    assert_transcript(&project, leak);
    project.edit("avrct.toml", "[data]", &format!("{key}[data]"));
    assert_transcript(&project, fixed);
    project.write("main.c", "int main(void) {}\n");
    assert_transcript(&project, shipped);

    // The written file may be among the sources too, and is not written over once it is changed.
    project.edit("avrct.toml", "\"scale.c\"", "\"scale.c\", \"*.S\"");
    project.avrct(&["check", "avrct.toml"]).expect(0);
    project.write("avrct-helpers.S", "; mine\n");
    project.avrct(&["init", "--helpers"]).expect(2).says(&["would be overwritten"]);
    project.avrct(&["init", "--helpers", "ntt-256"]).expect(2).says(&["cannot be used with"]);
}
