//! Known-answer files: their forms, their errors, and the runs that they give.

use serde_json::{Value, json};

use crate::support::manual::{assert_transcript, blocks};
use crate::support::{Ended, Project, items};

const GUIDE: &str = "docs/guide/vectors.md";

/// The guide's cipher and scenario, with these records.
fn project(records: &str) -> Project {
    let [source, scenario] = ["c", "toml"].map(|language| blocks(GUIDE, language).remove(0));
    Project::new(&[("seal.c", &source), ("seal.toml", &scenario), ("kat.rsp", records)])
}

/// The key, text and sealed text of a record.
fn record(number: usize) -> [String; 3] {
    let key = (number as u32).wrapping_mul(0x9e37_79b9).to_le_bytes();
    let text: Vec<_> = (0..number % 33).map(|index| (index * 7 + number) as u8).collect();
    let sealed: Vec<_> = text.iter().zip(key.iter().cycle()).map(|(a, b)| a ^ b).collect();
    [&key[..], &text, &sealed].map(hex::encode_upper)
}

fn records(count: usize) -> String {
    let text = |number| {
        let [key, text, sealed] = record(number);
        format!("Count = {number}\nKey = {key}\nPT = {text}\nCT = {sealed}\n\n")
    };
    (0..count).map(text).collect()
}

