"""Reading the vendor's description of a part, from an ATDF file or from a C header."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


@dataclass
class Part:
    name: str
    architecture: str
    clock_hz: int
    signature: list[int]
    # Each memory's start and size.
    memories: dict[str, tuple[int, int]] = field(default_factory=dict)
    eeprom_page_bytes: int = 0
    # Each register's address and size. Outside the classic parts, a name starts with its peripheral's.
    registers: dict[str, tuple[int, int]] = field(default_factory=dict)
    # Each bit's address and mask. A field of several bits also stands here bit by bit, numbered.
    bits: dict[str, tuple[int, int]] = field(default_factory=dict)
    vectors: dict[str, int] = field(default_factory=dict)

    def address(self, *names: str) -> int | None:
        """The address of the first of these registers that the part has."""
        return next((self.registers[name][0] for name in names if name in self.registers), None)

    def bit(self, *names: str) -> tuple[int, int] | None:
        return next((self.bits[name] for name in names if name in self.bits), None)

    def vector(self, *names: str) -> int:
        """The first of these vectors that the part has, or 0."""
        return next((self.vectors[name] for name in names if name in self.vectors), 0)


def number(element: Element, key: str) -> int:
    return int(element.get(key, "0"), 16 if element.get(key, "").startswith("0x") else 10)


def read_atdf(path: Path) -> Part:
    root = ElementTree.parse(path).getroot()
    device = root.findall("devices/device")[0]
    properties = {each.get("name"): each for each in device.iter("property")}
    part = Part(
        name=path.stem.lower(),
        architecture=device.attrib["architecture"],
        clock_hz=max(number(variant, "speedmax") for variant in root.iter("variant")),
        signature=[number(properties[f"SIGNATURE{index}"], "value") for index in range(3)],
    )
    for segment in device.iter("memory-segment"):
        part.memories[segment.attrib["name"]] = (number(segment, "start"), number(segment, "size"))
        if segment.get("name") == "EEPROM":
            part.eeprom_page_bytes = number(segment, "pagesize")
    modules = {module.attrib["name"]: module for module in root.findall("modules/module")}
    for kind in device.findall("peripherals/module"):
        for instance in kind.findall("instance"):
            prefix = "" if part.architecture == "AVR8" else instance.attrib["name"] + "_"
            for group in instance.findall("register-group[@address-space='data']"):
                add_group(part, modules[kind.attrib["name"]], group, prefix, 0)
    for interrupt in device.iter("interrupt"):
        owner = interrupt.get("module-instance") if part.architecture != "AVR8" else None
        name = "_".join(filter(None, [owner, interrupt.attrib["name"]]))
        part.vectors[name.upper()] = number(interrupt, "index")
    for group in device.iter("interrupt-group"):
        path_to_members = f"modules/module/interrupt-group[@name='{group.get('name-in-module')}']/interrupt"
        for interrupt in root.findall(path_to_members):
            name = f"{group.get('module-instance')}_{interrupt.get('name')}"
            part.vectors[name] = number(group, "index") + number(interrupt, "index")
    return part


def add_group(part: Part, module: Element, reference: Element, prefix: str, base: int) -> None:
    base += number(reference, "offset")
    for group in module.findall(f"register-group[@name='{reference.get('name-in-module')}']"):
        for inner in group.findall("register-group"):
            # A TCA has two views of its registers, and the model has the first.
            if inner.get("name") != "SPLIT":
                name = "" if inner.get("name") == "SINGLE" else inner.attrib["name"] + "_"
                add_group(part, module, inner, prefix + name, base)
        for register in group.findall("register"):
            if register.get("modes") == "SPLIT":
                continue
            address = base + number(register, "offset")
            part.registers.setdefault(prefix + register.attrib["name"], (address, number(register, "size")))
            for bits in register.iter("bitfield"):
                name, mask = prefix + bits.attrib["name"], number(bits, "mask")
                part.bits.setdefault(name, (address, mask))
                each = [1 << bit for bit in range(8) if mask >> bit & 1]
                if len(each) > 1 or bits.get("lsb"):
                    for index, bit in enumerate(each, number(bits, "lsb")):
                        part.bits.setdefault(f"{name}{index}", (address, bit))


def read_header(path: Path, name: str) -> Part:
    """An AVRxt part. Headers give no clock, and no register for a bit."""
    text = path.read_text(encoding="latin-1")
    values = {key: int(value, 0) for key, value in re.findall(r"# *define (\w+) +\(?(0x[0-9A-F]+|\d+)U?\)?\s", text)}
    part = Part(name, "AVR8X", 0, [values[f"SIGNATURE_{index}"] for index in range(3)])
    for memory in ["PROGMEM", "MAPPED_PROGMEM", "INTERNAL_SRAM", "EEPROM"]:
        part.memories[memory] = (values[f"{memory}_START"], values[f"{memory}_SIZE"])
    part.eeprom_page_bytes = values["EEPROM_PAGE_SIZE"]
    for register, bits, address in re.findall(r"#define (\w+_\w+) +_SFR_MEM(\d+)\((\w+)\)", text):
        if "_SPLIT_" not in register:
            part.registers[register.replace("_SINGLE", "")] = (int(address, 16), int(bits) // 8)
    for key, value in values.items():
        if key.endswith("_vect_num"):
            part.vectors[key.removesuffix("_vect_num")] = value
        elif key.endswith(("_bm", "_gm")):
            part.bits[key[:-3]] = (0, value)
    return part
