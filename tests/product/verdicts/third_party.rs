//! Published crypto code. A leak here was seen on simavr as two different cycle counts.

use serde_json::Value;

use super::{check, findings};
use crate::support::manual::blocks;
use crate::support::third_party::{
    KYBER, KYBER_KEM, X25519, add_helpers, kyber, monocypher, monocypher_sources,
};
use crate::support::{DEVICES, Project, campaign, items};

const POLY: &str = r#"poly = { type = "i16", len = 256, secret = true, range = [-1664, 1664] }"#;

fn step(project: &Project, data: &str, call: &str, more: &str) -> Value {
    project.write(
        "s.toml",
        format!("firmware = \"firmware.elf\"\n[data]\n{data}\n[[step]]\ncall = \"{call}\"\n{more}"),
    );
    check(project, &[]).step(0)
}

fn kyber_step(project: &Project, function: &str) -> Value {
    let (data, arguments) = match function {
        "poly_tomsg" => (format!("out = {{ len = 32 }}\n{POLY}"), "&out, &poly"),
        "poly_compress" => (format!("out = {{ len = 128 }}\n{POLY}"), "&out, &poly"),
        "poly_frommsg" => {
            ("out = { len = 512 }\nmessage = { len = 32, secret = true }".into(), "&out, &message")
        }
        _ => (POLY.into(), "&poly"),
    };
    step(project, &data, &format!("{KYBER}{function}({arguments})"), "")
}

/// Asserts a leak in `function`, and gives its finding.
#[track_caller]
fn leak_in<'a>(step: &'a Value, function: &str) -> &'a Value {
    assert_eq!(step["verdict"], "leak");
    let is_it = |finding: &&Value| {
        finding["timing"] == "varies" && finding["function"].as_str().unwrap().contains(function)
    };
    items(&step["findings"])
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no leak in {function}: {:#}", step["findings"]))
}

#[test]
fn kyberslash_is_convicted() {
    for device in DEVICES {
        let project = kyber("0.7.6", false, device);
        for function in ["poly_tomsg", "poly_compress"] {
            let step = kyber_step(&project, function);
            let caller = &leak_in(&step, "__udivmodhi4")["callers"][0];
            assert_eq!(findings(&step), ["branch varies"], "one division is one finding");
            let source = project.read(caller["file"].as_str().unwrap());
            assert!(
                source
                    .lines()
                    .nth(caller["line"].as_u64().unwrap() as usize - 1)
                    .unwrap()
                    .contains("/ KYBER_Q"),
                "{caller}"
            );
        }
    }
}

#[test]
fn its_fix_is_proved_and_so_is_all_of_kyber_with_our_helpers() {
    for device in DEVICES {
        let project = kyber("0.7.9", false, device);
        for function in ["poly_tomsg", "poly_compress", "poly_frommsg"] {
            assert_eq!(kyber_step(&project, function)["verdict"], "constant-time", "{function} on {device}");
        }
        let leaking = kyber_step(&project, "poly_ntt");
        leak_in(&leaking, "mulhisi3");

        // The XMEGA has too little SRAM for more than the transform.
        let fits = device == "atmega1284p";
        let before = fits.then(|| whole_kyber(&project, "run"));
        add_helpers(&project);
        let proved = kyber_step(&project, "poly_ntt");
        assert_eq!((&proved["verdict"], &proved["data"]), (&"constant-time".into(), &leaking["data"]));
        if let Some(before) = before {
            assert_proved_alike(&before, &whole_kyber(&project, "check"));
        }
    }
}

/// All three operations, with nothing public but what the scheme publishes.
fn whole_kyber(project: &Project, command: &str) -> Value {
    let steps = KYBER_KEM
        .replace("(&pk, &sk)\"", "(&pk, &sk)\"\ndeclassify = [\"pk\", \"sk[768..=1599]\"]")
        .replace("&sent, &pk)\"", "&sent, &pk)\"\ndeclassify = [\"ct\"]");
    let allow = blocks("docs/guide/helpers.md", "toml").pop().unwrap();
    project
        .write("s.toml", format!("{steps}\n[stub]\nPQCLEAN_randombytes = {{ fill = \"secret\" }}\n{allow}"));
    project.avrct(&[command, "s.toml", "--json"]).expect(0).json()["scenarios"][0].take()
}

/// Asserts that each step is proved with our helpers, and gives what it gave with libgcc's, no later.
#[track_caller]
fn assert_proved_alike(libgcc: &Value, ours: &Value) {
    for (libgcc, ours) in items(&libgcc["steps"]).iter().zip(items(&ours["steps"])) {
        let cycles = [libgcc, ours].map(|step| step["cycles"]["max"].as_u64().unwrap());
        println!("{}: {} cycles with libgcc's helpers, and {} with ours", ours["name"], cycles[0], cycles[1]);
        assert_eq!((&ours["verdict"], &ours["data"]), (&"constant-time".into(), &libgcc["data"]));
        assert!(!items(&ours["secrets"]).is_empty() && cycles[1] <= cycles[0]);
    }
}

#[test]
fn clang_turns_a_mask_into_a_branch() {
    for device in DEVICES {
        let project = kyber("0.7.9", true, device);
        assert_eq!(leak_in(&kyber_step(&project, "poly_frommsg"), "poly_frommsg")["file"], "poly.c");
        assert_eq!(kyber_step(&project, "poly_ntt")["verdict"], "constant-time", "{device}");
    }
}

