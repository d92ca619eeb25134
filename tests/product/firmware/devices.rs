//! Each device's data against avr-libc's headers. The simulator's tests cover flash, SRAM and the core.

use std::collections::HashMap;

use avrct_sim::avr::{Core, Device, Location, Register, Unit};

use super::{compile, cycles};
use crate::support::{Project, succeed};

/// The macros of `<avr/io.h>`.
struct Header(HashMap<String, String>);

impl Header {
    fn of(device: &Device) -> Self {
        let project = Project::new(&[("io.c", "#include <avr/io.h>")]);
        let text = succeed(project.command("avr-gcc").args([
            &format!("-mmcu={}", device.name),
            "-E",
            "-dM",
            "io.c",
        ]));
        let text = String::from_utf8(text).unwrap();
        let macros = text.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
        Self(macros.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    /// The name and data address of every register.
    fn registers(&self, device: &Device) -> Vec<(&str, u32)> {
        let registers = self.0.iter().filter_map(|(name, value)| {
            let (kind, address) = value.strip_prefix("_SFR_")?.split_once('(')?;
            let address =
                u32::from_str_radix(address.to_lowercase().strip_prefix("0x")?.strip_suffix(')')?, 16)
                    .ok()?;
            Some((name.as_str(), address + if kind.starts_with("IO") { device.io_base() } else { 0 }))
        });
        // These are offsets into memories of their own.
        registers
            .filter(|(name, _)| !["PRODSIG", "FUSE", "LOCKBIT"].iter().any(|row| name.starts_with(row)))
            .collect()
    }
}

#[test]
fn eeproms_and_signatures_are_those_of_the_headers() {
    assert_eq!(Device::all().count(), 10);
    for device in Device::all() {
        let facts = [
            ("E2END + 1UL", device.eeprom_bytes),
            ("SIGNATURE_0", device.signature[0].into()),
            ("SIGNATURE_1", device.signature[1].into()),
            ("SIGNATURE_2", device.signature[2].into()),
        ];
        let asserts =
            facts.map(|(name, value)| format!("_Static_assert(({name}) == {value}, \"{name}\");\n"));
        let source = format!("#include <avr/io.h>\n{}int main(void) {{ return 7; }}", asserts.concat());
        let ended = compile(device.name, "facts.c", &source, &[]).avrct(&["exec", "fw.elf"]).expect(0);
        assert!(cycles(&ended.says(&[&format!("on the {}: main returned 7", device.name)])) < 100);

        let defines = Header::of(device).0;
        assert_eq!(defines.contains_key("EBI_CTRL"), device.wide_data, "{}", device.name);
    }
}

#[test]
fn registers_have_the_names_of_the_headers() {
    for device in Device::all() {
        let header = Header::of(device);
        let registers = header.registers(device);
        assert!(registers.len() > 80);
        for &(name, address) in &registers {
            let ours = device.register_name(address).unwrap_or_else(|| panic!("{}: no {name}", device.name));
            // The XMEGA parts share one table, in which a few registers have a sibling's name.
            let module = |name: &str| name.split('_').next().unwrap().to_owned();
            let agrees = |theirs: &str| {
                theirs == ours || device.core == Core::Xmega && module(theirs) == module(&ours)
            };
            assert!(
                registers.iter().any(|&(theirs, at)| at == address && agrees(theirs)),
                "{}: {ours} is {name}",
                device.name
            );
        }
    }
}

/// The unit and offset of one register of each peripheral, by its name in the headers.
fn landmarks(device: &Device) -> Vec<(String, Unit, u8)> {
    let mut all = Vec::new();
    let mut add = |name: &str, unit, offset| all.push((name.to_owned(), unit, offset));
    if device.core == Core::Xmega {
        for (number, name) in (0..).zip(["C0", "C1", "D0", "D1", "E0", "E1", "F0", "F1"]) {
            add(&format!("TC{name}_CNT"), Unit::Timer(number), 0x20);
            add(&format!("USART{name}_STATUS"), Unit::Usart(number), 1);
        }
        (0..)
            .zip("ABCDEFGHJKLMNPQR".chars())
            .for_each(|(number, name)| add(&format!("PORT{name}_OUT"), Unit::Port(number), 4));
        (0..8).for_each(|channel| add(&format!("EVSYS_CH{channel}MUX"), Unit::Events, channel));
        add("ADCA_CTRLA", Unit::Adc(0), 0);
        add("ADCB_CTRLA", Unit::Adc(1), 0);
        add("NVM_CMD", Unit::Nvm, 0x0a);
        add("OSC_STATUS", Unit::Clock, 0x11);
        add("WDT_CTRL", Unit::Reset, 8);
    } else {
        for (number, name) in (0..).zip("ABCDEFGHJKL".chars()) {
            for (register, offset) in [("DDR", 0), ("PORT", 4), ("PIN", 8)] {
                add(&format!("{register}{name}"), Unit::Port(number), offset);
            }
        }
        for (offset, name) in
            [(0, "UDR0"), (1, "UCSR0A"), (4, "UCSR0B"), (5, "UCSR0C"), (6, "UBRR0L"), (7, "UBRR0H")]
        {
            add(name, Unit::Usart(0), offset);
        }
        for (offset, name) in
            [(0, "TCCR1A"), (1, "TCCR1B"), (4, "TCNT1L"), (7, "ICR1H"), (8, "OCR1AL"), (11, "OCR1BH")]
        {
            add(name, Unit::MegaTimer(1), offset);
        }
        add("TCNT0", Unit::MegaTimer(0), 4);
        (0..)
            .zip(["EECR", "EEDR", "EEARL", "EEARH"])
            .for_each(|(offset, name)| add(name, Unit::MegaEeprom, offset));
    }
    all
}

#[test]
fn each_device_has_the_peripherals_of_its_header_and_no_others() {
    for device in Device::all() {
        let header = Header::of(device);
        let registers = header.registers(device);
        for (name, unit, offset) in landmarks(device) {
            let is_here =
                |&address: &u32| device.locate(address) == Location::Io(Register::Unit(unit, offset));
            let theirs = registers.iter().find(|(known, _)| *known == name).map(|&(_, address)| address);
            assert_eq!((0..device.io_end()).find(is_here), theirs, "{}: {name}", device.name);
        }
    }
}

/// A wrong vector lands in `BADISR_vect`, and a missing one never returns.
#[test]
fn each_interrupt_arrives_at_the_vector_of_the_headers() {
    for device in Device::all() {
        let defines = Header::of(device).0;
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
