//! `avrct report`: what the page says, what its plots show, and that users' text stays text.

use std::collections::BTreeMap;

use pulldown_cmark::{Event, Options, Parser, Tag};
use roxmltree::Document;

use crate::support::{Project, items};

/// Each function that branches pays three NOPs on one arm.
const SOURCE: &str = r#"#include <stdint.h>
#include "avrct.h"
#define PAY() __asm__ volatile("nop\n nop\n nop")
void odd(uint8_t x)
{
    if (x & 1) /* here */
        PAY();
}
uint8_t by_public(uint8_t x, uint8_t rounds) { for (; rounds; rounds--) PAY(); return x ^ 1; }
void released(uint8_t x) { uint8_t bit = x & 1; AVRCT_DECLASSIFY(bit, "it is sent"); if (bit) PAY(); }
void derive(uint8_t *key, uint8_t x) { *key = x << 1; }
void by_key(const uint8_t *key) { if (*key & 1) PAY(); }
void by_key_bit(const uint8_t *key) { if (*key & 2) PAY(); }
"#;

fn project(keys: &str) -> Project {
    let head = "device = \"atxmega128a1\"\nbuild.sources = [\"f.c\"]\ndata.x = { secret = true }\n";
    Project::new(&[("f.c", SOURCE), ("s.toml", &format!("{head}{keys}"))])
}