#[test]
fn monocypher_leaks_only_through_libgcc() {
    for device in campaign(&DEVICES[..1], &DEVICES) {
        let project = monocypher(device);
        // RFC 8439, sections 2.5.2 and 2.3.2.
        let data = format!(
            "tag = {{ len = 16 }}\ntext = {{ hex = \"{}\" }}\nkey = {{ secret = true, hex = \"{}\" }}",
            hex::encode("Cryptographic Forum Research Group"),
            "85d6be7857556d337f4452fe42d506a80103808afb0db2fd4abff6af4149f51b"
        );
        let poly1305 = step(&project, &data, "crypto_poly1305(&tag, &text, 34, &key)", "");
        assert_eq!(poly1305["data"]["tag"], "a8061dc1305136c6c22b8baf0c0127a9");
        leak_in(&poly1305, "__mul");
        add_helpers(&project);
        let proved = check(&project, &[]).expect(0).step(0);
        assert_eq!((&proved["verdict"], &proved["data"]), (&"constant-time".into(), &poly1305["data"]));

        let key = hex::encode((0..32).collect::<Vec<u8>>());
        let data = format!(
            "out = {{ len = 64 }}\nkey = {{ secret = true, hex = \"{key}\" }}\nnonce = {{ hex = \"000000090000004a00000000\" }}"
        );
        let chacha = step(&project, &data, "crypto_chacha20_ietf(&out, 0, 64, &key, &nonce, 1u32)", "");
        assert!(chacha["data"]["out"].as_str().unwrap().starts_with("10f1e7e4d13b5915500fdd1fa32071c4"));
        assert_eq!((&chacha["verdict"], &chacha["return"]), (&"constant-time".into(), &2.into()));

        let verify = step(
            &project,
            "a = { len = 16, secret = true }\nb = { len = 16 }",
            "crypto_verify16(&a, &b)",
            "",
        );
        assert_eq!((&verify["verdict"], &verify["return"]), (&"constant-time".into(), &(-1).into()));
    }
}

#[test]
fn kyber_decapsulation_overflows_the_xmegas_stack() {
    let project = kyber("0.7.9", false, "atxmega128a1");
    let data =
        "out = { len = 32 }\nct = { len = 768, random = true }\nsk = { len = 1632, secret = [[0, 767]] }";
    project.write("s.toml", format!("firmware = \"firmware.elf\"\n[data]\n{data}\n[[step]]\ncall = \"{KYBER}crypto_kem_dec(&out, &ct, &sk)\""));
    project.avrct(&["check", "s.toml"]).expect(3).says(&["stack overflow", "indcpa_enc", "crypto_kem_dec"]);
}

#[test]
#[ignore = "slow: scripts/test --slow"]
fn x25519_leaks_through_libgcc_and_is_proved_with_our_helpers() {
    for device in DEVICES {
        let project = monocypher(device);
        project.write("s.toml", X25519);
        let step = check(&project, &[]).step(0);
        assert_eq!(items(&step["failures"]).len(), 1, "the output is right");
        leak_in(&step, "__mul");
        add_helpers(&project);
        assert_eq!(check(&project, &[]).expect(0).step(0)["verdict"], "constant-time");
    }
}

#[test]
#[ignore = "slow: scripts/test --slow"]
fn monocyphers_other_secret_operations_are_proved_with_our_helpers() {
    let project = monocypher_sources();
    let scenario = r#"
        device = "atmega2560"
        build = { sources = ["*.c"], toolchain = "gcc", flags = ["-Os", "-std=gnu99"] }
        variant = [{ name = "libgcc" }, { name = "ours", build.helpers = "constant-time" }]
        step = [
            { call = "crypto_aead_lock(&out, &mac, &key, &public, 0, 0, &text, 64)" },
            { call = "crypto_blake2b(&out, 64, &text, 64)" },
            { call = "crypto_x25519(&out, &key, &public)" },
            { call = "crypto_eddsa_key_pair(&sk, &pk, &key)" },
            { call = "crypto_eddsa_sign(&out, &sk, &text, 64)" },
        ]
        [data]
        key = { len = 32, secret = true }
        text = { len = 64, secret = true }
        public = { len = 32, random = true }
        out.len = 64
        mac.len = 16
        sk.len = 64
        pk.len = 32"#;
    project.write("s.toml", scenario);
    let [libgcc, ours] = [("run", "libgcc"), ("check", "ours")].map(|(command, variant)| {
        project.avrct(&[command, "s.toml", "--json", "--variant", variant]).expect(0).json()["scenarios"][0]
            .take()
    });
    assert_proved_alike(&libgcc, &ours);
}

#[test]
#[ignore = "slow: scripts/test --slow"]
fn the_whole_of_kyber_runs_and_leaks_through_libgcc() {
    let project = kyber("0.7.9", false, "atmega1284p");
    project.write(
        "s.toml",
        format!("{KYBER_KEM}\n[stub]\nPQCLEAN_randombytes = {{ fill = \"secret\" }}")
            .replace("secret = [", "verdict = \"leak\"\nsecret = ["),
    );
    let step = check(&project, &[]).step(2);
    assert_eq!(step["passed"], true, "{}", step["failures"]);
}
