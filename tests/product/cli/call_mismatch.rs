//! Calls that would put a secret where the code does not look for it.

use crate::support::{Ended, Project};

pub const GCC: &str = "avr-gcc -mmcu=atmega328p -Os -gdwarf-4 -std=gnu++11";

/// A project whose `fw.elf` is built from one source.
pub fn linked(name: &str, source: &str, flags: &str) -> Project {
    let project = Project::new(&[(name, source)]);
    project.shell(&format!("{GCC} {flags} {name} -o fw.elf")).expect(0);
    project
}

pub fn check(project: &Project, call: &str) -> Ended {
    project.avrct(&["check", "fw.elf", "--json", "--call", call])
}

/// A project whose `s.toml` builds one source for the ATmega328P.
pub fn built(name: &str, source: &str, keys: &str) -> Project {
    let scenario = format!("device = \"atmega328p\"\nbuild.sources = [\"{name}\"]\n{keys}");
    Project::new(&[(name, source), ("s.toml", &scenario)])
}

/// Checks `s.toml` with one more step, which may use `key`, `text` and `out`.
pub fn check_step(project: &Project, call: &str) -> Ended {
    let data =
        "data.key = { len = 4, secret = true }\ndata.text = { len = 4, random = true }\ndata.out.len = 12";
    project.write("t.toml", format!("{}\n{data}\nstep = [{{ call = \"{call}\" }}]", project.read("s.toml")));
    project.avrct(&["check", "t.toml", "--json"])
}

#[track_caller]
pub fn assert_leaks(ended: Ended) {
    assert_eq!(ended.expect(1).step(0)["verdict"], "leak");
}

const PRELUDE: &str = "#include <stdint.h>
    volatile uint8_t sink;
    typedef const uint8_t *bytes;
    #define ANY ((bytes)(uintptr_t)sink)
    #define LEAK(secret) if ((secret) & 1) { sink = 1; sink = 2; sink = 3; }
    #define APART __attribute__((noinline))\n";

pub fn with_prelude(source: &str) -> String {
    format!("{PRELUDE}{source}\n")
}

#[test]
fn a_clone_is_refused_by_name() {
    let source = with_prelude(
        "static APART uint8_t scan(uint8_t n, bytes a, bytes b)
        { for (uint8_t i = 0; i < n; i++) { sink = b[i]; if (a[i] == 0) return i; } return 9; }
        static APART void unused(bytes x, bytes a, bytes b) { for (uint8_t i = 0; i < sink; i++) { sink = b[i]; LEAK(a[i]) } }
        int main(void) { sink = scan(4, ANY, ANY); sink = scan(4, ANY, ANY); unused(ANY, ANY, ANY); unused(ANY, ANY, ANY); }",
    );
    for (name, flags) in [("f.c", ""), ("f.cpp", ""), ("f.cpp", "-flto"), ("f.cpp", "-g0")] {
        let project = linked(name, &source, flags);
        check(&project, "scan(4u8, secret[4], public[4])").expect(2).says(&["cloned `scan`", ".constprop."]);
        check(&project, "unused(public[4], secret[4], public[4])").expect(2).says(&[".isra."]);
        let clone = project.shell("avr-nm fw.elf | grep -o '[^ ]*scan.*constprop.*'").expect(0).stdout;
        check(&project, &format!("{}(4u8, secret[4], public[4])", clone.trim()))
            .expect(2)
            .says(&["clone of"]);
    }
}

#[test]
fn a_clone_does_not_make_its_original_ambiguous() {
    let source = with_prelude(
        "static APART void scan(uint8_t n, bytes a) { for (uint8_t i = 0; i < n; i++) LEAK(a[i]) }
        void (*volatile hook)(uint8_t, bytes) = scan;
        int main() { for (uint8_t i = 0; i < 200; i++) { scan(1, ANY); scan(1, ANY); } }",
    );
    let project = linked("f.cpp", &source, "-O3");
    project.shell("avr-nm fw.elf").says(&[".constprop."]);
    assert_leaks(check(&project, "scan(4, secret[4])"));
}

#[test]
fn what_llvm_changed_in_place_is_refused() {
    let source = with_prelude(
        "static APART void dropped(bytes x, bytes a, bytes b) { for (uint8_t i = 0; i < sink; i++) { sink = b[i]; LEAK(a[i]) } }
        static APART void promoted(bytes a, bytes b) { uint8_t bit = *a; sink = *b; LEAK(bit) }
        static APART void variadic(bytes a, ...) { sink = 0; LEAK(*a) }
        static APART void intact(bytes a, bytes b) { for (uint8_t i = 0; i < 4; i++) { sink = b[i]; LEAK(a[i]) } }
        #define TWICE(call) call; call;
        int main(void) { TWICE(dropped(ANY, ANY, ANY)) TWICE(promoted(ANY, ANY)) TWICE(variadic(ANY, 1)) TWICE(intact(ANY, ANY)) }",
    );
    for flags in ["\"-O3\"", "\"-O3\", \"-flto\"", "\"-O3\", \"-g0\"", "\"-O3\", \"-gline-tables-only\""] {
        let project = built("f.c", &source, &format!("build.flags = [{flags}]"));
        for call in ["dropped(&text, &key, &text)", "variadic(&key)"] {
            check_step(&project, call).expect(2).says(&["cannot call", "parameter"]);
        }
        // Whether a pointer becomes a value differs between versions of clang.
        let promoted = check_step(&project, "promoted(&key, &key)");
        if promoted.status != 2 {
            assert_leaks(promoted);
        }
        if !flags.contains("-g") {
            assert_leaks(check_step(&project, "intact(&key, &text)"));
        }
    }
}

