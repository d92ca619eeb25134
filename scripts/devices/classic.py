"""The peripherals of the ATmega and the ATtiny. Their names and places vary from part to part."""

import re
from collections.abc import Iterator

from record import Record
from vendor import Part

PORTS = "ABCDEFGHJKL"

# Parts whose SBI and CBI write the whole register, and whose PIN registers toggle nothing.
LEGACY = r"atmega(8|16|32|64|128)a?|atmega(162|8515|8535)|attiny26"

# Parts whose watchdog takes a new period without the timed sequence.
FREE_WATCHDOG_PERIOD = r"atmega(16|32)a?|attiny(26|43u|[248](4|5|61)a?)"

# From the data sheets, since ATDF files seldom say: the pins of INT0 upwards, and those of each
# pin-change group. A port's letter stands for its eight pins, and `-` for none.
INTERRUPT_PINS = {
    r"atmega(48|88|168|328)(a|p|pa|pb)?|ata661[234].": ("D2 D3", ["B", "C", "D", "E"]),
    r"attiny[48]8": ("D2 D3", ["B", "C", "D", "A"]),
    r"atmega8a?": ("D2 D3", []),
    r"atmega(16|32)a?|atmega8535|atmega(164|324|644|1284)(a|p|pa|pb)?": ("D2 D3 B2", ["A", "B", "C", "D", "E"]),
    r"atmega(162|8515)": ("D2 D3 E0", ["A", "C"]),
    r"atmega(64|128)a?|atmega(640|128[01]|256[01]|\d+rf..)|at90can\d+|at90usb(64|128).": (
        "D0 D1 D2 D3 E4 E5 E6 E7",
        ["B", "E0 J0 J1 J2 J3 J4 J5 J6", "K"],
    ),
    r"atmega\d+u4": ("D0 D1 D2 D3 - - E6", ["B"]),
    r"atmega\d+u2|at90usb(82|162)": ("D0 D1 D2 D3 C7 D4 D6 D7", ["B", "C6 C5 C4 C2 D5"]),
    r"atmega(16|32|64)[59]0?(a|p|pa)?": ("D1", ["E", "B", "H", "J"]),
    r"attiny13a?": ("B1", ["B"]),
    r"attiny[248]5": ("B2", ["B"]),
    r"attiny[248]4a?": ("B2", ["A", "B"]),
    r"attiny[48]41": ("B1", ["A", "B"]),
    r"attiny[24]313a?": ("D2 D3", ["B", "A", "D"]),
    r"attiny(87|167)": ("B6 A3", ["A", "B"]),
    r"attiny1634": ("C2", ["A", "B", "C"]),
    r"attiny828": ("C1 C2", ["A", "B", "C", "D"]),
}


def peripherals(part: Part) -> Iterator[Record]:
    for finder in [ports, system, timers, usarts, buses, adc, pin_interrupts]:
        yield from finder(part)


def wide(part: Part, role: str, name: str) -> dict[str, int | None]:
    """A register that may have a high byte, which is named apart or follows the low one."""
    low, high = part.address(name, name + "L"), part.address(name + "H")
    if name in part.registers and part.registers[name][1] == 2:
        high = part.registers[name][0] + 1
    return {role: low, role + "H": high}


def ports(part: Part) -> Iterator[Record]:
    for number, letter in enumerate(PORTS):
        at = {role: part.address(role + letter) for role in ["PIN", "DDR", "PORT", "PUE"]}
        if at["PIN"] and at["DDR"] and at["PORT"]:
            style = "legacy" if re.fullmatch(LEGACY, part.name) else ""
            yield Record("mega-port", f"PORT{letter}", number, style=style, at=at, bits={"PUD": part.bit("PUD")})


