//! The samples, against values worked out from the manual's definition of each term.

use super::{avrct, project, rows};
use crate::support::{Project, items};

const TERMS: [&str; 4] = ["weight", "overwrite", "bus", "neighbour"];
const CORES: [&str; 3] = ["atmega328p", "atxmega128a1", "avr128db48"];

/// Makes r0 and r18 to r21 known, and leaves 0 on the bus of the SRAM.
const SET_UP: &str = "ldi r18, 0; ldi r19, 1; ldi r20, 0; ldi r21, 0; ldd r0, Z+2";
const DATA: &str = "data.x = { hex = \"0ff300\" }\nstep = [{ call = \"f(&x)\" }]";

fn trace(project: &Project, options: &str) -> Vec<i16> {
    avrct(project, &format!("power s.toml -o out {options}")).expect(0);
    rows(project, "out/traces.npy").remove(0)
}

/// The line of each sample.
fn lines(project: &Project) -> Vec<u32> {
    project
        .read("out/samples.csv")
        .lines()
        .skip(1)
        .map(|row| row.rsplit(',').next().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn each_term_counts_its_bits_on_an_instructions_last_cycle_on_every_core() {
    // The cycles are those of the instruction set manual.
    let program = [
        ("lds r18, cells", [2, 3, 3], [4, 4, 4, 3]),
        ("lds r20, cells + 1", [2, 3, 3], [6, 6, 6, 6]),
        ("eor r18, r20", [1, 1, 1], [6, 6, 0, 3 + 6 + 7]),
        ("sts cells + 1, r18", [2, 2, 2], [6, 4, 4, 7]),
        ("cp r18, r20", [1, 1, 1], [2, 0, 0, 7 + 6]),
        ("nop", [1, 1, 1], [0, 0, 0, 0]),
        ("mul r19, r19", [2, 2, 2], [1, 1, 0, 7 + 1]),
        ("movw r20, r18", [1, 1, 1], [6 + 1, 4 + 1, 0, 7 + 7]),
        ("mov r20, r18", [1, 1, 1], [6, 0, 0, 7 + 7]),
    ];
    let project = project(
        &format!(
            "{SET_UP}; {}; ret; .data; .global cells; cells: .skip 3; .text",
            program.map(|row| row.0).join("; ")
        ),
        &DATA.replace("hex", "symbol = \"cells\", hex"),
    );
    for (core, device) in CORES.iter().enumerate() {
        let mut sum = Vec::new();
        for (index, term) in TERMS.iter().enumerate() {
            let (samples, lines) =
                (trace(&project, &format!("--device {device} --model {term}")), lines(&project));
            for (line, (instruction, cycles, bits)) in (10..).zip(program) {
                let found: Vec<_> = samples
                    .iter()
                    .zip(&lines)
                    .filter(|(_, at)| **at == line)
                    .map(|(bits, _)| *bits)
                    .collect();
                assert_eq!(
                    found,
                    [vec![0; cycles[core] - 1], vec![bits[index]]].concat(),
                    "{term} of `{instruction}` on {device}"
                );
            }
            sum.resize(samples.len(), 0);
            sum.iter_mut().zip(samples).for_each(|(sum, bits)| *sum += bits);
        }
        assert_eq!(trace(&project, &format!("--device {device}")), sum);
        assert_eq!(
            avrct(&project, &format!("run s.toml --json --device {device}")).step(0)["cycles"]["max"],
            sum.len()
        );
    }
}

#[test]
fn a_store_to_a_mapped_register_counts_once_and_is_remembered() {
    let project = project(&format!("{SET_UP}; ldi r20, 0x3c; sts 18, r20; ldi r18, 0x3d"), DATA);
    let samples = trace(&project, "--device atmega328p --model overwrite");
    assert_eq!(samples[samples.len() - 7..][..3], [0, 4, 1]);
}

#[test]
fn the_two_accesses_of_an_exchange_have_a_cycle_each() {
    let project = project(&format!("{SET_UP}; xch Z, r19"), DATA);
    let (samples, lines) = (trace(&project, "--device atxmega128a1u --model bus"), lines(&project));
    assert_eq!(samples[lines.iter().position(|line| *line == 10).unwrap()..][..2], [4, 3]);
}

#[test]
fn stubs_sleep_and_interrupts_take_as_many_samples_as_cycles() {
    let source = "#define REGISTER(address) (*(volatile unsigned char *)(address))
        void randombytes(unsigned char *, unsigned);
        __attribute__((signal)) void __vector_16(void) { REGISTER(0x45) = 0; }
        void f(unsigned char *x) {
            randombytes(x, 2);
            REGISTER(0x6e) = 1, REGISTER(0x45) = 1, REGISTER(0x53) = 1;
            __asm__ volatile(\"sei\\n sleep\\n cli\");
        }";
    let scenario = "device = \"atmega328p\"\nbuild.sources = [\"f.c\"]\nstub.randombytes.fill = \"secret\"
        data.x.len = 2\nstep = [{ call = \"f(&x)\" }]";
    let project = Project::new(&[("f.c", source), ("s.toml", scenario)]);
    let samples = trace(&project, "").len();
    assert!(samples > 256 && avrct(&project, "run s.toml --json").step(0)["cycles"]["max"] == samples);
    let table = project.read("out/samples.csv");
    assert!(
        table.lines().count() == samples + 1 && table.contains("(stub)") && table.contains("(interrupt)")
    );
}

#[test]
fn a_window_is_a_part_of_the_whole_trace() {
    let source = "__attribute__((noinline)) void inner(volatile char *x) { x[1] ^= x[0]; }
        __attribute__((noinline)) void outer(volatile char *x) { inner(x); x[0] += 3; inner(x); }
        static inline void twice(volatile char *x) { x[0] *= 2; }
        void f(volatile char *x) { outer(x); twice(x); inner(x); outer(x); x[1] = 0; }";
    let scenario = "device = \"atmega328p\"\nbuild.sources = [\"f.c\"]\ndata.x = { len = 2, secret = true }\nstep = [{ call = \"f(&x)\" }]";
    let project = Project::new(&[("f.c", source), ("s.toml", scenario)]);
    let whole = trace(&project, "");
    // Every way to cut an instruction in two is among these.
    for start in 0..8 {
        assert_eq!(trace(&project, &format!("--cycles {start}..{}", start + 9)), whole[start..start + 9]);
    }
    assert_eq!(trace(&project, "--cycles 20..99999"), whole[20..]);
    let step = avrct(&project, "run s.toml --json").step(0);
    let total = |name: &str| {
        items(&step["functions"])
            .iter()
            .find(|function| function["name"] == name)
            .map(|function| function["total_cycles"].clone())
    };
    for name in ["inner", "outer", "twice", "f"] {
        let samples = trace(&project, &format!("--function {name}"));
        let table = project.read("out/samples.csv");
        let cycles =
            table.lines().skip(1).map(|row| row.split(',').nth(1).unwrap().parse::<usize>().unwrap());
        assert_eq!(samples, cycles.map(|cycle| whole[cycle]).collect::<Vec<_>>());
        // A load, a shift and a store, for the inlined one.
        assert_eq!(total(name).unwrap_or(5.into()), samples.len(), "{name}");
    }
    avrct(&project, "power s.toml -o out --cycles 99999..")
        .expect(2)
        .says(&["the window is empty", "99,999"]);
    avrct(&project, "power s.toml -o out --function iner").expect(2).says(&["did you mean `inner`"]);
    avrct(&project, "tvla s.toml --function main").expect(2).says(&["spends no time in `main`"]);
}