fn files(project: &Project, folder: &str) -> BTreeMap<String, String> {
    let names = project
        .path(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.map(|name| (name.clone(), project.read(&format!("{folder}/{name}")))).collect()
}

/// For each histogram: its words, and the heights of its bars.
fn histograms(project: &Project) -> Vec<(String, Vec<u32>)> {
    let text = project.read("out/secrets.svg");
    let svg = Document::parse(&text).unwrap();
    let panels = svg.descendants().filter(|node| node.has_tag_name("g")).map(|panel| {
        let words = panel.children().filter_map(|node| node.text()).collect();
        let mut heights: Vec<_> =
            panel.children().filter_map(|node| node.attribute("height")?.parse().ok()).collect();
        // The legend's square.
        heights.pop();
        (words, heights)
    });
    panels.collect()
}

#[test]
fn a_leak_is_reported_in_its_source_and_fails_the_command() {
    let project =
        project("step = [{ call = \"odd(x)\", published = [{ cycles = 1234, source = \"Table 9\" }] }]");
    let step = project.avrct(&["report", "s.toml", "-o", "out", "--json"]).expect(1).step(0);
    assert_eq!(step, project.avrct(&["check", "s.toml", "--json"]).step(0));
    let files = files(&project, "out");
    assert_eq!(
        files.keys().collect::<Vec<_>>(),
        ["cycles.svg", "index.html", "index.md", "profile.svg", "secrets.svg"]
    );
    for page in [&files["index.html"], &files["index.md"]] {
        let mut rest = page.split_once("Failed:").unwrap().1;
        for words in [
            "Verdicts",
            "leak",
            "Findings",
            "f.c:6",
            "if (x & 1) /* here */",
            "avrct run s.toml",
            "1,234 ",
            "Table 9",
        ] {
            let escaped = words.replace('&', "&amp;");
            rest = rest
                .split_once(words)
                .or(rest.split_once(&escaped))
                .unwrap_or_else(|| panic!("no {words}: {page}"))
                .1;
        }
    }
    assert!(files["profile.svg"].contains("f.c:6") && files["profile.svg"].contains("by instruction class"));

    let mut cycles: Vec<_> =
        items(&step["witness"]).iter().map(|side| side["cycles"].as_u64().unwrap()).collect();
    cycles.sort();
    let (words, heights) = &histograms(&project)[0];
    assert!(words.contains(&format!("256 samples: {} to {} cycles", cycles[0], cycles[1])), "{words}");
    // Half of all secrets are odd.
    assert!(matches!(heights[..], [even, odd] if 3 * even.min(odd) > 2 * even.max(odd)), "{heights:?}");
}

#[test]
fn public_inputs_do_not_widen_a_histogram() {
    let project =
        project("runs = 8\ndata.rounds = { random = true }\nstep = [{ call = \"by_public(x, rounds)\" }]");
    let cycles = &project.avrct(&["report", "s.toml", "-o", "out", "--json"]).expect(0).step(0)["cycles"];
    assert_ne!(cycles["min"], cycles["max"]);
    let first = &project.avrct(&["run", "s.toml", "--runs", "1", "--json"]).step(0)["cycles"]["max"];
    let (words, heights) = &histograms(&project)[0];
    assert!(words.replace(',', "").contains(&format!("all {first} cycles")) && heights.len() == 1, "{words}");
}

#[test]
fn bars_that_a_release_explains_are_labelled() {
    let project = project("step = [{ call = \"released(x)\" }, { call = \"odd(x)\", verdict = \"leak\" }]");
    project.avrct(&["report", "s.toml", "-o", "out"]).expect(0).says(&["PASSED", "out/index.html"]);
    let [(released, bars), (leaking, _)] = &histograms(&project)[..] else { panic!() };
    assert!(
        released.contains("constant-time") && released.contains("only after releasing") && bars.len() == 2
    );
    assert!(!leaking.contains("releasing"));
    assert!(project.read("out/index.html").contains("it is sent"));
}

#[test]
fn a_secret_that_a_step_made_takes_only_values_that_the_step_can_make() {
    let project = project(
        "data.key = { len = 1 }\nstep = [{ call = \"derive(&key, x)\" }, \
        { call = \"by_key(&key)\", verdict = \"any\" }, { call = \"by_key_bit(&key)\", verdict = \"leak\" }]",
    );
    project.avrct(&["report", "s.toml", "-o", "out"]).expect(0);
    let bars: Vec<_> = histograms(&project).iter().map(|(_, heights)| heights.len()).collect();
    assert_eq!(bars, [1, 1, 2]);
}

#[test]
fn one_bar_without_a_proof_says_so() {
    let project = project("data.key = { len = 4, secret = true }\nstep = [{ call = \"rare(&key)\" }]");
    project.write(
        "f.c",
        "void rare(const unsigned long *key) { if (*key == 0x5eed1234) __asm__ volatile(\"nop\\n nop\"); }",
    );
    project.avrct(&["report", "s.toml", "-o", "out"]).expect(1);
    let (words, heights) = &histograms(&project)[0];
    assert!(heights.len() == 1 && words.contains("One bar is no proof"), "{words}");
}

#[test]
fn a_scenario_without_secrets_gets_a_report_without_verdicts() {
    let project = project("step = [{ call = \"odd(1)\" }]");
    project.avrct(&["report", "s.toml", "-o", "out"]).expect(0);
    let page = project.read("out/index.html");
    assert!(
        page.contains("1 no secrets") && page.contains("nothing to prove") && !page.contains("badge good")
    );
}

const VARIANTS: &str =
    "step = [{ call = \"odd(x)\" }]\nvariant = [{ name = \"a\" }, { name = \"b\", device = \"atmega328p\" }]";

#[test]
fn the_same_inputs_give_the_same_bytes_in_any_folder() {
    let [one, other] = ["1", "3"].map(|jobs| {
        let project = project(VARIANTS);
        project.avrct(&["report", "s.toml", "modmul-7681", "-o", "out", "--jobs", jobs]).expect(1);
        files(&project, "out")
    });
    assert!(one == other && one.contains_key("1-flash.svg") && one.contains_key("2-secrets.svg"));
}

#[test]
fn only_an_earlier_reports_files_are_replaced() {
    let project = project(VARIANTS);
    project.write("out/index.md", "mine");
    project.avrct(&["report", "s.toml", "-o", "out"]).expect(2).says(&["out/index.md", "left as it is"]);
    assert_eq!(files(&project, "out"), [("index.md".into(), "mine".into())].into());
    project.avrct(&["report", "s.toml", "-o", "f.c"]).expect(2).says(&["cannot write f.c/"]);

    project.shell("rm out/index.md; avrct report s.toml -o out").expect(1);
    project.shell("cp out/flash.svg out/kept.svg; echo mine > out/3-flash.svg").expect(0);
    project.avrct(&["report", "s.toml", "-o", "out", "--variant", "a"]).expect(1);
    let after = files(&project, "out");
    assert!(
        !after.contains_key("flash.svg")
            && after.contains_key("kept.svg")
            && after.contains_key("3-flash.svg")
    );
    project.avrct(&["report", "absent.toml", "-o", "out"]).expect(2);
    assert!(after == files(&project, "out"));
}

/// Markup of every kind that the files use. Each piece that got through would show as an element, a link or a cell.
const HOSTILE: &str = "</pre></text></summary>--><x-evil a='b'>&amp; ``` ![i](//e) [l](//e) *em* __s__ | ~~d~~ \\ http://e.test";

#[test]
fn names_and_source_text_stay_text() {
    let quoted = |suffix: &str| serde_json::Value::from(format!("{HOSTILE}{suffix}")).to_string();
    let (name, other, long) =
        (quoted(""), quoted("\"/../../up"), quoted("\n\n# heading\n- item\0\x1b\u{202e}"));
    let source = "<x-evil>`.c";
    let scenario = format!(
        "description = {long}\ndevice = \"atxmega128a1\"\nbuild.sources = [\"{source}\"]\ndata.x = {{ secret = true }}\n\
        allow = [{{ function = \"released\", kind = \"address\", reason = {long} }}]\n\
        step = [{{ name = {other}, call = \"odd(x)\", published = [{{ cycles = 0, source = {long} }}] }}, {{ name = \"1. <x-evil>\", call = \"released(x)\" }}]\n\
        variant = [{{ name = {name}, description = \"    - code\" }}, {{ name = {long} }}]"
    );
    let project = Project::new(&[(source, &SOURCE.replace("here", HOSTILE)), ("<x-evil>#*.toml", &scenario)]);
    project.avrct(&["report", "<x-evil>#*.toml", "-o", "a/b/out"]).expect(1);
    assert_eq!(project.shell("find . -type f ! -path './a/b/out/*' | wc -l").stdout.trim(), "2");
    let files = files(&project, "a/b/out");

    for (name, text) in &files {
        assert!(name.chars().all(|letter| letter.is_ascii_lowercase() || "-.".contains(letter)), "{name}");
        assert!(!text.contains(['\0', '\x1b', '\u{202e}']), "{name}");
        // The body is also well-formed XML, but for its one attribute without a value.
        let body = text.find("<body>").zip(text.find("</html>")).map(|(start, end)| &text[start..end]);
        if let Some(markup) =
            body.or(name.ends_with(".svg").then_some(text)).map(|text| text.replace(" open>", ">"))
        {
            let tree = Document::parse(&markup).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert!(
                !tree
                    .descendants()
                    .any(|node| ["x-evil", "script", "img", "link"].contains(&node.tag_name().name()))
            );
            assert!(
                tree.descendants()
                    .filter_map(|node| node.attribute("href"))
                    .all(|link| link.starts_with("#part-"))
            );
            let marked = tree.descendants().find(|node| node.has_tag_name("mark"));
            assert_eq!(
                marked.is_some_and(|line| line.last_child().unwrap().text().unwrap().contains(HOSTILE)),
                body.is_some()
            );
            assert!(
                tree.descendants().any(|node| node.text().is_some_and(|text| text.contains(HOSTILE))),
                "{name}"
            );
        }
    }

    let mut words = String::new();
    for event in Parser::new_ext(&files["index.md"], Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => assert!(files.contains_key(&*dest_url)),
            Event::Start(Tag::Link { .. } | Tag::Emphasis | Tag::Strikethrough | Tag::List(Some(_)))
            | Event::InlineHtml(_) => panic!("{event:?}"),
            Event::Html(html) => assert!(!html.contains("<x-evil") && !html.contains("</pre>"), "{html}"),
            Event::Text(text) => words += &text,
            Event::Start(Tag::TableCell | Tag::Paragraph | Tag::Heading { .. }) => words += "\n",
            _ => {}
        }
    }
    for line in [HOSTILE, "Timing report: <x-evil>#*", "1. <x-evil>", "- code"] {
        assert!(words.lines().any(|found| found == line), "no {line} in {words}");
    }
    assert!(words.contains(&format!("/* {HOSTILE} */")) && !words.contains("\nheading"));
}

#[test]
fn a_report_speaks_of_published_figures_only_if_it_has_some() {
    let project = project(VARIANTS);
    project.avrct(&["report", "s.toml", "-o", "out"]).expect(1);
    for (name, text) in files(&project, "out") {
        assert!(!["ublished", " ours", "Ours", "Our "].iter().any(|word| text.contains(word)), "{name}");
    }
    project.edit("s.toml", "(x)\"", "(x)\", published = [{ cycles = 9, source = \"Table 9\" }]");
    project.avrct(&["report", "s.toml", "-o", "out"]).expect(1);
    assert!(project.read("out/index.md").contains("published figures in grey"));
}
