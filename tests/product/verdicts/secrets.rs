//! What is secret when: byte ranges, value ranges, stubs, and what one step leaves to the next.

use serde_json::json;

use super::{WITHOUT_SOLVER, assert_assumes, check, project};
use crate::support::Project;

const SOURCE: &str = "#include <stdint.h>
#include <string.h>
volatile uint8_t sink;
static uint8_t hidden, flag;
void wait_for(const uint8_t *x) { for (uint8_t i = *x; i; i--) sink = 0; }
void wait_for_flash(const __flash uint8_t *x) { for (uint8_t i = *x; i; i--) sink = 0; }
void wait_for_value(uint8_t x) { wait_for(&x); }
uint8_t first(const uint8_t *x) { return *x; }
void if_large(const int16_t *x) { if (*x > 1664 || *x < -1664) { sink = 1; sink = 2; sink = 3; } }
void keygen(uint8_t *pk, uint8_t *sk, const uint8_t *seed) { *pk = seed[0] ^ seed[1]; *sk = seed[0] & 15; }
void if_invalid(const uint8_t *sk) { if ((*sk ^ sk[1]) > 15) { sink = 1; sink = 2; sink = 3; } }
void both(const uint8_t *a, const uint8_t *b) { wait_for(a); wait_for(b); }
void public_in_disguise(const uint8_t *pk, volatile uint8_t *sk) { wait_for_value(*pk ^ *sk ^ (uint8_t)~*sk); }
void remember(const uint8_t *x) { hidden = *x; }
void recall(void) { wait_for(&hidden); }
void set_flag(const uint8_t *x) { if (*x == 77) { flag = 9; sink = 1; } }
void use_flag(void) { wait_for(&flag); }
__attribute__((noinline, weak)) void randombytes(uint8_t *p, uint32_t n) { while (n--) *p++ = sink; }
void draw(void) { uint8_t x[2]; randombytes(x, 2); wait_for(x + 1); }
void look_up_twice(volatile uint8_t *table, const uint8_t *x, uint8_t stored) {
    for (volatile uint8_t round = 0; round < 2; round++) { wait_for_value(table[*x & 3]); if (stored) table[2] = stored; }
}
void substitute(const volatile uint8_t *table, const uint8_t *x) { for (volatile uint8_t i = 0; i < 5; i++) sink = table[*x & 3]; }
void copy_twice(const uint8_t *table, const uint8_t *x, uint8_t *out, uint8_t n) {
    memcpy(out, table + (*x & 3), n);
    memcpy(out + 1, table + (*x & 3), n);
    sink = 0;
}
void sixth(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e, uint8_t x) { sink = a + b + c + d + e; wait_for(&x); }
";

fn with(keys: &str) -> Project {
    project("s.c", SOURCE, keys)
}

