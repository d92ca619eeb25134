"""Writes the tables in sim/src/avr/devices. docs/contributing/extending.md says where its inputs come from."""

import argparse
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import classic
import modern
from vendor import Part, read_atdf, read_header

OUTPUT = Path(__file__).parents[2] / "sim/src/avr/devices"
HEADING = "# Written by scripts/devices/generate.py from Microchip's device files. See NOTICE beside this file.\n"

CORES = {"AVR8": "AVRe+", "AVR8_XMEGA": "AVRxm", "AVR8X": "AVRxt"}
HAS_MULTIPLIER = r"atmega(?!\d+u2).*|at90(can|pwm|usb64|usb128).*|ata(57|628|661[234]).*"
# The vendor's files describe these, but they were never sold.
UNRELEASED = ["attiny80", "attiny840", "attiny3214"]


class Sections:
    """The sections of a table. Equal ones are written once, and others of one name are numbered."""

    def __init__(self) -> None:
        self.texts: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str, text: str) -> str:
        if text not in self.texts[name]:
            self.texts[name].append(text)
        return f"{name}-{self.texts[name].index(text)}"

    def __str__(self) -> str:
        sections = sorted(self.texts.items())
        return "".join(f"\n[{name}-{index}]\n{text}" for name, texts in sections for index, text in enumerate(texts))


def memory(part: Part, *names: str) -> tuple[int, int]:
    return next((part.memories[name] for name in names if name in part.memories), (0, 0))


def flash(part: Part) -> tuple[int, int]:
    """The size of flash, and that of its largest boot section."""
    boot = max((size for name, (_, size) in part.memories.items() if name.startswith("BOOT_SECTION")), default=0)
    if part.architecture == "AVR8_XMEGA":
        return sum(memory(part, "BOOT_SECTION")), boot
    return memory(part, "FLASH", "PROGMEM")[1], boot


def refusal(part: Part) -> str | None:
    if part.architecture not in CORES:
        return "has the reduced core, AVRrc, with 16 registers and an ABI of its own"
    if not memory(part, "IRAM", "INTERNAL_SRAM", "SRAM")[1]:
        return "has no SRAM"
    if part.architecture == "AVR8" and (memory(part, "FLASH")[0] or not flash(part)[0]):
        return "starts in a ROM whose contents are not public"
    return None


def features(part: Part) -> list[str]:
    """ATDF files list no instructions. These rules follow appendix A of the instruction set manual."""
    is_classic, is_xmega = part.architecture == "AVR8", part.architecture == "AVR8_XMEGA"
    has = {
        "movw": part.name != "attiny26",
        "mul": not is_classic or re.fullmatch(HAS_MULTIPLIER, part.name),
        "jmp": flash(part)[0] > 8192 or part.name in ["at90usb82", "atmega8u2"],
        "des": is_xmega,
        "exchange": is_xmega and re.search(r"(u|[bce]\d)$", part.name),
        "spm-increment": not is_classic,
        "sp-hold": not is_classic,
        "bit-writes": not re.fullmatch(classic.LEGACY, part.name),
        "wide-data": "EBI_CTRL" in part.registers,
    }
    return [name for name, is_there in has.items() if is_there]


def clock_hz(part: Part) -> int:
    """The highest rated clock. The files of the Dx parts give too much, and many others give none."""
    if part.architecture == "AVR8X":
        return 24_000_000 if re.match(r"avr\d+d", part.name) else 20_000_000
    is_fast = re.fullmatch(r"attiny([24]313|[248]4|[248]61)a?|atmega(32|64)[59]0?(a|p|pa)", part.name)
    return part.clock_hz or (20_000_000 if is_fast else 16_000_000)


def register_names(part: Part, sections: Sections) -> str:
    """Adds the part's section of register_names.txt, and one for each of its peripherals' layouts."""
    names: dict[int, str] = {}
    for name, (address, size) in part.registers.items():
        for offset, suffix in enumerate({1: [""], 2: "LH"}.get(size, "0123"[:size])):
            names.setdefault(address + offset, name + suffix)
    if part.architecture == "AVR8":
        return sections.add("classic", runs(names))
    owners: dict[str, dict[int, str]] = defaultdict(dict)
    for address, name in sorted(names.items()):
        owner, register = name.split("_", 1)
        owners[owner][address] = register
    lines = []
    for owner, own in owners.items():
        layout = runs({address - min(own): name for address, name in own.items()})
        kind = re.sub(r"(?<=PORT)[A-R]$|(?<=^TC)[C-F]\d$|(?<=USART)[C-F]\d$|(?<=ADC|DAC|SPI|TWI)[A-F]$|\d$", "", owner)
        lines.append(f"{min(own):x} {owner}_ {sections.add(kind, layout)}\n")
    return sections.add("modern", "".join(lines))


