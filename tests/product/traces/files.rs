//! The trace file: old ones open, broken ones are refused, and long ones take no more memory.

use std::path::Path;

use avrct_analyzer::trace::{Reader, compare};
use serde_json::json;

use super::{assembly, column, rows};
use crate::support::{Project, repository};

/// The first format. It holds the example of `docs/guide/traces.md` with `--set tag=01ff0000`, and must never change.
fn version_1() -> Vec<u8> {
    std::fs::read(repository("tests/product/traces/version-1.trace")).unwrap()
}

/// `f(n)` runs 131,075 instructions `n` times.
fn long_loop() -> Project {
    let body = "clr r26 | clr r27 | 1: sbiw r26, 1 | brne 1b | nop | dec r24 | brne 1b | ret";
    assembly(&[("f", body)], "data.key.secret = true\n[[step]]\ncall = \"f(key)\"")
}

fn read_through(path: &Path) -> Result<(), String> {
    let mut reader = Reader::open(path).map_err(|error| error.to_string())?;
    while reader.next_step().map_err(|error| error.to_string())?.is_some() {}
    Ok(())
}

#[test]
fn version_1_opens() {
    let project = Project::new(&[]);
    project.write("old", version_1());
    let rows = rows(&project, "old");
    assert_eq!(column(&rows, "cycle"), json!([0, 1, 2, 4, 6, 7, 8, 9, 11, 13, 15, 16, 18, 19]));
    assert_eq!(
        rows[8]["registers"][0],
        json!({ "name": "r18", "value": 255, "secret": 255, "tainted": 255 })
    );
    assert_eq!(rows[8]["memory"][0]["address"], 0x2001);
    project
        .shell("avrct trace diff old old --exit-code; cat old | avrct trace show /dev/stdin")
        .expect(0)
        .says(&["ld r18, Z+"]);
}

#[test]
fn a_cut_at_any_byte_is_truncation_and_a_changed_bit_is_damage() {
    let (project, whole) = (Project::new(&[]), version_1());
    let complaint = |bytes: &[u8]| {
        project.write("t", bytes);
        read_through(&project.path("t")).unwrap_err()
    };
    for at in 0..whole.len() {
        assert!(complaint(&whole[..at]).contains("is truncated"), "{at}");
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(complaint(&changed).contains(if at < 8 { "is not a trace" } else { "is damaged" }), "{at}");
    }
    assert!(complaint(&[&whole[..], &[0]].concat()).contains("something follows its end"));
    assert!(
        complaint(&[b"AVRCTTRC\x02\x00\xfd\xff", &whole[12..]].concat())
            .contains("version 2, and this avrct reads up to version 1")
    );
}

/// A file of one block, laid out as the manual says.
fn pack(block: &[u8]) -> Vec<u8> {
    let packed = lz4_flex::compress_prepend_size(block);
    let fields = [packed.len() as u32, crc32fast::hash(&packed)].map(u32::to_le_bytes).concat();
    let checksum = crc32fast::hash(&[&fields[..], &[0; 8]].concat()).to_le_bytes();
    [b"AVRCTTRC\x01\x00\xfe\xff", &fields[..], &checksum, &packed].concat()
}

#[test]
fn nonsense_under_a_good_checksum_never_panics() {
    let (project, block) =
        (Project::new(&[]), lz4_flex::decompress_size_prepended(&version_1()[24..]).unwrap());
    let (good, forged) = (project.path("good"), project.path("forged"));
    project.write("good", pack(&block));
    read_through(&good).unwrap();
    let (mut read, mut refused) = (0, 0);
    for (at, change) in (0..block.len()).flat_map(|at| [(at, 0x01), (at, 0x82)]) {
        let mut changed = block.clone();
        changed[at] ^= change;
        project.write("forged", pack(&changed));
        match read_through(&forged) {
            Ok(()) => read += usize::from(compare([&good, &forged], &mut |_| {}).is_ok()),
            Err(_) => refused += 1,
        }
    }
    assert!(read > 100 && refused > 100);
}

#[test]
fn what_comes_before_a_cut_is_shown_and_a_lost_block_is_noticed() {
    let project = long_loop();
    project.shell("avrct trace record s.toml --set key=03 -o t").expect(0);
    let whole = std::fs::read(project.path("t")).unwrap();
    let block_after =
        |start: usize| start + 12 + u32::from_le_bytes(whole[start..][..4].try_into().unwrap()) as usize;
    let second = block_after(12)..block_after(block_after(12));
    project.write("cut", &whole[..second.end]);
    project.write("gap", [&whole[..second.start], &whole[second.end..]].concat());

    project
        .shell("avrct trace show cut --cycles ..1")
        .expect(2)
        .says(&["eor r26, r26", "cut is truncated; it is whole for"]);
    project.shell("avrct trace show gap --cycles ..1").expect(2).says(&["gap is damaged"]);
    project.shell("avrct trace diff t cut --json").expect(2).says(&["cut is truncated"]).json();
    let lines = project.shell("avrct trace show cut --cycles ..1 --json").expect(2).stdout;
    let lines: Vec<serde_json::Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(column(&lines, "passed"), json!([null, false]));
    for (file, complaint) in [("s.toml", "is not a trace"), ("missing", "cannot read"), (".", "cannot read")]
    {
        project.shell(&format!("avrct trace show {file}")).expect(2).says(&[complaint]);
    }
}

#[test]
fn a_trace_goes_through_a_pipe() {
    let line =
        "avrct trace record s.toml --set key=01 -o /dev/stdout | avrct trace show /dev/stdin --cycles ..1";
    long_loop().shell(line).expect(0).says(&["in 131,078 instructions"]);
}

#[test]
fn a_full_disk_leaves_the_old_file_and_nothing_else() {
    let project = long_loop();
    project.shell("avrct trace record s.toml --set key=01 -o out/t; cp out/t old").expect(0);
    project
        .shell("trap '' XFSZ; ulimit -f 64; avrct trace record s.toml --set key=04 -o out/t")
        .expect(2)
        .says(&["cannot write out/t"]);
    assert_eq!(project.shell("cmp old out/t; ls -A out").expect(0).stdout, "t\n");
}

#[test]
#[cfg(target_os = "linux")]
fn millions_of_instructions_take_a_few_megabytes() {
    let project = long_loop();
    project.shell("avrct trace record s.toml --set key=18 -o other").expect(0);
    // Over five million events, which are 50 MB before they are compressed.
    for arguments in
        ["trace record s.toml --set key=28 -o t", "trace show t --cycles ..100000", "trace diff other t"]
    {
        assert!(crate::support::peak_memory(&project, arguments) < 40_000, "{arguments}");
    }
}