pub(super) fn lines(ended: &Ended) -> Vec<Value> {
    ended.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn each(project: &Project) -> Vec<Value> {
    lines(&project.shell("avrct run seal.toml --each").expect(0))
}

#[test]
fn the_guide_leads_to_the_wrong_record_and_its_command_replays_it() {
    let project = project(&blocks(GUIDE, "text")[0]);
    assert_transcript(&project, &blocks(GUIDE, "console")[0]);
    let mismatch = project.shell("avrct run seal.toml --json").expect(1).step(0)["mismatches"][0].take();
    let alone = project.shell(&format!("{} --json", mismatch["replay"].as_str().unwrap())).expect(1);
    assert_eq!(
        (&alone.step(0)["mismatches"][0], &alone.json()["scenarios"][0]["runs"]),
        (&mismatch, &json!(1))
    );
    project.shell("avrct run seal.toml --run 2").expect(0).says(&["run 2 alone"]);
    for command in ["run", "profile"] {
        project.shell(&format!("avrct {command} seal.toml --run 4")).expect(2).says(&["seal has 3 runs"]);
    }
    project.shell("avrct report seal.toml -o out --junit junit.xml").expect(1);
    for file in ["out/index.html", "out/index.md", "junit.xml"] {
        assert!(project.read(file).contains("avrct run seal.toml --run 3"), "{file}");
    }
    project.edit("kat.rsp", "CT = 0100030204", "CT = 0100030205");
    project.shell(&blocks(GUIDE, "sh")[0]).expect(0);
    assert_eq!(project.read("runs.jsonl").lines().count(), 3);
}

#[test]
fn each_run_has_its_records_bytes_and_length() {
    let runs = each(&project(&records(40)));
    assert_eq!(runs.len(), 40);
    for (number, run) in runs.iter().enumerate() {
        let [key, text, sealed] = record(number).map(|hex| hex.to_lowercase());
        assert_eq!(
            run["data"],
            json!({ "key": key, "text": format!("{text:0<64}"), "out": format!("{sealed:0<128}") })
        );
        assert_eq!((&run["run"], &run["lengths"]["text"]), (&json!(number + 1), &json!(number % 33)));
    }
}

#[test]
fn every_way_to_save_the_file_gives_the_same_runs() {
    let (clean, project) = (records(5), project(&records(5)));
    let expected = each(&project);
    let as_json = (0..5).map(record).map(|[key, text, sealed]| {
        format!("{}\n", json!({ "key": hex::decode(key).unwrap(), "pt": text, "ct": sealed, "note": null }))
    });
    let as_json: String = as_json.collect();
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t\n"),
        clean.to_lowercase(),
        clean.replace(" = ", "=").trim_end().to_owned(),
        clean.replace("Count", "# Count"),
        format!("\u{feff}# CAVS 11.1\n\n[ENCRYPT]\n\n{}", clean.replace("Count = 3", "[DECRYPT]\nCount = 3")),
        format!("\u{feff}\r\n{}", as_json.replace('\n', "\r\n")),
        as_json,
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        project.write("kat.rsp", &bytes);
        assert_eq!(each(&project), expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn nists_empty_messages_shared_keys_and_decimal_lengths_are_read_as_meant() {
    let project = project(
        "[L = 32]\n\nLen = 0\nKey = 01020304\nMsg = 00\nCT =\n\nLen = 8\nKey = 01020304\nMsg = 00\nCT = 01\n",
    );
    project.edit("seal.toml", "\"PT\"", "\"Msg\"");
    let lengths = |project| Vec::from_iter(each(project).iter().map(|run| run["lengths"]["text"].clone()));
    assert_eq!(lengths(&project), [0, 1]);

    let section = |length, key, text, sealed| {
        format!("[Plen = {length}]\n\nKey = {key}\n\nCount = 0\nPayload = {text}\nCT = {sealed}\n\n")
    };
    project.write(
        "kat.rsp",
        format!(
            "Tlen = 16\n\n{}{}",
            section(0, "01020304", "00", ""),
            section(2, "10203040", "0102", "1122")
        ),
    );
    project.edit("seal.toml", "\"Msg\"", "\"Payload\"");
    project.edit("seal.toml", "[data]", "[data]\ntag = { from = \"Tlen\", type = \"u16\", decimal = true }");
    assert_eq!(lengths(&project), [0, 2]);
    assert_eq!(each(&project)[1]["data"]["tag"], "1000");
    project.edit("seal.toml", ", decimal = true", "");
    project.shell("avrct run seal.toml").expect(2).says(&["kat.rsp:1", "`decimal = true`"]);
}

#[test]
fn a_bad_record_is_named_by_its_line() {
    let project = project("");
    let good = "Count = 0\nKey = 00010203\nPT = 00\nCT = 00\n";
    let json = r#"{"Key": "00010203", "PT": "00", "CT": "00"}"#;
    for (text, line, cause) in [
        (format!("{good}\nKey = 00010203\nPT = 0g\nCT = 00"), 7, "'g' is not a hex digit"),
        (format!("{good}\nKey = 00010203\nPT = 00\nCT = 000"), 8, "not a whole number of bytes"),
        (format!("{good}\n\nCount = 1\nKey = 00010203\nPT = 00"), 7, "has no `CT`"),
        (format!("{good}\nCount = 1"), 6, "has no `Key`"),
        (format!("Key = 00010203\nPT = 00\n\n{good}"), 1, "has no `CT`"),
        (format!("{good}{good}"), 6, "an empty line parts two records"),
        (format!("{good}0011\n"), 5, "not `Name = value`"),
        (format!("{good}\nKey = 00010203\nPT = 00\nCT = {}", "00".repeat(65)), 6, "`out` has room for 64"),
        (format!("{good}\nKey = 00010203\nCT =\nPT = {}", "00".repeat(65_536)), 6, "room for 65535"),
        (format!("{json}\n{}", &json[..20]), 2, "no JSON record"),
        (format!("{json}\n\n{}", json.replace("\"00\",", "[256],")), 3, "256 does not fit in u8"),
        (json.replace("\"00\",", "null,"), 1, "expected a hex string"),
        (json.replace("\"CT\"", "\"PT\""), 1, "a second `PT`"),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            project.write("kat.rsp", text.replace('\n', ending));
            project.shell("avrct run seal.toml").expect(2).says(&[&format!("kat.rsp:{line}: "), cause]);
        }
    }
    project.write("kat.rsp", "# Nothing yet.\n");
    project.shell("avrct run seal.toml").expect(2).says(&["has no records"]);
}

#[test]
fn vectors_that_would_check_less_than_they_seem_to_are_refused_or_warned_of() {
    let project = project(&records(3));
    project.shell("avrct run seal.toml --runs 2").expect(0).says(&["leaves out 1 of the 3 records"]);
    let scenario = project.read("seal.toml");
    project.edit("seal.toml", "vectors = \"kat.rsp\"", "");
    project.shell("avrct run seal.toml").expect(2).says(&["`from` needs a file of vectors"]);
    project.write("seal.toml", scenario.replace("expect", "# expect").replace("from = ", "len = 4 } # "));
    project.shell("avrct run seal.toml").expect(2).says(&["nothing is taken from kat.rsp"]);
}

#[test]
fn a_file_on_the_command_line_serves_every_variant_even_from_a_pipe() {
    let project = project("");
    let variants = "[[variant]]\nname = \"a\"\n[[variant]]\nname = \"b\"\n";
    project.write("seal.toml", project.read("seal.toml") + variants);
    project.write("other file.rsp", records(4));
    let runs =
        lines(&project.shell("cat other* | avrct run seal.toml --vectors /dev/stdin --each").expect(0));
    let order: Vec<_> =
        runs.iter().map(|run| format!("{}{}", run["variant"].as_str().unwrap(), run["run"])).collect();
    assert_eq!(order.concat(), "a1a2a3a4b1b2b3b4");
    project.edit("other file.rsp", "Count = 3\nKey = ", "Count = 3\nKey = FFFFFFFF\nOld = ");
    let failed = project.shell("avrct run seal.toml --vectors other* --json").expect(1).step(0);
    project.shell(failed["mismatches"][0]["replay"].as_str().unwrap()).expect(1).says(&["other file.rsp:16"]);
}

#[test]
fn a_length_fits_its_parameter_and_follows_set() {
    let source = "unsigned long long wide(char a, unsigned long long n) { return n + a; }\nint narrow(unsigned char n) { return n; }";
    let scenario = "vectors = \"v.jsonl\"\nbuild.sources = [\"f.c\"]\ndata.m.from = \"m\"\ndata.fixed.len = 7\nstep = [\
        { call = \"wide(0, len(m))\", expect = { return = { from = \"n\" } } },\
        { call = \"narrow(len(m))\", expect = { return = { from = \"n\" } } },\
        { call = \"narrow(len(fixed))\", expect = { return = 7 } }]";
    let vectors = "{\"m\": \"aabbcc\", \"n\": 3}\n{\"m\": \"\", \"n\": 0}\n";
    let project = Project::new(&[("f.c", source), ("s.toml", scenario), ("v.jsonl", vectors)]);
    for device in ["atmega328p"].into_iter().chain(cfg!(feature = "cortex-m").then_some("stm32f407")) {
        let report = project.shell(&format!("avrct run s.toml --device {device} --json")).expect(0).json();
        assert_eq!(report["scenarios"][0]["buffer_bytes"], 10);
    }
    let run = |options: &str| project.shell(&format!("avrct run s.toml --device atmega328p {options}"));
    let set = run("--run 1 --set m=0102 --json").expect(1);
    assert_eq!((&set.step(1)["return"], &set.step(1)["data"]["m"]), (&json!(2), &json!("010200")));
    run("--set m=01020304").expect(2).says(&["has 3 bytes, not 4"]);
    project.write("v.jsonl", format!("{vectors}{}", json!({ "m": "00".repeat(256), "n": 256 })));
    run("").expect(2).says(&["`m` has up to 256 bytes", "as u8"]);
}

#[test]
fn each_length_is_measured_while_the_other_stays() {
    // From the manual's table: `subi` takes 1 cycle and a taken `brcc` 2.
    let source = ".global two\ntwo: subi r24, 1\nbrcc two\n1: nop\nnop\nsubi r22, 1\nbrcc 1b\nret\n";
    let scenario = "device = \"atmega328p\"\nbuild.sources = [\"f.S\"]\nvectors = \"kat.txt\"\n\
        data = { a.from = \"PT\", b.from = \"AD\" }\nstep = [{ call = \"two(len(a), len(b))\" }]";
    let project = Project::new(&[("f.S", source), ("s.toml", scenario)]);
    let slopes = |pairs: Vec<(usize, usize)>| {
        let record = |(a, b): (usize, usize)| format!("PT = {}\nAD = {}\n\n", "00".repeat(a), "00".repeat(b));
        project.write("kat.txt", pairs.into_iter().map(record).collect::<String>());
        let step = project.shell("avrct run s.toml --json").expect(0).step(0);
        Value::from_iter(
            items(&step["by_length"])
                .iter()
                .map(|cost| json!([cost["length"], cost["cycles_per_byte"], cost["with"]])),
        )
    };
    let grid = (0..4).flat_map(|a| (0..4).map(move |b| (a, b))).collect();
    assert_eq!(slopes(grid), json!([["len(a)", 3.0, { "len(b)": 0 }], ["len(b)", 5.0, { "len(a)": 0 }]]));
    assert_eq!(slopes(vec![(0, 0), (1, 1), (2, 2)]), json!([["len(a) + len(b)", 4.0, {}]]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_hundred_thousand_records_take_less_memory_than_their_file() {
    let project = project(&records(33));
    project.shell("avrct run seal.toml").expect(0);
    let few = crate::support::peak_memory(&project, "run seal.toml --jobs 2 --runs 20000");
    let text = records(100_000);
    project.write("kat.rsp", &text);
    let many = crate::support::peak_memory(&project, "run seal.toml --jobs 2");
    assert!(many < few + text.len() as u64 / 1024, "{many} kB against {few}, for {} bytes", text.len());
    project.write("kat.rsp", text + "Key = 00000000\nPT = 01\nCT = 02\n");
    project.shell("avrct run seal.toml --run 100001").expect(1).says(&["kat.rsp:500001"]);
}
