//! Exit statuses 2 and 3, and what they say.

use super::{project, run};
use crate::support::Project;

#[test]
fn a_bad_scenario_names_the_file_the_place_and_the_cause() {
    for (line, cause) in [
        ("runs = ", "s.toml"),
        ("rusn = 3", "did you mean `runs`?"),
        ("runs = 0", "must be from 1"),
        ("runs = \"many\"", "invalid type"),
        ("version = 2", "format version 1"),
        ("ram = 70000", "`ram` must be"),
        ("deny = [\"adress\"]", "did you mean `address`?"),
        ("data.x = { hex = \"0g\" }", "'g' is not a hex digit"),
        ("data.x = { hex = \"00\", len = 2 }", "has 2 bytes, not 1 byte"),
        ("data.x = { value = 256 }", "does not fit in u8"),
        ("data.x = { type = \"u24\" }", "unknown value `u24`"),
        ("data.x = { len = 9000 }", "does not fit in SRAM"),
        ("data.x = { len = 4000000000 }", "more than the limit"),
        ("data.x = { secret = [[0, 1]] }", "not within the 1 byte"),
        ("data.x = { range = [5, 1] }", "low no greater than high"),
        ("data.x = { hex = \"00\", random = true }", "more than one of"),
        ("data.x = { fields = [\"x\"] }", "holds itself"),
        ("data.x = { file = \"absent.bin\" }", "absent.bin"),
        ("stub.folded = { fill = \"secret\" }", "noinline"),
        ("variant = [{ name = \"v\", step.emtpy.max_stack = 1 }]", "did you mean `empty`?"),
    ] {
        let ended = run(&project(&format!("{line}\nstep = [{{ call = \"empty()\" }}]")), &[])
            .expect(2)
            .says(&[cause]);
        assert!(
            ended.json()["error"]["message"].as_str().unwrap().starts_with("s.toml:3:"),
            "{line}: {}",
            ended.stdout
        );
    }
}

#[test]
fn a_bad_call_says_what_is_wrong() {
    for (call, cause) in [
        ("empty", "is written `function(arguments)`"),
        ("folded(1)", "noinline"),
        ("negate()", "takes 1 argument, and the call gives 0"),
        ("negate(1u8)", "has 4 bytes, and `1u8` has 1"),
        ("look_up(300)", "does not fit"),
        ("look_up(010)", "octal"),
        ("poke(&bufer)", "did you mean `buffer`?"),
        ("poke(buffer)", "write `&buffer`"),
        ("poke(&buffer+5)", "past the end"),
        ("table()", "is data, not a function"),
    ] {
        run(&project(&format!("data.buffer.len = 4\nstep = [{{ call = \"{call}\" }}]")), &[])
            .expect(2)
            .says(&["s.toml:4:", cause]);
    }
}

#[test]
fn bad_options_are_reported_in_json_too() {
    let project = project("data.x.len = 2\nstep = [{ call = \"empty()\" }]");
    for (option, value, cause) in [
        ("--set", "x=00", "has 2 bytes"),
        ("--set", "y=00", "no data entry or stub `y`"),
        ("--set", "emty.x=0000", "did you mean `empty`?"),
        ("--device", "atxmega128a", "did you mean `atxmega128a1`?"),
        ("--variant", "fast", "no variant `fast`"),
        ("--runs", "0", "--runs"),
    ] {
        assert!(
            run(&project, &[option, value]).expect(2).json()["error"]["message"]
                .as_str()
                .unwrap()
                .contains(cause),
            "{option} {value}"
        );
    }
    project.avrct(&["check", "rlwe-ai"]).expect(2).says(&["did you mean `rlwe-ia`?"]);
}

#[test]
fn a_bad_firmware_file_is_named_and_never_a_crash() {
    let project = project("step = [{ call = \"look_up(1)\" }]");
    project.avrct(&["build", "s.toml", "-o", "."]).expect(0);
    let elf = std::fs::read(project.path("s.elf")).unwrap();
    let call = |bytes: &[u8], options: &[&str]| {
        project.write("bad.elf", bytes);
        project.avrct(&[&["run", "bad.elf", "--call", "look_up(1)"], options].concat())
    };
    call(&elf, &[]).expect(0);
    call(&elf, &["--device", "atmega1284p"]).expect(2).says(&["bad.elf", "built for atxmega128a1"]);
    call(b"hello", &[]).expect(2).says(&["bad.elf", "not an ELF file"]);
    call(&[&elf[..18], &[62], &elf[19..]].concat(), &[]).expect(2).says(&["bad.elf", "x86-64"]);
    for length in [20, 100, elf.len() - 1] {
        call(&elf[..length], &[]).expect(2).says(&["bad.elf", "damaged ELF file"]);
    }
    for offset in (0..elf.len()).step_by(23) {
        let ended = call(&[&elf[..offset], &[0xff], &elf[offset + 1..]].concat(), &[]);
        assert!((0..=3).contains(&ended.status), "byte {offset}: {}", ended.stderr);
    }
}

#[test]
fn a_fault_gives_the_address_the_function_and_the_call_stack() {
    let ended = run(&project("step = [{ call = \"nested(0x5000)\" }]"), &[]).expect(3);
    let error = ended
        .says(&["store to 0x5000", "--> f.c:11", "in `poke`", "called from `nested` at f.c:14"])
        .json()["error"]
        .take();
    assert!(error["pc"].is_u64() && error["stack"][1]["function"] == "nested", "{error}");

    let overflow = "data.buffer.len = 4000\nstep = [{ call = \"deep(50)\" }]";
    run(&project(overflow), &[]).expect(3).says(&["stack overflow", "in `deep`"]);
    run(&project(&format!("ram = 16384\n{overflow}")), &[])
        .expect(0)
        .says(&["`ram` gives this run 16,384 bytes"]);
    run(&project("cycle_limit = 100\nstep = [{ call = \"deep(50)\" }]"), &[])
        .expect(3)
        .says(&["cycle limit"]);

    let keys = "device = \"atmega1284p\"\nbuild.sources = [\"f.S\"]\nstep = [{ call = \"f()\" }]";
    run(&Project::new(&[("f.S", ".global f\nf: nop\n.word 0xffff\n"), ("s.toml", keys)]), &[])
        .expect(3)
        .says(&["illegal opcode 0xffff", "in `f`"]);
}
