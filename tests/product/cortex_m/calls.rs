//! Calls by the AAPCS, entries as C lays them out, and compiled code against the host's results.

use std::process::Command;

use super::{assembly, project};
use crate::support::{items, succeed};

const ARGUMENTS: &str = r#"
#include <stdint.h>
#include <stdarg.h>
typedef struct { uint8_t tag; uint32_t *words; int16_t small; uint64_t wide; } mixed;
int32_t narrow(int8_t a, uint8_t b, int16_t c, uint16_t d, int8_t e) { return a + b + c + d + e; }
uint64_t wide(uint32_t a, uint64_t b, uint32_t c, uint64_t d) { return a + 3 * b + 5 * c + 7 * d; }
uint64_t by_pointer(const mixed *m) { return m->tag + m->words[1] + m->small + m->wide + sizeof *m; }
uint64_t by_value(uint32_t a, mixed m) { return a + by_pointer(&m); }
int64_t variadic(int count, ...) {
    va_list list; va_start(list, count);
    int64_t sum = va_arg(list, int64_t);
    while (count--) sum += va_arg(list, int);
    return sum;
}
uint32_t initialized = 77, cleared;
uint32_t statics(const uint16_t *in_flash) { return initialized + cleared + in_flash[1]; }
"#;

#[test]
fn arguments_are_extended_aligned_and_stacked() {
    let data = r#"
        [data]
        minus = { type = "i8", value = -3 }
        tag = { value = 9 }
        words = { type = "u32", value = [1, 100000] }
        small = { type = "i16", value = -20 }
        big = { type = "u64", value = 0x500000000 }
        m = { fields = ["tag", "&words", "small", "big"] }
        table = { type = "u16", value = [1, 600], memory = "flash" }
    "#;
    let mixed = 9 + 100_000 - 20 + 0x5_0000_0000i64 + 24;
    let cases = [
        ("narrow(minus, 200, -300, 60000, minus)", -3 + 200 - 300 + 60_000 - 3),
        ("narrow(0xff, -1, small, 1, -128)", -1 + 255 - 20 + 1 - 128),
        ("wide(1, big, 2, 0x100000000)", 1 + 3 * 0x5_0000_0000 + 10 + 7 * 0x1_0000_0000),
        ("by_pointer(&m)", mixed),
        ("by_value(4, m)", mixed + 4),
        ("variadic(3, big, 1, -70000, minus)", 0x5_0000_0000 + 1 - 70_000 - 3),
        ("statics(&table)", 677),
    ];
    let steps = cases.map(|(call, value)| format!("[[step]]\ncall = \"{call}\"\nexpect.return = {value}\n"));
    project("a.c", ARGUMENTS, &format!("{data}{}", steps.concat())).avrct(&["run", "s.toml"]).expect(0);
}

#[test]
fn a_float_argument_of_hard_float_firmware_is_refused() {
    let source =
        "unsigned scaled(float x, unsigned n) { return n; } unsigned plain(unsigned n) { return n; }";
    let run = |call: &str| {
        let keys =
            format!("build.flags = [\"-mfloat-abi=hard\"]\n[[step]]\ncall = \"{call}\"\nexpect.return = 7");
        project("a.c", source, &keys).avrct(&["run", "s.toml"])
    };
    run("scaled(1u32, 7)").expect(2).says(&["`scaled` takes a float or a struct by value"]);
    run("plain(7)").expect(0);
}