def system(part: Part) -> Iterator[Record]:
    for name in ["GPIOR0", "GPIOR1", "GPIOR2"]:
        if address := part.address(name):
            yield Record("scratch", name, base=address, bytes=1)
    if address := part.address("SMCR"):
        yield Record("sleep", "SMCR", base=address, bytes=1)
    else:
        yield Record("sleep", "SLEEP", bits={name: part.bit(name) for name in ["SE", "SM0", "SM1", "SM2"]})
    if part.bit("IVSEL"):
        yield Record("mega-vectors", "IVSEL", bits={name: part.bit(name) for name in ["IVSEL", "IVCE"]})
    if (address := part.address("CLKPR")) and part.bit("CLKPCE") == (address, 0x80):
        yield Record("mega-clock", "CLKPR", base=address, bytes=1)
    yield Record("mega-reset", "MCUSR", bits={name: part.bit(name) for name in ["PORF", "WDRF"]})
    change = part.bit("WDCE", "WDTOE", "WDDE")
    if change and change[1] == 0x10 and part.bit("WDE") == (change[0], 0x08):
        style = "legacy" if re.fullmatch(FREE_WATCHDOG_PERIOD, part.name) else ""
        vector = part.vector("WDT", "WATCHDOG", "WDT_OVERFLOW")
        yield Record("mega-watchdog", "WDT", base=change[0], bytes=1, style=style, vectors=[vector])
    if part.address("EECR"):
        at = {"EECR": part.address("EECR"), "EEDR": part.address("EEDR"), **wide(part, "EEAR", "EEAR")}
        vector = part.vector("EE_READY", "EE_RDY", "EEPROM_READY", "EEREADY")
        style = "legacy" if re.fullmatch(LEGACY + "|at90can.*", part.name) else ""
        yield Record("mega-eeprom", "EEPROM", style=style, vectors=[vector], at=at)


def timer_style(part: Part, n: int) -> str | None:
    """Which of the models a timer has, if any."""
    if part.name.startswith(("ata57", "ata628")) or re.search("hv|406|pwm(81|161)", part.name):
        return None
    if part.address(f"TC{n}H"):
        return "high-speed"
    if part.bit(f"CTC{n}") and part.address(f"OCR{n}C"):
        return "tiny" if part.address(f"TCCR{n}") else None
    if part.bit(f"TCW{n}") or not part.bit(f"TOV{n}"):
        return None
    return "asynchronous" if part.bit(f"AS{n}") else ""


def timers(part: Part) -> Iterator[Record]:
    for n in range(6):
        style = timer_style(part, n)
        if style is None:
            continue
        # An older 8-bit timer has one control register, whatever its name.
        is_single = not (part.address(f"TCCR{n}A") and part.address(f"TCCR{n}B"))
        at = {"TCCR": part.address(f"TCCR{n}", f"TCCR{n}A", f"TCCR{n}B")} if is_single else {}
        at |= {f"TCCR{x}": part.address(f"TCCR{n}{x}") for x in "ABCD" if not is_single}
        at |= wide(part, "TCNT", f"TCNT{n}") | wide(part, "ICR", f"ICR{n}") | {"TCH": part.address(f"TC{n}H")}
        for x in "ABCD":
            at |= wide(part, f"OCR{x}", f"OCR{n}{x}")
        at["OCRA"] = at["OCRA"] or part.address(f"OCR{n}")
        third = "D" if style == "high-speed" else "C"
        bits = {"TOV": part.bit(f"TOV{n}"), "TOIE": part.bit(f"TOIE{n}")}
        for x in ["A", "B", third]:
            names = [f"{n}{x}", str(n)] if x == "A" else [f"{n}{x}"]
            bits |= {role + x: part.bit(*(role + name for name in names)) for role in ["OCF", "OCIE"]}
        bits |= {"ICF": part.bit(f"ICF{n}"), "ICIE": part.bit(f"ICIE{n}", f"TICIE{n}")}
        if style == "":
            bits["PSR"] = part.bit("PSRSYNC", "PSR10", "PSR310", "PSR321", f"PSR{n}", "PSR0", "PSR")
        elif style != "high-speed":
            bits["PSR"] = part.bit("PSRASY", f"PSR{n}")
        if style == "tiny":
            bits["PWMB"] = part.bit(f"PWM{n}B")
        sources = [["OVF", f"OVF{n}"], ["COMPA", "COMP_A", "COMP"], ["COMPB"], [f"COMP{third}"], ["CAPT"]]
        vectors = [
            part.vector(*(f"{timer}{n}_{name}" for name in names for timer in ["TIMER", "TIM"])) for names in sources
        ]
        yield Record("mega-timer", f"TC{n}", n, style=style, vectors=vectors, at=at, bits=bits)


