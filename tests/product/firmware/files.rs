//! Files as people save them, and the limits on them.

use std::process::Stdio;

use super::{MEGA, compile, convert_to_hex, cycles};
use crate::support::{Project, succeed};

/// One line of Intel HEX.
fn record(kind: u8, offset: u16, data: &[u8]) -> String {
    let bytes = [&[data.len() as u8][..], &offset.to_be_bytes(), &[kind], data].concat();
    let checksum = bytes.iter().fold(0u8, |sum, byte| sum.wrapping_sub(*byte));
    format!(":{}{checksum:02X}\n", hex::encode_upper(bytes))
}

fn as_editors_save(text: &str) -> Vec<Vec<u8>> {
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
    let plain = [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.trim_end().to_owned(),
        text.replace('\n', " \n\n "),
    ];
    plain
        .into_iter()
        .map(String::into_bytes)
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
        .collect()
}

fn sample() -> Project {
    let source = "volatile int answer = 42;\nint sum(const char *bytes) { return bytes[0] + bytes[1]; }\nint main(void) { return answer; }";
    let project = compile(MEGA, "sample.c", source, &[]);
    convert_to_hex(&project);
    project
}

#[test]
fn every_form_of_a_firmware_takes_the_same_cycles() {
    let project = sample();
    let expected = cycles(&project.avrct(&["exec", "fw.elf"]));
    let hex = project.read("fw.hex").replace('\r', "");
    succeed(project.command("avr-strip").arg("fw.elf"));
    let mut forms = as_editors_save(&hex);
    forms.extend(
        [hex.to_lowercase(), hex.replace('\n', "\r"), format!("{hex}\u{1a}")].map(String::into_bytes),
    );
    forms.push(std::fs::read(project.path("fw.elf")).unwrap());
    for form in forms {
        project.write("mes données/é 1", form);
        assert_eq!(
            cycles(&project.avrct(&["exec", "mes données/é 1", "--device", "ATmega328P"]).expect(0)),
            expected
        );
    }
    project.avrct(&["run", "fw.elf", "--call", "sum(out[2])"]).expect(2).says(&["no symbols"]);
    project.avrct(&["run", "fw.hex", "--call", "sum(out[2])"]).expect(2).says(&["Intel HEX has no symbols"]);
}

#[test]
fn hex_may_use_every_record_type() {
    // JMP 0x10000; there JMP 0x20000; there a jump to itself.
    let records = [
        record(0, 0, &[0x0c, 0x94, 0x00, 0x80]),
        record(2, 0, &[0x10, 0x00]),
        record(0, 0, &[0x0d, 0x94, 0x00, 0x00]),
        record(4, 0, &[0x00, 0x02]),
        record(0, 0, &[0xff, 0xcf]),
        record(4, 0, &[0x00, 0x82]),
        record(0, 0, &[0x62]),
        record(3, 0, &[0; 4]),
        record(5, 0, &[0; 4]),
        record(1, 0, &[]),
    ];
    let project = Project::new(&[("far.hex", &records.concat())]);
    assert_eq!(cycles(&project.avrct(&["exec", "far.hex", "--device", "atmega2560"]).expect(0)), 6);
    project.avrct(&["exec", "far.hex", "--device", MEGA]).expect(2).says(&["131074 bytes of flash"]);
    project.avrct(&["exec", "far.hex"]).expect(2).says(&["does not name its device", "--device"]);
    project
        .avrct(&["exec", "far.hex", "--device", "atmega256O"])
        .expect(2)
        .says(&["did you mean `atmega2560`?"]);
}

#[test]
fn a_damaged_file_gets_its_line_and_cause() {
    let (data, end) = (record(0, 0, &[0xff, 0xcf]), record(1, 0, &[]));
    for (text, cause) in [
        (format!("{data}{}{end}", data.replace("CF", "CE")), "line 2: invalid checksum"),
        (data.clone(), "line 1: the file stops without"),
        (format!("{data}{data}{end}"), "line 2: address 0x0000 is loaded twice"),
        (format!("{data}{end}{data}"), "line 3: there is more after"),
        (end.clone(), "nothing in the file loads"),
        ("int main;".into(), "neither an ELF file nor Intel HEX"),
        (String::new(), "the file is empty"),
    ] {
        Project::new(&[("bad.hex", &text)])
            .avrct(&["exec", "bad.hex", "--device", MEGA])
            .expect(2)
            .says(&[cause]);
    }
}

#[test]
fn every_form_of_a_scenario_gives_the_same_result() {
    let project = sample();
    let scenario = "firmware = \"../fw.elf\"\ndevice = \"ATMEGA328p\"\ndata.bytes.hex = \"0x0A 0X1b\"\n[[step]]\ncall = \"sum(&bytes)\"\n";
    for form in as_editors_save(scenario) {
        project.write("mes données/é 1.toml", form);
        assert_eq!(project.avrct(&["run", "mes données/é 1.toml", "--json"]).step(0)["return"], 0x25);
    }
}

#[test]
fn pasted_lookalikes_are_named() {
    for (text, cause) in [("runs =\u{a0}2", "U+00A0"), ("device = \u{201c}atmega128\u{201d}", "U+201C")] {
        Project::new(&[("s.toml", text)]).avrct(&["run", "s.toml"]).expect(2).says(&[cause]);
    }
}

#[test]
fn commands_share_an_empty_cache_while_one_is_killed() {
    let scenario = "device = \"atmega328p\"\nbuild = { sources = [\"f.c\"], toolchain = \"gcc\" }\n\
        step = [{ call = \"seven()\", expect.return = 7 }]";
    let project = Project::new(&[("f.c", "int seven(void) { return 7; }"), ("s.toml", scenario)]);
    let start = || {
        let mut command = project.command("avrct");
        command
            .args(["run", "s.toml"])
            .env("AVRCT_CACHE", project.path("cache"))
            .env("TMPDIR", project.path(""));
        command.stdout(Stdio::null()).spawn().unwrap()
    };
    let [mut killed, first, second] = [start(), start(), start()];
    while !project.path("cache").exists() && killed.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert!([first, second].iter_mut().all(|command| command.wait().unwrap().success()));
    assert!(start().wait().unwrap().success());
}

#[test]
fn each_limit_refuses_by_name() {
    let project = sample();
    let nested: String =
        (0..20).map(|level| format!("data.s{level}.fields = [\"s{}\"]\n", level + 1)).collect();
    for (keys, cause) in [
        ("data.big.len = 4000000000".to_owned(), "limit of 65535"),
        ("runs = 10000001".to_owned(), "from 1 to 10000000"),
        (nested + "data.s20.len = 1", "more than 16 deep"),
        (format!("data.deep.value = {}{}", "[".repeat(9999), "]".repeat(9999)), "recurs"),
    ] {
        project.write("s.toml", format!("firmware = \"fw.elf\"\n{keys}\n[[step]]\ncall = \"main()\""));
        project.avrct(&["run", "s.toml"]).expect(2).says(&[cause]);
    }
    std::fs::File::create(project.path("huge")).unwrap().set_len(65 << 20).unwrap();
    for command in ["exec", "disasm", "run"] {
        project.avrct(&[command, "huge"]).expect(2).says(&["larger than 64 MB"]);
    }
}
