//! Stubs that the code bypasses, and stubs of functions that it lacks.

use super::call_mismatch::{assert_leaks, built, check_step, with_prelude};
use crate::support::Project;

const STUB: &str = "stub.randombytes.fill = \"secret\"";

const CALLERS: &str = "void randombytes(uint8_t *to, unsigned length);
    void (*volatile hook)(uint8_t *, unsigned) = randombytes;
    #define KEPT __attribute__((used)) APART
    KEPT void draw(bytes key) { uint8_t coin; randombytes(&coin, 1); sink = *key; LEAK(coin) }
    KEPT void both(bytes key) { uint8_t coin, other; hook(&other, 1); sink = other; randombytes(&coin, 1); LEAK(coin) }
    KEPT void neither(bytes key) { sink = *key; }";

const SOURCE: &str = "#include <stdint.h>
    uint8_t state;
    __attribute__((used)) void randombytes(uint8_t *to, unsigned length) { while (length--) *to++ = state++; }";

fn two_files(toolchain: &str, flags: &str) -> Project {
    let keys = format!("build.toolchain = \"{toolchain}\"\nbuild.flags = [{flags}]\n{STUB}");
    let project = built("f.c", &with_prelude(CALLERS), &keys);
    project.write("source.c", SOURCE);
    project.edit("s.toml", "\"f.c\"", "\"f.c\", \"source.c\"");
    project
}

#[test]
fn a_stub_that_was_inlined_across_files_is_refused() {
    for (toolchain, flags) in [
        ("llvm", "\"-flto\""),
        ("llvm", "\"-flto\", \"-Wl,--compress-debug-sections=zlib\""),
        ("gcc", "\"-flto\", \"-O3\""),
    ] {
        for call in ["draw(&key)", "both(&key)"] {
            check_step(&two_files(toolchain, flags), call).expect(2).says(&["inlined `randombytes`"]);
        }
    }
    assert_leaks(check_step(&two_files("llvm", ""), "both(&key)"));
}

#[test]
fn an_inlined_stub_is_refused_without_dwarf_too() {
    let project = two_files("llvm", "\"-flto\", \"-g0\"");
    check_step(&project, "draw(&key)").expect(2).says(&["no step took a byte", "`randombytes`"]);
    check_step(&project, "both(&key)").expect(2).says(&["changes the variables of the real `randombytes`"]);
    assert_leaks(check_step(&two_files("llvm", "\"-g0\""), "both(&key)").says(&["any inlined copy"]));
}

#[test]
fn a_secret_stub_must_be_called() {
    let project = two_files("llvm", "");
    check_step(&project, "neither(&key)").expect(2).says(&["no step took a byte"]);
    project.avrct(&["run", "t.toml"]).expect(0);
    project.edit("s.toml", "\"secret\"", "\"public\"");
    check_step(&project, "neither(&key)").expect(0);
}

#[test]
fn other_ways_around_a_stub_are_refused() {
    let body = "(uint8_t *to, unsigned length) { while (length--) *to++ = sink; }";
    let user = "void f(bytes key) { uint8_t coin; CALL(&coin, 1); sink = *key; LEAK(coin) }";
    for (name, stub, source, refusal) in [
        ("f.cpp", "rng::fill", format!("namespace rng {{ void fill{body} }}\n#define CALL rng::fill\n{user}"), "inlined `"),
        (
            "f.c",
            "fill",
            format!("void real{body} void fill(uint8_t *, unsigned) __attribute__((alias(\"real\")));\n#define CALL real\n{user}"),
            "inlined `real`",
        ),
        (
            "f.c",
            "fill",
            format!(
                "APART __attribute__((noclone)) void fill{body} uint8_t seed; __attribute__((constructor)) void early(void) {{ fill(&seed, 1); }}
                void f(bytes key) {{ uint8_t coin; fill(&coin, 1); sink = coin; LEAK(seed) }}"
            ),
            "before `main`",
        ),
        ("f.c", "fill", "void fill(unsigned length, uint8_t *to) {} void f(bytes key) {}".into(), "a pointer and a length"),
    ] {
        let keys = format!("build.toolchain = \"gcc\"\nbuild.flags = [\"-O3\"]\nstub.\"{stub}\".fill = \"secret\"");
        check_step(&built(name, &with_prelude(&source), &keys), "f(&key)").expect(2).says(&[refusal]);
    }
}

#[test]
fn a_missing_function_is_supplied() {
    for (name, toolchain, length) in [
        ("f.c", "llvm", "unsigned"),
        ("f.cpp", "llvm", "unsigned"),
        ("f.cpp", "gcc", "unsigned"),
        ("f.c", "llvm", "unsigned long long"),
    ] {
        let source = format!(
            "void randombytes(uint8_t *, {length}); void f(bytes key) {{ uint8_t coin; randombytes(&coin, 1); sink = *key; LEAK(coin) }}"
        );
        let project =
            built(name, &with_prelude(&source), &format!("build.toolchain = \"{toolchain}\"\n{STUB}"));
        assert_leaks(check_step(&project, "f(&key)"));
        project.edit("s.toml", "randombytes", "randombyte");
        check_step(&project, "f(&key)").expect(2).says(&["linking failed"]);
    }
}

#[test]
fn a_wide_length_of_unknown_type_gives_no_proof() {
    let source = "void randombytes(uint8_t *, unsigned long long);
        void f(bytes key) { uint8_t coin; randombytes(&coin, 1); sink = *key; LEAK(coin) }";
    let project = built("f.c", &with_prelude(source), &format!("build.flags = [\"-g0\"]\n{STUB}"));
    check_step(&project, "f(&key)").expect(2).says(&["no step took a byte", "wider than a pointer"]);
}