def usarts(part: Part) -> Iterator[Record]:
    for number in range(4):
        n = next((n for n in [str(number), *([""] if number == 0 else [])] if part.address(f"UDR{n}")), None)
        if n is None:
            continue
        at = {"UDR": part.address(f"UDR{n}")} | {f"UCSR{x}": part.address(f"UCSR{n}{x}") for x in "ABC"}
        at["UBRRL"], at["UBRRH"] = wide(part, "UBRR", f"UBRR{n}").values()
        if at["UBRRH"] == at["UCSRC"]:
            at["UBRRH_UCSRC"] = at.pop("UBRRH")
            del at["UCSRC"]
        owners = [f"USART{number}", *(["USART"] if number == 0 else [])]
        sources = [["RX", "RXC"], ["UDRE", "DRE"], ["TX", "TXC"]]
        vectors = [part.vector(*(f"{owner}_{name}" for owner in owners for name in names)) for names in sources]
        yield Record("mega-usart", f"USART{number}", number, vectors=vectors, at=at)


def buses(part: Part) -> Iterator[Record]:
    for number, n in [(0, ""), (0, "0"), (1, "1")]:
        at = {role: part.address(role + n) for role in ["SPCR", "SPSR", "SPDR"]}
        if all(at.values()):
            yield Record(
                "spi", f"SPI{n}", number, vectors=[part.vector(f"SPI{n}_STC", "SPI_STC", "SPISTC", "SPI")], at=at
            )
        at = {role: part.address(role + n) for role in ["TWBR", "TWSR", "TWAR", "TWDR", "TWCR"]}
        if all(at.values()):
            at["TWAMR"] = part.address(f"TWAMR{n}")
            yield Record("twi", f"TWI{n}", number, vectors=[part.vector(f"TWI{n}")], at=at)


def adc(part: Part) -> Iterator[Record]:
    at = {"ADCSRA": part.address("ADCSRA", "ADCSR"), "ADMUX": part.address("ADMUX", "ADMUXA")}
    at["ADCL"], at["ADCH"] = wide(part, "ADC", "ADC").values()
    if all(at.values()) and part.bit("ADIF") == (at["ADCSRA"], 0x10):
        at |= {name: part.address(name) for name in ["ADCSRB", "DIDR0"]}
        bits = {name: part.bit(name) for name in ["ADLAR", "ADTS0", "ADTS1", "ADTS2"]}
        yield Record("mega-adc", "ADC", vectors=[part.vector("ADC", "ADC_READY")], at=at, bits=bits)


def pin_interrupts(part: Part) -> Iterator[Record]:
    found = (pins for names, pins in INTERRUPT_PINS.items() if re.fullmatch(names, part.name))
    external, groups = next(found, ("", []))
    for n, pin in enumerate(external.split()):
        bits = {"INT": part.bit(f"INT{n}"), "INTF": part.bit(f"INTF{n}")}
        # INT2 of the older parts senses only edges, which one bit selects.
        bits |= {"ISC0": part.bit(f"ISC{n}0", f"ISC{n}"), "ISC1": part.bit(f"ISC{n}1")}
        if vector := part.vector(f"INT{n}", f"EXT_INT{n}"):
            yield Record("external-interrupt", f"INT{n}", n, vectors=[vector], pins=[pin], bits=bits)
    for n, group in enumerate(groups):
        names = [str(n), *([""] if n == 0 else [])]
        at = {"PCMSK": part.address(*(f"PCMSK{name}" for name in names))}
        bits = {role: part.bit(*(role + name for name in names)) for role in ["PCIE", "PCIF"]}
        # The files of these two lack two of the enable bits, and have the flags in the wrong order.
        if part.name in ["attiny2313a", "attiny4313"]:
            mask = [0x20, 0x08, 0x10][n]
            bits = {"PCIE": (part.registers["GIMSK"][0], mask), "PCIF": (part.registers["GIFR"][0], mask)}
        vector = part.vector(*(f"PCINT{name}" for name in names), f"PCINT_{group}")
        if vector and at["PCMSK"] and all(bits.values()):
            pins = group.split() if len(group) > 1 else [f"{group}{bit}" for bit in range(8)]
            yield Record("pin-change", f"PCINT{n}", n, vectors=[vector], pins=pins, at=at, bits=bits)
