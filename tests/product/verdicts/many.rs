//! Many entries, steps and findings.

use serde_json::json;

use super::{check, project};
use crate::support::{items, replay_witness};

const SOURCE: &str = "#include <stdint.h>
volatile uint8_t sink;
void wait_for(uint8_t x) { for (x &= 7; x; x--) sink = x; }
void wait_if_equal(uint32_t x) { if (x == 0x5eed1234) { sink = 1; sink = 2; sink = 3; } }
static uint8_t kept;
void keep(uint8_t x) { kept = x; }
void wait_for_kept(void) { wait_for(kept); }
void divide(uint16_t x)
{
    sink = x / (sink + 3);
    sink = x / (sink + 5);
    sink = x / (sink + 7);
}
";

#[test]
fn a_finding_names_only_its_own_secret() {
    for secret in [false, true] {
        let entries: String =
            (0..70).map(|number| format!("data.e{number} = {{ secret = {secret} }}\n")).collect();
        let keys = format!("{entries}data.key.secret = true\nstep = [{{ call = \"wait_for(key)\" }}]");
        let step = check(&project("s.c", SOURCE, &keys), &[]).expect(1).step(0);
        assert_eq!((&step["secrets"], &step["findings"][0]["secrets"]), (&json!(["key"]), &json!(["key"])));
    }
}

#[test]
fn a_late_step_is_searched_as_well_as_the_first_and_says_no_more() {
    let early = "[[step]]\ncall = \"wait_for(key)\"\n".repeat(30);
    let late = ["wait_if_equal(word)", "keep(key)", "wait_for_kept()"]
        .map(|call| format!("[[step]]\ncall = \"{call}\"\n"));
    let keys = format!(
        "data.key.secret = true\ndata.word = {{ type = \"u32\", secret = true }}\n{early}{}",
        late.concat()
    );
    let project = project("s.c", SOURCE, &keys);
    let ended = project.avrct(&["check", "s.toml", "--json"]).expect(1);
    for index in [29, 30, 32] {
        replay_witness(&project, &["s.toml"], index, &ended.step(index)["witness"]);
    }
    let assumptions = |index| items(&ended.step(index)["assumptions"]).len();
    assert_eq!(assumptions(29), assumptions(9));
    super::assert_assumes(&ended.step(29), "25 earlier steps");
    assert_eq!(project.avrct(&["check", "s.toml", "--json", "--jobs", "1"]).stdout, ended.stdout);
}

#[test]
fn calls_of_one_helper_are_one_error() {
    let keys = "build.toolchain = \"gcc\"\ndata.x = { type = \"u16\", secret = true }\nstep = [{ call = \"divide(x)\" }]";
    let project = project("s.c", SOURCE, keys);
    assert_eq!(items(&check(&project, &[]).expect(1).step(0)["findings"]).len(), 3);
    let ended = project.avrct(&["check", "s.toml"]).says(&["s.c:10", "s.c:11", "s.c:12"]);
    assert_eq!(ended.stdout.matches("error[").count(), 1, "{}", ended.stdout);

    // A new call must not hide under one that a baseline tolerates.
    project.avrct(&["check", "s.toml", "--baseline", "b.json", "--update-baseline"]).expect(0);
    project.edit("s.c", "+ 7", "+ 9");
    let text = project.avrct(&["check", "s.toml", "--baseline", "b.json"]).expect(1).stdout;
    assert!(text[text.find("error[").unwrap()..text.find("warning[").unwrap()].contains("s.c:12"), "{text}");
}

#[test]
fn confirmed_leaks_come_first_and_the_rest_are_folded() {
    // The proof cannot see that each of these tests the same value twice.
    let doubtful = (0..6).map(|number| {
        format!("__attribute__((noinline)) void g{number}(volatile uint8_t x) {{ if ((uint8_t)(x + 1) == x) {{ sink = {number}; sink = 9; }} }}\n")
    });
    let calls: String = (0..6).map(|number| format!("g{number}(x); ")).collect();
    let source =
        format!("{SOURCE}{}void f(uint8_t x) {{ {calls}wait_for(x); }}", doubtful.collect::<String>());
    let project = project(
        "s.c",
        &source,
        "build.toolchain = \"gcc\"\ndata.x.secret = true\nstep = [{ call = \"f(x)\" }]",
    );
    let ended =
        project.avrct(&["check", "s.toml"]).expect(1).says(&["6 more findings with no witness", "in `g5`"]);
    assert_eq!(ended.stdout.matches("error[").count(), 1, "{}", ended.stdout);
    assert!(ended.stdout.contains("error[branch]: a branch in `wait_for`"), "{}", ended.stdout);
}