/// Signed and wide arithmetic, a switch, recursion, a function pointer, and the runtime's helpers.
const MIXTURE: &str = r#"
#include <stdint.h>
#include <string.h>
static uint32_t fibonacci(uint32_t n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static uint32_t (*volatile indirect)(uint32_t) = fibonacci;
uint64_t mixture(uint64_t x) {
    struct { uint8_t bytes[70]; } a = {{0}}, b = a;
    for (int i = 0; i < 3000; i++) {
        x = x * 6364136223846793005u + 1442695040888963407u;
        uint32_t low = (uint32_t)(x >> 20), by = low & 63;
        switch (x >> 60) {
        case 0: x ^= x / (low | 1); break;
        case 1: x += (uint64_t)((int64_t)x % (int32_t)(low | 2)); break;
        case 2: x ^= x << by; break;
        case 3: x += (uint64_t)((int64_t)x >> by) + (x >> by); break;
        case 4: x += (uint32_t)((int16_t)low * (int8_t)by) + __builtin_clz(low | 1); break;
        case 5: a.bytes[by] = (uint8_t)low; b = a; break;
        case 6: memmove(a.bytes + 3, a.bytes, by); x += b.bytes[by]; break;
        case 7: memset(b.bytes + 1, (int)low, by); x += memcmp(&a, &b, sizeof a) < 0; break;
        case 8: x += indirect(low % 9); break;
        case 9: x += (int32_t)low > 32767 ? 32767 : (int32_t)low < -32768 ? -32768 : (int32_t)low; break;
        default: x += __builtin_bswap32(low) / (by + 1) + (uint32_t)((int32_t)low / 7681);
        }
    }
    return x >> 1;
}
"#;

#[test]
fn compiled_code_gives_what_it_gives_on_the_host() {
    let project = project("m.c", MIXTURE, "");
    project.write("host.c", "#include \"m.c\"\n#include <stdio.h>\nint main(void) { printf(\"%llu\", (unsigned long long)mixture(5)); }");
    succeed(project.command("cc").args(["host.c", "-o", "host"]));
    let expected = String::from_utf8(succeed(&mut Command::new(project.path("host")))).unwrap();
    let variants = ["0", "1", "2", "3", "s", "z"]
        .map(|level| format!("[[variant]]\nname = \"O{level}\"\nbuild.flags = [\"-O{level}\"]\n"));
    let step = format!("[[step]]\ncall = \"mixture(5)\"\nexpect.return = {expected}\n");
    project.write("s.toml", project.read("s.toml") + &step + &variants.concat());
    let report = project.avrct(&["compare", "s.toml", "--json"]).expect(0).json();
    assert_eq!(items(&report["scenarios"]).len(), variants.len());
}

#[test]
fn the_profile_follows_calls_that_push_nothing() {
    let bodies =
        ["push {r4, lr}|bl f1|bl f1|pop {r4, lr}|b f2", "mov r3, lr|bl f2|bx r3", "sub sp, #16|add sp, #16"];
    let step =
        assembly(bodies, "[[step]]\ncall = \"f0()\"").avrct(&["run", "s.toml", "--json"]).expect(0).step(0);
    let row = |name: &str| {
        let row = items(&step["functions"]).iter().find(|row| row["name"] == name).unwrap();
        ["calls", "self_cycles", "total_cycles"].map(|key| row[key].as_u64().unwrap())
    };
    // f2 takes 1 + 1 + 3 each time, and f1 takes 1 + 2 + 3. The return to f0's second BL, and that to its
    // POP, each go to a 32-bit instruction that is not aligned.
    assert_eq!(row("f2"), [3, 15, 15]);
    assert_eq!(row("f1"), [2, 14, 24]);
    assert_eq!(row("f0"), [1, 12, 41]);
    assert_eq!(step["stack_bytes"], 24);
}

#[test]
fn floating_point_and_exclusive_accesses_run() {
    let bodies = [
        "vmov s0, r0|vcvt.f32.u32 s0, s0|vsqrt.f32 s1, s0|vcmp.f32 s1, s0|vmrs APSR_nzcv, fpscr|\
         vcvt.u32.f32 s1, s1|vmov r0, s1|it mi|addmi r0, #100",
        "push {r0}|strex r2, r0, [sp]|1: ldrex r1, [sp]|adds r1, #7|strex r3, r1, [sp]|cmp r3, #0|bne 1b|pop {r0}|add r0, r2",
    ];
    let step =
        |call, value| format!("[[step]]\ncall = \"{call}\"\nreturns = \"u32\"\nexpect.return = {value}\n");
    assembly(bodies, &(step("f0(144)", 112) + &step("f1(30)", 38))).avrct(&["run", "s.toml"]).expect(0);
}

#[test]
fn entries_stay_clear_of_a_heap() {
    let source = r#"
        extern char __bss_end[];
        char *_sbrk(int more) { static char *end = __bss_end; return (end += more) - more; }
        void f(void) { for (volatile char *heap = _sbrk(4096); heap < _sbrk(0);) *heap++ = 1; }
    "#;
    let keys = "data.a = { len = 4 }\n[[step]]\ncall = \"f()\"\nexpect.a = \"00000000\"\n[[step]]\ncall = \"_sbrk(0)\"";
    project("h.c", source, keys).avrct(&["run", "s.toml"]).expect(0);
}
