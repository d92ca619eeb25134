//! Every device's record against a second source: avr-libc's header where avr-gcc has one, or else clang.

use std::collections::{BTreeSet, HashMap};
use std::process::Command;

use avrct_sim::avr::{Core, Device, Feature, Op, PeripheralKind, PeripheralRecord};
use rayon::prelude::*;

use super::compile;
use crate::support::{Project, ended};

/// The macros of a compiler, with those of `<avr/io.h>` if it has that.
struct Header(HashMap<String, String>);

impl Header {
    fn parse(text: &str) -> Self {
        let macros = text.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
        Self(macros.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    fn of(device: &Device) -> Option<Self> {
        let project = Project::new(&[("io.c", "#include <avr/io.h>")]);
        let ended =
            ended(project.command("avr-gcc").args([&format!("-mmcu={}", device.name), "-E", "-dM", "io.c"]));
        Some(Self::parse(&ended.stdout)).filter(|header| header.has("RAMEND"))
    }

    fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// A number, or the sum or product that a macro stands for.
    fn number(&self, text: &str) -> Option<i64> {
        let text = text.replace(['(', ')'], "").replace('-', "+ -1 *");
        let factor = |word: &str| match (self.0.get(word), word.trim_end_matches(['U', 'L']).to_lowercase()) {
            (Some(value), _) => self.number(value),
            (None, digits) => {
                digits.strip_prefix("0x").map_or(digits.parse(), |hex| i64::from_str_radix(hex, 16)).ok()
            }
        };
        text.split('+')
            .map(|term| term.split('*').map(|word| factor(word.trim())).product::<Option<i64>>())
            .sum()
    }

    /// The names of the registers at each data address.
    fn registers(&self, device: &Device) -> HashMap<u32, Vec<&str>> {
        let mut registers = HashMap::<_, Vec<_>>::new();
        for (name, value) in &self.0 {
            let Some((kind, address)) = value.strip_prefix("_SFR_").and_then(|value| value.split_once('('))
            else {
                continue;
            };
            // These are offsets into memories of their own.
            if let Some(address) = self
                .number(address)
                .filter(|_| !["PRODSIG", "FUSE", "LOCKBIT"].iter().any(|row| name.starts_with(row)))
            {
                let address = address as u32 + if kind.starts_with("IO") { device.io_base() } else { 0 };
                registers.entry(address).or_default().push(name.as_str());
            }
        }
        registers
    }
}

/// Each fact on which a record and its second source differ.
struct Differences<'a>(&'a Device, Vec<String>);

impl Differences<'_> {
    fn note(&mut self, fact: &str, agrees: bool) {
        self.1.extend((!agrees).then(|| format!("{} {fact}", self.0.name)));
    }

    fn instructions(&mut self, macros: &Header) {
        let device = self.0;
        for (op, name) in [
            (Op::Mul, "MUL"),
            (Op::Movw, "MOVW"),
            (Op::Call, "JMP_CALL"),
            (Op::Elpm, "ELPM"),
            (Op::Eicall, "EIJMP_EICALL"),
        ] {
            self.note(name, device.has(op) == macros.has(&format!("__AVR_HAVE_{name}__")));
        }
    }

    fn memories(&mut self, header: &Header) {
        let device = self.0;
        let [first, second, third] = device.signature.map(u32::from);
        for (name, ours) in [
            ("FLASHEND", device.flash_bytes - 1),
            ("RAMSTART", device.sram_start),
            ("RAMEND", device.sram_end() - 1),
            ("E2END", device.eeprom_bytes - 1),
            ("_VECTORS_SIZE", device.vectors * device.vector_bytes),
            ("SIGNATURE_0", first),
            ("SIGNATURE_1", second),
            ("SIGNATURE_2", third),
        ] {
            let is_missing = name.starts_with("SIGNATURE") && !header.has(name);
            self.note(name, is_missing || header.number(name) == Some(ours.into()));
        }
        self.note("SPH", device.has_sph() == header.has("__AVR_HAVE_SPH__"));
        self.note("RMW", device.has_feature(Feature::Exchange) == header.has("__AVR_ISA_RMW__"));
        self.note("EBI", device.wide_data == header.has("EBI_CTRL"));
    }