#[track_caller]
fn verdicts(keys: &str) -> Vec<String> {
    let report = check(&with(keys), &[]).json();
    crate::support::items(&report["scenarios"][0]["steps"])
        .iter()
        .map(|step| step["verdict"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn only_the_named_bytes_are_secret() {
    let keys = |offset| {
        format!(
            "data.x = {{ len = 4, secret = [[0, 1]] }}\nstep = [{{ call = \"first(&x)\" }}, {{ call = \"wait_for(&x+{offset})\" }}]"
        )
    };
    assert_eq!(verdicts(&keys(2))[1], "constant-time");
    let witness = check(&with(&keys(1)), &[]).expect(1).step(1)["witness"].take();
    assert_eq!(witness[0]["set"]["x"].as_str().unwrap()[4..], witness[1]["set"]["x"].as_str().unwrap()[4..]);
}

#[test]
fn given_contents_do_not_narrow_the_proof() {
    assert_eq!(
        verdicts("data.x = { hex = \"00\", secret = true }\nstep = [{ call = \"wait_for(&x)\" }]"),
        ["leak"]
    );
}

#[test]
fn a_range_bounds_the_proof_and_the_witness() {
    let keys = |high| {
        format!(
            "data.x = {{ type = \"i16\", secret = true, range = [-1664, {high}] }}\nstep = [{{ call = \"if_large(&x)\" }}]"
        )
    };
    assert_eq!(verdicts(&keys(1664)), ["constant-time"]);
    assert_eq!(check(&with(&keys(1665)), &[]).step(0)["witness"][1]["set"]["x"], "8106");
    with(&keys(1664)).avrct(&["check", "s.toml", "--set", "x=8106"]).expect(2).says(&["outside its range"]);
}

#[test]
fn secrets_arrive_in_registers_on_the_stack_in_flash_and_in_structs() {
    for keys in [
        "data.x = { secret = true }\nstep = [{ call = \"wait_for_value(x)\" }]",
        "build.toolchain = \"gcc\"\ndata.x = { secret = true }\nstep = [{ call = \"sixth(1, 2, 3, 4, 5, x)\" }]",
        "data.x = { secret = true, memory = \"flash\" }\nstep = [{ call = \"wait_for_flash(&x)\" }]",
        "data.x = { secret = true, symbol = \"sink\" }\nstep = [{ call = \"wait_for(&x)\" }]",
        "data.x = { secret = true }\ndata.n = {}\ndata.s = { fields = [\"n\", \"x\"] }\nstep = [{ call = \"wait_for(&s+1)\" }]",
    ] {
        assert_eq!(verdicts(keys), ["leak"], "{keys}");
    }
}

#[test]
fn copies_keep_secrecy() {
    let keys = |more| {
        let data = "data.x = { secret = true }\ndata.r = {}\ndata.f = { memory = \"flash\" }";
        format!(
            "{data}\nstep = [{{ call = \"first(&x)\", copy = {{ r = \"return\", f = \"r\" }}{more} }}, {{ call = \"wait_for_flash(&f)\" }}]"
        )
    };
    assert_eq!(verdicts(&keys(""))[1], "leak");
    assert_eq!(verdicts(&keys(", declassify = [\"f\"]"))[1], "constant-time");
}

const KEYGEN: &str = "data.seed = { len = 2, secret = true }\ndata.pk = {}\ndata.sk = { len = 2 }
    [[step]]\ncall = \"keygen(&pk, &sk, &seed)\"\ndeclassify = [\"pk\"]\n[[step]]\nname = \"use\"\n";

#[test]
fn a_declassified_output_is_public_and_said_to_be() {
    let step = check(&with(&format!("{KEYGEN}call = \"wait_for(&pk)\"")), &["--runs", "5"]).expect(0).step(1);
    assert_ne!(
        step["cycles"]["min"], step["cycles"]["max"],
        "cycles that differ between runs are no witness"
    );
    assert_assumes(&step, "`keygen` made `pk` public");
}

#[test]
fn a_witness_holds_published_values_fixed() {
    let witness =
        check(&with(&format!("{KEYGEN}call = \"both(&pk, &sk)\"")), &[]).expect(1).step(1)["witness"].take();
    assert!(witness[0]["set"]["use.pk"].is_string());
    assert_eq!(witness[0]["set"]["use.pk"], witness[1]["set"]["use.pk"]);
    let disguised = with(&format!("{KEYGEN}call = \"public_in_disguise(&pk, &sk)\""));
    assert_eq!(check(&disguised, WITHOUT_SOLVER).step(1)["verdict"], "unproven");
    check(&disguised, &[]).expect(0);
}

#[test]
fn a_secret_that_a_step_made_takes_only_values_that_it_makes() {
    let from_public_seed = KEYGEN.replace("secret = true", "random = true") + "secret = [\"sk\"]\n";
    assert_eq!(verdicts(&format!("{from_public_seed}call = \"if_invalid(&sk)\""))[1], "unproven");
    let witness = check(&with(&format!("{from_public_seed}call = \"wait_for(&sk)\"")), &[]).expect(1).step(1)
        ["witness"]
        .take();
    assert_eq!(witness[0]["set"]["seed"], witness[1]["set"]["seed"]);
    assert!(witness[1]["set"]["use.sk"].as_str().unwrap().starts_with('0'));
}

#[test]
fn a_secret_kept_in_static_data_is_followed() {
    assert_eq!(
        verdicts("data.x = { secret = true }\nstep = [{ call = \"remember(&x)\" }, { call = \"recall()\" }]"),
        ["constant-time", "leak"]
    );
}

#[test]
fn a_step_that_was_not_proved_taints_what_it_could_write() {
    let project = with(
        "data.x = { hex = \"00\", secret = true }\nstep = [{ call = \"set_flag(&x)\", verdict = \"leak\" }, { call = \"use_flag()\" }]",
    );
    let step = check(&project, &[]).expect(1).step(1);
    assert_ne!(step["verdict"], "constant-time");
    assert_assumes(&step, "`set_flag` was not proved");
    let passed = "data.x = { secret = true }\ndata.p = { value = 3 }\nstep = [{ call = \"both(&x, &p)\" }, { call = \"wait_for(&p)\" }]";
    assert_eq!(check(&with(passed), WITHOUT_SOLVER).step(1)["verdict"], "unproven");
    // The solver follows every arm of the first step, and none writes `p`.
    assert_eq!(verdicts(passed), ["leak", "constant-time"]);
    assert_eq!(
        verdicts(&passed.replace("&p)\" },", "&p)\", declassify = [\"p\"] },")),
        ["leak", "constant-time"]
    );
}

#[test]
fn a_stub_is_a_seeded_source() {
    let project = with("stub.randombytes = { fill = \"secret\" }\nstep = [{ call = \"draw()\" }]");
    let step = check(&project, &[]).expect(1).step(0);
    assert_eq!(step["findings"][0]["secrets"], json!(["randombytes"]));
    assert_ne!(step["witness"][0]["set"]["randombytes"], step["witness"][1]["set"]["randombytes"]);
    assert_assumes(&step, "`randombytes` is a stub");
    project.edit("s.toml", "\"secret\"", "\"public\"");
    project.avrct(&["check", "s.toml"]).expect(2).says(&["no step reads a secret"]);
}

#[test]
fn a_secret_that_no_step_reads_is_a_mistake() {
    let project = with("data.x = { secret = true }\ndata.p = {}\nstep = [{ call = \"first(&p)\" }]");
    project.avrct(&["check", "s.toml"]).expect(2).says(&["s.toml", "no step reads a secret"]);
    project.avrct(&["run", "s.toml"]).expect(0);
}

#[test]
fn the_worst_run_decides() {
    let source = ".global f\nf: tst r22\nbreq 1f\nsbrc r24, 0\nadiw r30, 1\n1: ret\n";
    let keys =
        "data.x = { secret = true }\ndata.mode = { sweep = [0, 0, 1] }\nstep = [{ call = \"f(x, mode)\" }]";
    let project = project("f.S", source, keys);
    check(&project, &["--runs", "2"]).expect(0);
    assert_eq!(check(&project, &[]).expect(1).step(0)["witness"][0]["set"]["mode"], "01");
}

#[test]
fn a_table_in_sram_is_looked_at_again_after_a_store_to_it() {
    let keys = |stored| {
        format!(
            "data.table = {{ hex = \"01010101\" }}\ndata.x = {{ hex = \"00\", secret = true }}
            step = [{{ call = \"look_up_twice(&table, &x, {stored})\" }}]"
        )
    };
    assert_eq!([0, 9].map(|stored| verdicts(&keys(stored)).remove(0)), ["constant-time", "leak"]);
}

#[test]
fn a_repeated_look_up_is_counted_for_its_own_step_and_caller() {
    let keys = r#"data = { table = { hex = "01010101" }, x = { hex = "00", secret = true }, out = { len = 2 } }
        step = [
            { name = "first", call = "substitute(&table, &x)" },
            { name = "second", call = "substitute(&table, &x)" },
            { call = "copy_twice(&table, &x, &out, 1)" },
        ]"#;
    let report = check(&with(keys), &[]).expect(0);
    let counts = [0, 1, 2].map(|step| {
        let step = report.step(step);
        crate::support::items(&step["findings"])
            .iter()
            .map(|finding| finding["count"].clone())
            .collect::<Vec<_>>()
    });
    assert_eq!(json!(counts), json!([[5], [5], [1, 1]]));
}
