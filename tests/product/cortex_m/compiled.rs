//! Leaking and clean C functions, at each level of optimization.

use super::project;
use crate::support::{check_and_replay, findings, items};

const SOURCE: &str = r#"
#include <avrct.h>
#include <stdint.h>
#include <string.h>
typedef const uint8_t *bytes;
#define ROTATE(x, n) ((x) << (n) | (x) >> (32 - (n)))
uint8_t in_sram[256] = {1, 2, 3};
const uint8_t in_flash[256] = {1, 2, 3};
volatile uint32_t sink, modulus = 3329;

int equal(bytes a, bytes b) { uint8_t bits = 0; for (int i = 0; i < 32; i++) bits |= a[i] ^ b[i]; return bits == 0; }
uint32_t rounds(bytes key, bytes text) {
    uint32_t x[4];
    memcpy(x, key, 16);
    for (int i = 0; i < 20; i++) { x[0] += x[1] + text[i]; x[3] = ROTATE(x[3] ^ x[0], 16); x[2] += x[3]; x[1] = ROTATE(x[1] ^ x[2], 12); }
    return x[0] ^ x[2];
}
int32_t montgomery(bytes key, bytes text) {
    int32_t sum = 0;
    for (int i = 0; i < 16; i++) { int32_t a = ((const int16_t *)key)[i] * (int16_t)text[i]; sum += (a - (int16_t)(a * 62209u) * 3329) >> 16; }
    return sum;
}
uint64_t wide(bytes key, bytes text) { uint64_t x; memcpy(&x, key, 8); return (x * x >> (text[0] & 63)) + (x << (text[1] & 63)); }
uint32_t smaller(bytes key, bytes text) { uint32_t a = *(const uint32_t *)key, b = *(const uint32_t *)text; return a < b ? a : b; }
int sram_table(bytes key, bytes text) { return in_sram[key[0] ^ text[0]]; }
uint32_t public_division(bytes key, bytes text) { return *(const uint32_t *)text / modulus + key[0]; }
void released(bytes key, bytes text) {
    uint8_t odd = key[0] & 1, copy[2] = {key[1], key[2]};
    uint64_t both = (uint64_t)key[3] << 40 | key[4];
    AVRCT_DECLASSIFY(odd, "one bit");
    AVRCT_DECLASSIFY(both, "two bytes");
    AVRCT_DECLASSIFY_BYTES(copy, 2, "two more");
    for (int i = odd + (int)(both >> 40) + (uint8_t)both + copy[1]; i; i--) sink = text[0];
}

int early_exit(bytes key, bytes text) { return memcmp(key, text, 32); }
uint32_t secret_division(bytes key, bytes text) { return (*(const uint32_t *)key + text[0]) % modulus; }
uint32_t square_and_multiply(bytes key, bytes text) {
    uint32_t x = 1;
    for (int i = 0; i < 32; i++) { x *= x; if (key[i] & 1) { sink = x; sink = x *= text[0]; sink = x; } }
    return x;
}
void secret_count(bytes key, bytes text) { for (int i = key[0]; i; i--) sink = text[0]; }
int flash_table(bytes key, bytes text) { return in_flash[key[0] ^ text[0]]; }

void randombytes(uint8_t *out, size_t length);
void stubbed(bytes key, bytes text) { uint8_t coins[5]; randombytes(coins, 5); secret_count(coins + 4, text); }
__attribute__((weak)) void randombytes(uint8_t *out, size_t length) { memset(out, 0, length); }
"#;

/// Each function with its verdict, and the finding that must be among those that it has.
const CASES: [(&str, &str, Option<&str>); 14] = [
    ("equal", "constant-time", None),
    ("rounds", "constant-time", None),
    ("montgomery", "constant-time", None),
    ("wide", "constant-time", None),
    ("smaller", "constant-time", Some("branch uniform")),
    ("sram_table", "constant-time", Some("address uniform")),
    ("public_division", "constant-time", None),
    ("released", "constant-time", None),
    ("early_exit", "leak", Some("branch varies")),
    ("secret_division", "leak", Some("latency varies")),
    ("square_and_multiply", "leak", Some("branch varies")),
    ("secret_count", "leak", Some("branch varies")),
    ("flash_table", "unproven", Some("address unknown")),
    ("stubbed", "leak", Some("branch varies")),
];

#[test]
fn each_function_gets_its_verdict_at_every_level() {
    // An unproved step makes what it was passed secret, so each has entries of its own.
    let entries = (0..CASES.len()).map(|n| {
        format!("key{n} = {{ len = 32, secret = true }}\ntext{n} = {{ len = 32, random = true }}\n")
    });
    let steps = CASES
        .iter()
        .enumerate()
        .map(|(n, (name, ..))| format!("[[step]]\ncall = \"{name}(&key{n}, &text{n})\"\n"));
    let keys =
        format!("stub.randombytes.fill = \"secret\"\n[data]\n{}", entries.chain(steps).collect::<String>());
    for level in ["1", "2", "3", "s"] {
        let project = project("c.c", SOURCE, &format!("build.flags = [\"-O{level}\"]\n{keys}"));
        let ended = check_and_replay(&project, &[]).expect(1);
        for (index, (name, verdict, finding)) in CASES.into_iter().enumerate() {
            let step = ended.step(index);
            assert_eq!(step["verdict"], verdict, "{name} at -O{level}: {}", step["findings"]);
            assert!(!items(&step["secrets"]).is_empty(), "{name} at -O{level}");
            assert!(
                finding.is_none_or(|finding| findings(&step).contains(&finding.into())),
                "{name} at -O{level}: {}",
                step["findings"]
            );
        }
        let line = SOURCE.lines().position(|line| line.contains("secret_division")).unwrap() + 1;
        assert_eq!(ended.step(9)["findings"][0]["line"], line);
    }
}