    fn peripheral(
        &mut self,
        header: &Header,
        registers: &HashMap<u32, Vec<&str>>,
        record: &PeripheralRecord,
    ) {
        let letters = |name: &str| name.replace(|letter: char| !letter.is_ascii_uppercase(), "");
        for (role, address) in &record.at {
            let stem = &role[..3.min(role.len())].replace("TCH", "TC").replace("DIR", "").replace("VPC", "");
            let names = registers
                .get(address)
                .into_iter()
                .chain(registers.get(&(address - 1)).filter(|_| role.ends_with('H')));
            self.note(
                &format!("{} {role}", record.name),
                names.flatten().any(|name| letters(name).contains(stem)),
            );
        }
        if record.bytes > 0 && self.0.core == Core::Xmega && !matches!(record.name, "RAMP" | "VPORT" | "GPIO")
        {
            let names = registers.get(&record.base).into_iter().flatten();
            self.note(record.name, names.into_iter().any(|name| name.starts_with(record.name)));
        }
        for (role, bit) in &record.bits {
            let n = record.number;
            let (stem, last) = role.split_at(role.len() - 1);
            let names = [
                format!("{stem}{n}{last}"),
                format!("{role}{n}"),
                format!("T{role}{n}"),
                format!("{stem}{n}"),
                role.clone(),
            ];
            let names = if record.kind == PeripheralKind::MegaTimer || !record.pins.is_empty() {
                &names[..]
            } else {
                &names[4..]
            };
            let position = names.iter().find_map(|name| header.number(header.0.get(name)?));
            self.note(
                &format!("{} {role}", record.name),
                position.is_none_or(|position| bit.1 == 1 << position),
            );
        }
        let owners: &[&str] = match record.kind {
            PeripheralKind::MegaTimer => {
                &[&format!("TIMER{}", record.number), &format!("TIM{}", record.number)]
            }
            PeripheralKind::MegaUsart => &["USART"],
            PeripheralKind::MegaEeprom => &["EE"],
            PeripheralKind::MegaWatchdog => &["WDT", "WATCHDOG"],
            PeripheralKind::PinChange => &["PCINT"],
            PeripheralKind::Spi => &["SPI"],
            _ => &[record.name],
        };
        for &vector in record.vectors.iter().filter(|&&vector| vector != 0) {
            let mut names = header.0.iter().filter(|(_, value)| **value == format!("_VECTOR({vector})"));
            self.note(
                &format!("{} vector {vector}", record.name),
                names.any(|(name, _)| owners.iter().any(|owner| name.contains(owner))),
            );
        }
    }

    fn against_avr_libc(&mut self, header: &Header) {
        let (device, registers) = (self.0, header.registers(self.0));
        self.instructions(header);
        self.memories(header);
        device.all_peripherals().for_each(|record| self.peripheral(header, &registers, record));
        // The two sources spell a few names differently, and one lists registers that the other reserves.
        let named = registers.iter().filter(|(address, names)| {
            device.register_name(**address).is_some_and(|ours| {
                names.iter().any(|name| [*name, &format!("{name}L")].contains(&ours.as_str()))
            })
        });
        self.note("names", 10 * named.count() >= 8 * registers.len());
        for (register, kind) in [
            ("UDR1", PeripheralKind::MegaUsart),
            ("TCNT3", PeripheralKind::MegaTimer),
            ("TWCR", PeripheralKind::Twi),
            ("AES_CTRL", PeripheralKind::Aes),
        ] {
            let number =
                register.as_bytes().last().and_then(|digit| char::from(*digit).to_digit(10)).unwrap_or(0);
            let is_ours = device.peripherals(kind).any(|record| u32::from(record.number) == number);
            // The radio parts have an AES unit of another kind.
            let is_there =
                registers.values().flatten().any(|name| *name == register) && !header.has("TRX_STATE");
            self.note(register, is_ours || !is_there);
        }
    }

    /// Clang's driver knows a part's family and where its SRAM starts. An AVRxt's name tells its flash.
    fn against_clang(&mut self) {
        let device = self.0;
        let is_there = |name: &String| Command::new(name).arg("--version").output().is_ok();
        let newest = (19..40).rev().map(|version| format!("clang-{version}")).find(is_there);
        let newest = newest.unwrap_or("clang".into());
        let line = format!("{newest} --target=avr -mmcu={} -### f.c", device.name);
        let said = Project::new(&[("f.c", "")]).shell(&line).stderr.to_lowercase();
        let family = if device.family() > 100 {
            format!("xmega{}", device.family() - 100)
        } else {
            device.family().to_string()
        };
        self.note("family", said.contains(&format!("\"-mavr{family}\"")));
        self.note("SRAM", said.contains(&format!("origin__={:#x}", 0x80_0000 + device.sram_start)));
        if device.core == Core::Xt {
            let digits = device.name.trim_start_matches(|letter: char| !letter.is_ascii_digit());
            let kilobytes =
                &digits[..digits.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(digits.len() - 2)];
            self.note("flash", kilobytes.parse() == Ok(device.flash_bytes / 1024));
            // SRAM ends where flash shows, or else at 0x4000.
            self.note(
                "SRAM's end",
                device.sram_end() == if device.name.starts_with("avr") { 0x8000 } else { 0x4000 },
            );
        }
    }
}

