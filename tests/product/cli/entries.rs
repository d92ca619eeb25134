//! Entries that are misspelt, or too many.

use serde_json::json;

use super::{project, run};

#[test]
fn hex_that_looks_like_a_number_gets_a_warning() {
    let with = |keys: &str, expect: &str| {
        run(
            &project(&format!(
                "data.x = {{ {keys} }}\nstep = [{{ call = \"empty()\", expect = {{ {expect} }} }}]"
            )),
            &[],
        )
        .expect(0)
    };
    with("type = \"u16\", hex = \"0x1234\"", "x = 0x3412").says(&["is the u16 0x3412", "`value = 0x1234`"]);
    with("type = \"u16\", sweep = [\"0x1234\"]", "").says(&["as 0x1234, without quotes"]);
    with("type = \"u16\", value = 0x3412", "x = \"0x1234\"").says(&["as 0x1234, without quotes"]);
    for keys in ["hex = \"0x1234\"", "type = \"u16\", hex = \"0x12 0x34\"", "type = \"u16\", hex = \"1234\""]
    {
        assert_eq!(with(keys, "").json()["scenarios"][0]["warnings"], json!([]), "{keys}");
    }
}

#[test]
fn entries_past_the_limit_are_refused_in_little_memory() {
    let entries: String = (0..40_000).map(|number| format!("x{number}.len = 65535\n")).collect();
    let project = project(&format!("step = [{{ call = \"empty()\" }}]\n[data]\n{entries}"));
    project.avrct(&["build", "s.toml", "-o", "out"]).expect(0);
    project.edit("s.toml", "build.sources = [\"f.c\"]", "firmware = \"out/s.elf\"");
    project.shell("ulimit -v 1000000; avrct run s.toml --jobs 1").expect(2).says(&["the limit of 4 MB"]);
}
