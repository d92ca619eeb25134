//! A trace holds what really happened.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{HANDLER, TIMER, assembly, column, csv_rows, number, of_a_secret, record_key, rows};
use crate::support::{Project, items};

/// Each row's cycle, cycles, instruction, registers and memory, as CSV gives them.
fn table(project: &Project, file: &str) -> Vec<String> {
    csv_rows(project, file)[1..]
        .iter()
        .map(|row| [2, 3, 6, 14, 15].map(|index| row[index].as_str()).join("|"))
        .collect()
}

#[test]
fn each_instruction_has_its_cycles_results_and_accesses() {
    let body = "andi r24, 0x0f | ldi r26, 0x00 | ldi r27, 0x10 | st X+, r24 | lds r20, 0x1000 | swap r20 | \
        ldi r19, 3 | mul r19, r27 | clr r1 | push r19 | pop r19 | mov r19, r19 | out 0x1e, r20 | sbi 0x1e, 0 | \
        sts 21, r19 | cpse r19, r21 | sts 0x1000, r1 | clr r30 | clr r31 | lpm r18, Z+ | ret";
    let project = of_a_secret(&[("f", body)]);
    record_key(&project, "a5");
    let mut found = table(&project, "a5");
    // The stack's place depends on the start-up code, and the flags of `andi` on the proof's precision.
    let stack = found[9].split_once("store[0x").unwrap().1[..4].to_owned();
    let below = format!("{:04x}", u16::from_str_radix(&stack, 16).unwrap() - 1);
    assert!(found.pop().unwrap().starts_with("30|4|ret|sp="));
    assert_eq!(
        found,
        [
            "0|1|andi r24, 0x0f|r24=05/0f sreg=00/02|",
            "1|1|ldi r26, 0x00|r26=00|",
            "2|1|ldi r27, 0x10|r27=10|",
            "3|2|st X+, r24|r26=01 r27=10|store[0x1000]=05/0f",
            "5|2|lds r20, 0x1000|r20=05/0f|load[0x1000]=05/0f",
            "7|1|swap r20|r20=50/f0|",
            "8|1|ldi r19, 0x03|r19=03|",
            "9|2|mul r19, r27|r0=30 r1=00 sreg=00|",
            "11|1|eor r1, r1|r1=00 sreg=02|",
            &format!("12|2|push r19|sp={below}|store[0x{stack}]=03"),
            &format!("14|2|pop r19|r19=03 sp={stack}|load[0x{stack}]=03"),
            "16|1|mov r19, r19|r19=03|",
            "17|1|out 0x1e, r20||store[0x003e]=50/f0",
            "18|2|sbi 0x1e, 0||store[0x003e]=51/f0",
            "20|2|sts 0x0015, r19|r21=03|store[0x0015]=03",
            "22|3|cpse r19, r21||",
            "25|1|eor r30, r30|r30=00 sreg=02|",
            "26|1|eor r31, r31|r31=00 sreg=02|",
            // The reset vector is a JMP, 0x940c.
            "27|3|lpm r18, Z+|r18=0c r30=01 r31=00|flash[0x0000]=0c",
        ]
    );
}

/// Plays a trace back on an empty machine. Every value that is read must be the last that was written.
fn play_back(rows: &[Value]) -> HashMap<u64, u64> {
    let (mut registers, mut memory, mut checked) = (HashMap::new(), HashMap::new(), 0);
    for row in rows {
        let (mnemonic, operands) = row["instruction"].as_str().unwrap().split_once(' ').unwrap_or_default();
        let source = registers.get(operands.rsplit(", ").next().unwrap());
        let copy = match mnemonic {
            "mov" => &row["registers"][0]["value"],
            "st" | "std" | "sts" | "push" | "out" => &row["memory"][0]["value"],
            _ => &Value::Null,
        };
        if let Some((source, copy)) = source.zip(copy.as_u64()) {
            assert_eq!(*source, copy, "{row}");
            checked += 1;
        }
        for register in items(&row["registers"]) {
            registers.insert(register["name"].as_str().unwrap(), number(&register["value"]));
        }
        for access in items(&row["memory"]).iter().filter(|access| access["space"] == "data") {
            let (address, value) = (number(&access["address"]), number(&access["value"]));
            let last = memory.insert(address, value);
            // The step's own return address is placed from outside.
            if access["kind"] == "load" && address >= 0x2000 && row["instruction"] != "ret" {
                assert_eq!(last.unwrap_or(value), value, "{row}");
            }
        }
    }
    assert!(checked > 1000);
    memory
}

#[test]
fn a_whole_encryption_plays_back_to_the_cycles_and_the_ciphertext_of_run() {
    let project = Project::new(&[]);
    let options = "rlwe-ia --variant tuned --seed 7 --runs 1 --json";
    let run = project.shell(&format!("avrct run {options}")).expect(0).step(1);
    let recorded =
        project.shell(&format!("avrct trace record {options} --step encrypt -o t")).expect(0).json();
    let rows = rows(&project, "t");
    let mut cycle = 0;
    for (index, row) in rows.iter().enumerate() {
        assert_eq!((number(&row["index"]), number(&row["cycle"])), (index as u64, cycle));
        cycle += number(&row["cycles"]);
    }
    assert_eq!(cycle, run["cycles"]["max"]);
    assert_eq!(
        recorded["steps"],
        json!([{ "name": "encrypt", "instructions": rows.len(), "cycles": cycle, "counted_cycles": cycle }])
    );
    assert_eq!(recorded["bytes"], project.path("t").metadata().unwrap().len());
    assert!(number(&recorded["bytes"]) < 5 * rows.len() as u64);

    let memory = play_back(&rows);
    let sram: String =
        (0x2000..0x4000).map(|address| format!("{:02x}", memory.get(&address).unwrap_or(&0))).collect();
    assert!(sram.contains(run["data"]["ciphertext"].as_str().unwrap()));
}