#[test]
fn every_record_agrees_with_a_second_source() {
    let devices: Vec<_> = Device::all().collect();
    let compare = |device| {
        let mut differences = Differences(device, Vec::new());
        match Header::of(device) {
            Some(header) => differences.against_avr_libc(&header),
            None => differences.against_clang(),
        }
        differences.1
    };
    let found: BTreeSet<_> = devices.par_iter().copied().flat_map(compare).collect();
    let known = include_str!("known_differences.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let known: BTreeSet<_> = known.map(str::to_owned).collect();
    assert!(
        devices.len() > 300 && found == known,
        "{:#?}",
        Vec::from_iter(found.symmetric_difference(&known))
    );
}

/// A wrong vector lands in `BADISR_vect`, and a missing one never returns.
#[test]
fn each_interrupt_arrives_at_the_vector_of_the_headers() {
    for name in ["atxmega128a1", "atxmega128a4u", "atxmega128d4", "atmega328p", "atmega128", "atmega2560"] {
        let device = &Device::named(name).unwrap();
        let defines = Header::of(device).unwrap().0;
        let mut sources = Vec::new();
        let mut add = |vector: String, on: String, off: String| {
            if defines.contains_key(&format!("{vector}_vect")) {
                sources.push((vector, on, off));
            }
        };
        if device.core == Core::Xmega {
            for n in ["C0", "C1", "D0", "D1", "E0", "E1", "F0", "F1"] {
                for (source, register, level) in
                    [("OVF", 'A', 1), ("CCA", 'B', 1), ("CCB", 'B', 4), ("CCD", 'B', 64)]
                {
                    let on = format!("TC{n}.PER = 9; TC{n}.CTRLA = 1; TC{n}.INTCTRL{register} = {level}");
                    add(format!("TC{n}_{source}"), on, format!("TC{n}.INTCTRL{register} = 0"));
                }
                for (source, level) in [("DRE", 1), ("TXC", 4)] {
                    let on = format!("USART{n}.CTRLB = 8; USART{n}.DATA = 0; USART{n}.CTRLA = {level}");
                    add(format!("USART{n}_{source}"), on, format!("USART{n}.CTRLA = 0"));
                }
            }
            for (adc, channel) in [("A", 0), ("A", 3), ("B", 0)] {
                let on = format!("ADC{adc}.CH{channel}.INTCTRL = 1; ADC{adc}.CTRLA = 1 | 4 << {channel}");
                add(format!("ADC{adc}_CH{channel}"), on, String::new());
            }
            add("NVM_EE".into(), "NVM.INTCTRL = 1".into(), "NVM.INTCTRL = 0".into());
        } else {
            for (source, bit) in [
                ("0_OVF", "TOIE0"),
                ("0_COMP", "OCIE0"),
                ("0_COMPA", "OCIE0A"),
                ("0_COMPB", "OCIE0B"),
                ("1_OVF", "TOIE1"),
                ("1_COMPA", "OCIE1A"),
                ("1_COMPB", "OCIE1B"),
                ("1_CAPT", "T1CAPT"),
            ] {
                let (mask, clock) = match defines.contains_key("TIMSK") {
                    true => ("TIMSK".to_owned(), "TCCR0"),
                    false => (format!("TIMSK{}", &source[..1]), "TCCR0B"),
                };
                let on = format!("{clock} = 1; TCCR1A = 2; TCCR1B = 0x19; ICR1 = 99; {mask} = 1 << {bit}");
                add(format!("TIMER{source}"), on, format!("{mask} = 0"));
            }
            for usart in ["USART", "USART0"] {
                for (source, bit) in [("UDRE", "UDRIE0"), ("TX", "TXCIE0")] {
                    add(
                        format!("{usart}_{source}"),
                        format!("UCSR0B = 8 | 1 << {bit}; UDR0 = 0"),
                        "UCSR0B = 0".into(),
                    );
                }
            }
            add("EE_READY".into(), "EECR = 1 << EERIE".into(), "EECR = 0".into());
        }
        let mut source = String::from(
            "#include <avr/interrupt.h>\n#include <stdlib.h>\n#define T1CAPT 5\nvolatile char seen;\nISR(BADISR_vect) { exit(-1); }\n",
        );
        let mut body = String::from(if device.core == Core::Xmega { "PMIC.CTRL = 1;" } else { "" });
        for (number, (vector, on, off)) in (1..).zip(&sources) {
            source += &format!("ISR({vector}_vect) {{ {off}; seen = {number}; }}\n");
            body += &format!("{on}; while (seen != {number}) {{}}\n");
        }
        source += &format!("int main(void) {{ sei(); {body} return seen; }}");
        assert!(sources.len() >= 9);
        let ended = compile(device.name, "vectors.c", &source, &[]).avrct(&["exec", "fw.elf"]);
        ended.expect(0).says(&[&format!("{}: main returned {}", device.name, sources.len())]);
    }
}