def runs(names: dict[int, str]) -> str:
    """A line for each run of neighbours."""
    words = (f" {name}" if at - 1 in names and at % 16 else f"\n{at:x} {name}" for at, name in sorted(names.items()))
    return "".join(words).lstrip() + "\n"


def describe(part: Part, peripherals: Sections, names: Sections, clang_knows: set[str]) -> str:
    (flash_bytes, boot_bytes), sram = flash(part), memory(part, "IRAM", "INTERNAL_SRAM", "SRAM")
    eeprom, window = memory(part, "EEPROM"), memory(part, "MAPPED_PROGMEM")
    finder, controller, io, eeprom_start = {
        "AVR8": (classic.peripherals, "flag", (0x20, sram[0]), ""),
        "AVR8_XMEGA": (modern.xmega, "pmic", (0, 0x1000), "start = 0x1000, "),
        "AVR8X": (modern.avrxt, "cpuint", (0, eeprom[0]), f"start = {eeprom[0]:#x}, "),
    }[part.architecture]
    records = [peripherals.add(record.name, record.toml()) for record in finder(part)]
    vector_bytes = 4 if "jmp" in features(part) else 2
    lines = [
        f"\n[{part.name}]",
        f'core = "{CORES[part.architecture]}"',
        f"clock_hz = {clock_hz(part):_}",
        f"features = {features(part)}",
        f"flash = {{ bytes = {flash_bytes}, boot_bytes = {boot_bytes} }}",
        *([f"flash_window = {{ start = {window[0]:#x}, bytes = {window[1]} }}"] if window[1] else []),
        f"sram = {{ start = {sram[0]:#x}, bytes = {sram[1]} }}",
        f"eeprom = {{ {eeprom_start}bytes = {eeprom[1]} }}",
        f'interrupts = {{ controller = "{controller}", vectors = {max(part.vectors.values()) + 1}, '
        f"vector_bytes = {vector_bytes} }}",
        f'io = {{ start = {io[0]:#x}, end = {io[1]:#x}, names = "{register_names(part, names)}" }}',
        f"signature = [{', '.join(f'{byte:#04x}' for byte in part.signature)}]",
        *([] if part.name in clang_knows else ["is_new_to_clang = true"]),
        f"peripherals = {records}\n",
    ]
    return "\n".join(lines).replace("'", '"')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atdf", nargs="+", type=Path, help="folders of ATDF files; a later one overrides")
    parser.add_argument("--headers", required=True, type=Path, help="avr-libc's include/avr, for other AVRxt parts")
    parser.add_argument("--clang", default="clang-19", help="the oldest clang that [build] takes")
    arguments = parser.parse_args()

    files = {path.stem.lower(): path for folder in arguments.atdf for path in sorted(folder.rglob("*.atdf"))}
    parts = {name: read_atdf(path) for name, path in files.items()}
    for path in arguments.headers.glob("io[at][vn]*.h"):
        name = path.stem[2:].replace("tn", "attiny")
        if name not in parts and "CPUINT_t" in path.read_text(encoding="latin-1"):
            parts[name] = read_header(path, name)
    listing = [arguments.clang, "--target=avr", "-mmcu=help", "-E", "-xc", "-"]
    clang_knows = set(re.findall(r"\w+", subprocess.run(listing, input="", capture_output=True, text=True).stderr))

    peripherals, names, devices, refused = Sections(), Sections(), "", ""
    for name in sorted(parts.keys() - UNRELEASED):
        if reason := refusal(parts[name]):
            refused += f"{name} {reason}\n"
        else:
            devices += describe(parts[name], peripherals, names, clang_knows)
    layout = (
        "# A line has an address, and then the names from there upwards; or else a prefix, and the section\n"
        "# whose names lie at that address.\n"
    )
    (OUTPUT / "devices.toml").write_text(HEADING + devices)
    (OUTPUT / "peripherals.toml").write_text(f"{HEADING}{peripherals}")
    (OUTPUT / "register_names.txt").write_text(f"{HEADING}{layout}{names}")
    (OUTPUT / "refused.txt").write_text(HEADING + refused)


if __name__ == "__main__":
    main()