#[test]
fn interrupts_and_sleep_are_events() {
    let body = format!("{TIMER} | out 0x33, r18 | sleep | cli | ret");
    let project = of_a_secret(&[("f", &body), HANDLER]);
    record_key(&project, "00");
    let rows = rows(&project, "00").split_off(5);
    assert_eq!(
        column(&rows, "class"),
        json!(["other", "interrupt", "branch", "other", "call", "logic", "call"])
    );
    assert_eq!(column(&rows, "depth"), json!([0, 0, 1, 1, 1, 0, 0]));
    assert_eq!(column(&rows[2..], "cycles"), json!([3, 1, 4, 1, 4]));
    assert_eq!((&rows[1]["kind"], &rows[1]["pc"]), (&"interrupt".into(), &rows[5]["pc"]));
    assert_eq!(column(items(&rows[1]["memory"]), "kind"), json!(["store", "store"]));
    let run = project.avrct(&["run", "s.toml", "--json"]).step(0);
    assert_eq!(number(&rows[6]["cycle"]) + 4, run["cycles"]["max"]);
    assert!(number(&rows[1]["cycles"]) > 250);
}

#[test]
fn a_stub_is_one_event_with_all_its_stores() {
    let project = assembly(
        &[("f", "ldi r22, 3 | ldi r23, 0 | call fill | ret"), ("fill", "nop | nop | ret")],
        "data.out.len = 3\nstub.fill.fill = \"secret\"\n[[step]]\ncall = \"f(&out)\"",
    );
    project.shell("avrct trace record s.toml --set fill=07 -o t").expect(0);
    let rows = rows(&project, "t");
    assert_eq!(column(&rows, "cycles"), json!([1, 1, 4, 4, 4]));
    assert_eq!(column(&rows, "depth"), json!([0, 0, 0, 1, 0]));
    assert_eq!((&rows[3]["kind"], &rows[3]["function"]), (&"stub".into(), &"fill".into()));
    let stores = &items(&rows[3]["memory"])[..3];
    assert_eq!(column(stores, "secret"), json!([255, 255, 255]));
    let stored: String = stores.iter().map(|store| format!("{:02x}", number(&store["value"]))).collect();
    assert_eq!(stored, project.shell("avrct run s.toml --set fill=07 --json").step(0)["data"]["out"]);
}

#[test]
fn a_fault_ends_a_whole_trace() {
    let project = assembly(
        &[("f", "ret"), ("wild", "nop | sts 0xf000, r1 | ret"), ("endless", "1: rjmp 1b")],
        "cycle_limit = 100\n[[step]]\ncall = \"f()\"\n[[step]]\ncall = \"wild()\"\n[[step]]\ncall = \"endless()\"",
    );
    project
        .shell("avrct trace record s.toml -o t")
        .expect(3)
        .says(&["store to 0xf000", "wrote t up to the fault"]);
    assert_eq!(column(&rows(&project, "t"), "instruction"), json!(["ret", "nop"]));
    project
        .shell("avrct trace show t")
        .expect(0)
        .says(&["1 cycle in 1 instruction, and then", "store to 0xf000"]);

    project.shell("avrct trace record s.toml --step endless -o never").expect(3);
    assert!(!project.path("never").exists());
    project.edit("s.toml", "wild()", "f()\"\nname = \"again");
    project.shell("avrct trace record s.toml --step endless -o t").expect(3).says(&["cycle limit"]);
    assert_eq!(rows(&project, "t").len(), 50);
}

#[test]
fn between_is_reported_beside_the_whole_call() {
    let project = assembly(
        &[("f", "nop | from: nop | nop | to: ret")],
        "[[step]]\ncall = \"f()\"\nbetween = [\"from\", \"to\"]",
    );
    for command in ["trace record s.toml -o t", "profile s.toml"] {
        project
            .shell(&format!("avrct {command}"))
            .expect(0)
            .says(&["7 cycles in 4 instructions, 2 of the cycles between"]);
    }
}

#[test]
fn the_options_choose_the_run() {
    let project = of_a_secret(&[("f", "mov r18, r24 | ret")]);
    let record = |options: &str| {
        project.shell(&format!("avrct trace record {options} -o t")).expect(0);
        (std::fs::read(project.path("t")).unwrap(), rows(&project, "t"))
    };
    assert!(record("s.toml") == record("s.toml --jobs 1 --seed 0 --run 1"));
    assert_eq!(column(&record("s.toml --device atxmega128a1").1, "cycles"), json!([1, 5]));
    let key = project.shell("avrct run s.toml --seed 5 --json").step(0)["data"]["key"].clone();
    assert_eq!(format!("{:02x}", number(&record("s.toml --seed 5").1[0]["registers"][0]["value"])), key);
    project.edit("s.toml", "data.key.secret = true", "data.key.sweep = [\"11\", \"22\"]");
    assert_eq!(record("s.toml --run 2").1[0]["registers"][0]["value"], 0x22);
    project.shell("avrct build s.toml -o .").expect(0);
    assert_eq!(record("s.elf --call 'f(51u8)'").1[0]["registers"][0]["value"], 51);

    for (options, complaint) in [
        ("s.toml --runs 2", "takes one run"),
        ("s.toml --step g", "has no step `g`"),
        ("s.toml s.toml", "a trace holds one run"),
        ("s.toml --set key=0000", "--set key"),
    ] {
        project
            .shell(&format!("avrct trace record {options} -o new --json"))
            .expect(2)
            .says(&[complaint])
            .json();
    }
    assert!(!project.path("new").exists());
}
