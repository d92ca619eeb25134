//! The README and the manual show what the tool really does.

use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::manual::{assert_transcript, blocks};
use crate::support::{Project, campaign, files_under, repository};

/// A page's walk from a leak to its fix: two C files, a scenario, and the transcripts before and after the fix.
fn follow(page: &str, [source, scenario]: [&str; 2], transcripts_before_fix: usize) -> Project {
    let [leaking, fixed] = &blocks(page, "c")[..] else { panic!("{page} needs two C files") };
    let project = Project::new(&[(source, leaking), (scenario, &blocks(page, "toml")[0])]);
    let transcripts = blocks(page, "console");
    let (before, after) = transcripts.split_at(transcripts_before_fix);
    before.iter().for_each(|transcript| assert_transcript(&project, transcript));
    project.write(source, fixed);
    after.iter().for_each(|transcript| assert_transcript(&project, transcript));
    assert!(project.read("report/index.html").contains("1 constant-time"));
    project
}

#[test]
fn the_readme_leads_from_a_leak_to_a_fix_that_gives_the_same_results() {
    let project = follow("README.md", ["reduce.c", "reduce.toml"], 2);
    let first_look = blocks("README.md", "text")[0].lines().last().unwrap().to_owned();
    project.shell(&first_look).expect(0).says(&["reduce is constant-time"]);
    project.avrct(&["check", "reduce.c"]).expect(2).says(&["is source code", "--device atmega328p --call"]);
    project.avrct(&["check", "reduce.c", "--call", "reduce(secret[2])"]).expect(2).says(&["--device"]);
    project.write("reduce.c", &blocks("README.md", "c")[0]);
    project.shell(&first_look).expect(1).says(&["reduce.c:5", "avrct run reduce.c --call"]);
    project.write("reduce.c", &blocks("README.md", "c")[1]);
    for x in [0u16, 7680, 7681, 15361] {
        let set = format!("x={}", hex::encode(x.to_le_bytes()));
        let step = project.avrct(&["run", "reduce.toml", "--json", "--set", &set]).expect(0).step(0);
        assert_eq!(step["data"]["x"], hex::encode((x % 7681).to_le_bytes()));
    }
}

#[test]
fn the_first_page_leads_from_a_leak_to_a_report() {
    follow("docs/guide/own-code.md", ["tag.c", "avrct.toml"], 1);
}

#[test]
fn the_ci_jobs_command_gates_the_starter_project_with_and_without_a_baseline() {
    let project = Project::new(&[]);
    project.avrct(&["init"]).expect(0);
    let job = blocks("docs/guide/ci.md", "yaml").remove(0);
    let gate = format!("avrct {}", job.lines().find_map(|line| line.split_once("run: avrct ")).unwrap().1);
    project.shell(&gate).expect(0);
    project.edit(
        "example.c",
        "difference |= expected[i] ^ received[i];",
        "if (expected[i] != received[i]) return 0;",
    );
    project.shell(&gate).expect(1);
    assert!(
        project.read("avrct.sarif").contains("example.c")
            && project.read("report/index.html").contains("Failed")
    );
    project.shell(&blocks("docs/guide/ci.md", "sh")[0]).expect(0);
    project.shell(&format!("{gate} --baseline avrct-baseline.json")).expect(0);
    assert!(project.read("report/index.html").contains("the baseline tolerates it"));
}

