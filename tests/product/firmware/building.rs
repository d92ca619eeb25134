//! `[build]` for every kind of device, with the newest clang and the oldest.

use std::collections::HashSet;

use avrct_sim::avr::Device;
use rayon::prelude::*;

use crate::support::{Project, campaign, ended};

/// It fits the 1 KB of flash and 64 bytes of SRAM of the smallest part.
const SOURCE: &str = "#include <stdint.h>
volatile uint8_t initial = 7, zeroed;
const uint8_t table[4] = {3, 5, 7, 11};
uint32_t products(uint32_t x) { return x * x + (uint16_t)((uint16_t)x * initial) + (uint8_t)((uint8_t)x * table[x & 3]) + zeroed; }
uint16_t quotient(uint16_t x) { return x / initial; }
";

fn scenario(device: &str) -> String {
    let x = 0x89ab_cdefu32;
    let products = x
        .wrapping_mul(x)
        .wrapping_add((x as u16).wrapping_mul(7).into())
        .wrapping_add((x as u8).wrapping_mul(11).into());
    format!(
        "device = \"{device}\"\nbuild = {{ sources = [\"f.c\"], flags = [\"-Os\"] }}\n\
         data.x = {{ type = \"u32\", value = {x}, secret = true }}\n\
         step = [{{ call = \"products(x)\", expect = {{ return = {products} }} }}, {{ call = \"quotient(999)\", expect = {{ return = 142 }} }}]"
    )
}

#[test]
fn each_kind_of_device_builds_runs_and_is_proved() {
    let mut kinds = HashSet::new();
    let kind = |device: &Device| {
        (device.family(), device.core as u8, device.vector_bytes, device.has_sph(), device.is_new_to_clang)
    };
    let devices: Vec<_> =
        Device::all().filter(|device| kinds.insert(kind(device)) || campaign(false, true)).collect();
    devices.par_iter().for_each(|device| {
        let project = Project::new(&[("f.c", SOURCE), ("s.toml", &scenario(device.name))]);
        let check = |clang: Option<&str>| {
            let mut command = project.command("avrct");
            let ended =
                ended(command.args(["check", "s.toml"]).envs(clang.map(|clang| ("AVRCT_CLANG", clang))));
            assert!(ended.status == 0, "{}, {clang:?}: {}{}", device.name, ended.stdout, ended.stderr);
        };
        check(None);
        if device.is_new_to_clang || device.vector_bytes == 2 || campaign(false, true) {
            check(Some("clang-19"));
        }
    });
}

#[test]
fn the_helpers_of_parts_without_mul_multiply_any_operands() {
    let source = "#include <stdint.h>\nvoid f(uint32_t *p, uint32_t a, uint32_t b) \
        { p[0] = a * b; p[1] = (uint16_t)((uint16_t)a * (uint16_t)b); p[2] = (uint8_t)((uint8_t)a * (uint8_t)b); }\n\
        void wide(uint64_t *p, uint32_t a, uint32_t b) { *p = ((uint64_t)a << 8) * b; }";
    let pairs = [(u32::MAX, u32::MAX), (0x8000_8080, 0x8001_8081), (0x1234_5678, 0x9abc_def1), (0, 7)];
    for (a, b) in pairs {
        let narrow =
            [a.wrapping_mul(b), a.wrapping_mul(b) & 0xffff, a.wrapping_mul(b) & 0xff].map(u32::to_le_bytes);
        let wide = (u64::from(a) << 8).wrapping_mul(b.into()).to_le_bytes();
        let scenario = format!(
            "device = \"attiny85\"\nbuild.sources = [\"f.c\"]\ndata = {{ p.len = 12, q.len = 8, \
             a = {{ type = \"u32\", value = {a}, secret = true }}, b = {{ type = \"u32\", value = {b}, secret = true }} }}\n\
             step = [{{ call = \"f(&p, a, b)\", expect.p = \"{}\" }}, {{ call = \"wide(&q, a, b)\", expect.q = \"{}\", verdict = \"any\" }}]",
            hex::encode(narrow.as_flattened()),
            hex::encode(wide)
        );
        Project::new(&[("f.c", source), ("s.toml", &scenario)]).avrct(&["check", "s.toml"]).expect(0);
    }
}

#[test]
fn an_old_avr_gcc_is_told_apart_from_a_bad_source() {
    let scenario = scenario("avr128db48").replace("sources =", "toolchain = \"gcc\", sources =");
    let project = Project::new(&[("f.c", SOURCE), ("s.toml", &scenario)]);
    let ended = project.avrct(&["run", "s.toml"]);
    assert!(ended.status == 0 || ended.stderr.contains("lacks the device"), "{ended:?}");
}
