//! The commands, through the binary.

mod bad_input;
mod before_and_after;
mod build_keys;
mod building;
mod built_in;
mod cache;
mod call_mismatch;
mod calls;
mod cpp;
mod cpp_runtime;
mod ecosystems;
mod entries;
mod extends;
mod fingerprint;
#[cfg(target_os = "linux")]
mod large;
mod manual;
mod names;
mod outputs;
mod python;
mod release;
mod report;
mod source_lines;
mod stubs;
mod sweeps;
mod terminal;
mod variants;
mod vectors;

use crate::support::Project;

const SOURCE: &str = "#include <stdint.h>
#include <string.h>
uint8_t table[4] = {9, 8, 7, 6};
struct context { uint8_t length; const uint8_t *bytes; uint16_t sum; };
void empty(void) {}
void copy(uint8_t *to, const uint8_t *from, uint8_t length) { memcpy(to, from, length); }
int32_t negate(int32_t x) { return -x; }
uint64_t widen(uint8_t a, uint64_t b) { return b + a; }
uint8_t look_up(uint8_t index) { return table[index]; }
void add_up(struct context *c) { for (uint8_t i = 0; i < c->length; i++) c->sum += c->bytes[i]; }
__attribute__((noinline)) void poke(uint16_t address) { *(volatile uint8_t *)address = 1; }
void nested(uint16_t address)
{
    poke(address);
    table[0] = 0;
}
uint16_t deep(uint16_t n) { volatile uint8_t frame[100]; frame[n] = n; return n ? deep(n - 1) + frame[n] : 0; }
static uint8_t folded(uint8_t x) { return x + table[1]; }
uint8_t uses_folded(uint8_t x) { return folded(x); }
";

/// A project whose `s.toml` builds `SOURCE` for the ATxmega128A1, and has these keys from line 3 on.
fn project(keys: &str) -> Project {
    Project::new(&[
        ("f.c", SOURCE),
        ("s.toml", &format!("device = \"atxmega128a1\"\nbuild.sources = [\"f.c\"]\n{keys}")),
    ])
}

#[track_caller]
fn run(project: &Project, options: &[&str]) -> crate::support::Ended {
    project.avrct(&[&["run", "s.toml", "--json"], options].concat())
}