#[test]
fn the_examples_of_scenarios_run() {
    let [whole, variant, build] = &blocks("docs/reference/scenarios.md", "toml")[..] else { panic!() };
    let project = Project::new(&[
        ("include/aes.h", "typedef unsigned char byte;\n"),
        (
            "aes.c",
            "#include <aes.h>\nvoid aes128_encrypt(byte *block, const byte *key) { *block ^= key[ROUNDS]; }\n",
        ),
        ("sbox.S", ""),
        ("whole.toml", whole),
        ("aes.toml", &format!("device = \"atmega328p\"\n{}{build}", whole.replace("firmware = ", "# "))),
        ("main.c", "#include <string.h>\nvoid *volatile kept = memcmp;\nint main(void) {}\n"),
        ("my_ntt.S", ".global ntt_forward, ntt_inverse\nntt_forward: ret\nntt_inverse: ret\n"),
    ]);
    project.shell("avrct build aes.toml -o build; avrct check whole.toml").expect(0).says(&["1 proved"]);
    project.shell("avr-gcc -mmcu=atmega328p main.c -o fw.elf; avrct init ntt-256").expect(0);
    project.shell(&blocks("docs/reference/scenarios.md", "sh")[0]).expect(1).says(&["memcmp has a leak"]);
    project.write("ntt-256.toml", project.read("ntt-256.toml") + variant);
    project.shell("avrct run ntt-256.toml --variant mine").expect(0).says(&["ntt-256/mine"]);
}

#[test]
fn the_marker_and_the_allow_in_the_page_on_verdicts_each_release_a_branch() {
    let [marker, allow] =
        ["c", "toml"].map(|language| blocks("docs/reference/verdicts.md", language).remove(0));
    // The branch is on the line that the `[[allow]]` names.
    let source = format!(
        "#include <stdint.h>\n#include \"avrct.h\"\n#define below_q(x) ((x) & 1)\nvoid sample(uint8_t candidate) {{\n{marker}\
        #line 41\nif (accept) __asm__ volatile(\"nop\\n nop\");\n}}\n"
    );
    let scenario = "device = \"atmega328p\"\nbuild.sources = [\"sample.c\"]\ndata.x = { secret = true }\nstep = [{ call = \"sample(x)\" }]\n";
    let project = Project::new(&[("sample.c", &source), ("s.toml", scenario)]);
    let released = ["released", "a rejected candidate is thrown away"];
    project.avrct(&["check", "s.toml"]).expect(0).says(&released);
    project.edit("sample.c", "AVRCT_DECLASSIFY", "//");
    project.avrct(&["check", "s.toml"]).expect(1);
    project.write("s.toml", scenario.to_owned() + &allow);
    project.avrct(&["check", "s.toml"]).expect(0).says(&released);
}

#[test]
fn the_commands_of_the_other_pages_pass() {
    for (page, index) in
        [("docs/guide/reports.md", 0), ("docs/guide/install.md", 1), ("docs/kernels/rlwe.md", 0)]
    {
        let project = Project::new(&[]);
        project.shell(&blocks(page, "sh")[index].replace('~', "home")).expect(0);
        assert!(project.path("").read_dir().unwrap().next().is_some(), "{page} wrote nothing");
    }
}

#[test]
fn the_commands_on_bliss_give_a_mean_a_proof_and_a_witness() {
    let runs = campaign(8, 200);
    let commands = blocks("docs/kernels/bliss.md", "sh")[0].replace("--runs 200", &format!("--runs {runs}"));
    Project::new(&[]).shell(&commands).expect(0).says(&[
        &format!("{runs} runs"),
        "released",
        "Witness for `sign`",
    ]);
}

/// The names by which GitHub links to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    headings.map(|(_, heading)| heading.replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_contents_list_every_page() {
    let docs = files_under("docs");
    let (readme, contents) = (repository("README.md"), repository("docs/README.md"));
    let mut listed = vec![contents.clone()];
    for page in
        docs.iter().chain([&readme, &repository("reports/README.md"), &repository("reports/cortex-m.md")])
    {
        for event in Parser::new_ext(&std::fs::read_to_string(page).unwrap(), Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let leads_somewhere = file.contains("://")
                || target.exists() && (anchor.is_empty() || anchors(&target).contains(&anchor.into()));
            assert!(leads_somewhere, "{} links to {dest_url}", page.display());
            listed.extend((*page == contents).then_some(target));
        }
    }
    docs.iter().for_each(|page| assert!(listed.contains(page), "docs/README.md lacks {}", page.display()));
}
