//! The arithmetic kernels on an ATmega1284P: simavr must give our registers, memory and cycles.

use avrct_analyzer::plan::{Overrides, Plan};
use avrct_analyzer::scenario::Scenario;
use rayon::prelude::*;

use super::sampler::SCRIPTED_SOURCES;
use super::scheme::TUNED_SOURCES;
use crate::chip::{RINGS, custom_scenario, load_variants};
use crate::support::simavr;

fn cross_check(scenario: &Scenario) {
    let options = Overrides { device: Some("atmega1284p".into()), ..Overrides::default() };
    simavr::cross_check(&Plan::new(scenario, &options).unwrap());
}

#[test]
fn every_multiplication_and_transform_runs_the_same() {
    for ring in RINGS {
        for family in ["modmul", "ntt"] {
            load_variants(family, ring).par_iter().for_each(cross_check);
        }
    }
}

/// The part has no AES engine, so the randomness comes from memory or from software.
#[test]
fn the_parts_of_the_schemes_run_the_same() {
    let others = ["rlwe/sampler/cdt_low.S", "rlwe/papers/linear.S", "common/random/aes256.S"];
    let calls = [
        "sample_noise(&e3, &random)",
        "ntt_noise(&y, &random)",
        "add_public_product(&z, &y)",
        "finish_keys(&x, &y)",
        "encrypt_message(&z, &x, &e3, &random)",
        "decrypt_message(&e3, &random, &y, &z)",
        "cdt_low(&z, &random, &random+64)",
        "first_layer_by_table(&z)",
        "add_poly(&z, &x)",
        "subtract_poly(&z, &y)",
        "add_encoded(&z, &random)",
        "decode(&e3, &z)",
        "generator_open(&random)",
        "generator_read(&e3)",
    ];
    for ring in RINGS {
        let poly = |name| format!("{name} = {{ len = {}, random = true }}\n", 2 * ring.n);
        let buffers = ["x", "y", "z", "e3"].map(poly).concat();
        let data = format!("[data]\n{buffers}random = {{ len = {}, random = true }}", 4 * ring.n);
        cross_check(custom_scenario(
            ring,
            &[SCRIPTED_SOURCES, TUNED_SOURCES, others].concat(),
            &data,
            &calls,
        ));
    }
}