const CLASSES: &str = "struct Tag { uint8_t a, b; ~Tag() { sink = 0; } };
    struct Holder { Tag tag; };
    struct Plain { uint8_t a, b; ~Plain() = default; };
    struct Large { uint8_t all[12]; };
    struct Box { uint8_t mask; Tag seal(bytes key); };
    #define BODY(type) { type result; *(uint8_t *)&result = nonce[0]; LEAK(key[0]) return result; }
    Tag seal(bytes nonce, bytes key) BODY(Tag)
    Holder held(bytes nonce, bytes key) BODY(Holder)
    Plain plain(bytes nonce, bytes key) BODY(Plain)
    Large large(bytes nonce, bytes key) BODY(Large)
    Tag Box::seal(bytes key) { bytes nonce = &mask; BODY(Tag) }
    void takes(Holder holder, bytes text) { sink = text[0]; LEAK(holder.tag.a) }
    template <class... Rest> void pack(bytes text, Rest... rest) { bytes all[] = {rest...}; sink = *text; LEAK(*all[0]) }
    template void pack<bytes>(bytes, bytes);
    int main() {}";

#[test]
fn hidden_pointers_are_arguments() {
    let source = with_prelude(CLASSES);
    for toolchain in ["gcc", "llvm"] {
        let project = built(
            "f.cpp",
            &source,
            &format!("build.toolchain = \"{toolchain}\"\nbuild.flags = [\"-std=c++11\"]"),
        );
        for function in ["seal", "held", "large", "Box::seal"] {
            check_step(&project, &format!("{function}(&text, &key)"))
                .expect(2)
                .says(&["takes 3 arguments", "for its result"]);
            assert_leaks(check_step(&project, &format!("{function}(&out, &text, &key)")));
        }
        check_step(&project, "large(&text, &text, &key)").expect(2).says(&["must point to 12 bytes"]);
        check_step(&project, "Box::seal(&key)").expect(2).says(&["then `this`"]);
        check_step(&project, "plain(&out, &text, &key)").expect(2).says(&["takes 2 arguments"]);
        for call in ["plain(&text, &key)", "pack<unsigned char const*>(&text, &key)"] {
            assert_leaks(check_step(&project, call));
        }
        match toolchain {
            "gcc" => assert_leaks(check_step(&project, "takes(&key, &text)")),
            _ => _ = check_step(&project, "takes(&key, &key)").expect(2).says(&["a struct by value"]),
        }
    }
}

#[test]
fn a_hidden_pointer_is_found_with_little_dwarf_or_none() {
    for (flags, refusal) in [("-O0", "takes 3 arguments"), ("-g0", "uses an argument after those")] {
        let project = linked("f.cpp", &with_prelude(CLASSES), flags);
        check(&project, "seal(public[4], secret[4])").expect(2).says(&[refusal]);
        assert_leaks(check(&project, "seal(out[2], public[4], secret[4])"));
    }
    let unoptimized = linked("f.cpp", &with_prelude(CLASSES), "-O0");
    check(&unoptimized, "plain(out[2], public[4], secret[4])").expect(2).says(&["DWARF does not tell"]);
}

#[test]
fn a_struct_by_value_is_passed_as_its_compiler_takes_it_or_refused() {
    let source = with_prelude(
        "struct pair { uint8_t a, b; }; struct word { uint16_t only; };
        void two(struct pair pair, bytes key, bytes text) { sink = pair.a + pair.b + *text; LEAK(*key) }
        void one(struct word word, bytes key) { sink = word.only; LEAK(*key) }",
    );
    let with =
        |toolchain| built("f.c", &source, &format!("build.toolchain = \"{toolchain}\"\ndata.pair.len = 2"));
    assert_leaks(check_step(&with("gcc"), "two(pair, &key, &text)"));
    check_step(&with("llvm"), "two(pair, &key, &key)").expect(2).says(&["a struct by value"]);
    assert_leaks(check_step(&with("llvm"), "one(pair, &key)"));
}

#[test]
fn a_parameter_outside_its_register_is_refused() {
    // clang 19 leaves the unused parameter out of DWARF, and later versions list it.
    let source =
        with_prelude("struct Empty {}; void f(Empty, bytes key, bytes text) { sink = *text; LEAK(*key) }");
    check_step(&built("f.cpp", &source, ""), "f(&text, &key)").expect(2).says(&["`f`", "takes"]);
}

#[test]
fn the_address_of_a_secret_is_not_taken_for_its_value() {
    let source = with_prelude(
        "void value(uint16_t key, bytes more) { sink = *more; LEAK(key) }
        void address(uintptr_t key) { LEAK(*(bytes)key) }
        int main(void) {}",
    );
    let project = linked("f.c", &source, "");
    check(&project, "value(secret[2], secret[2])").expect(2).says(&["argument 1 of `value` is no pointer"]);
    assert_leaks(check(&project, "address(secret[2])"));
}

#[test]
fn a_byte_is_widened_for_a_variadic_function() {
    let source = "#include <stdarg.h>
        int sum(int first, ...) { va_list rest; va_start(rest, first); first += va_arg(rest, int); return first + va_arg(rest, int); }";
    let steps = "data.byte.value = 200\ndata.small = { type = \"i8\" }
        step = [{ call = \"sum(1, byte, 1000)\", expect.return = 1201 }, { call = \"sum(1, -3i8, 1000)\", expect.return = 998 }]";
    let project = built("f.c", source, steps);
    project.avrct(&["run", "s.toml"]).expect(0);
    project.edit("s.toml", "-3i8", "small");
    project.avrct(&["run", "s.toml"]).expect(2).says(&["C widens `small`"]);
}
