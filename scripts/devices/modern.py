"""The peripherals of the XMEGA and of the AVRxt parts. Each is a block of registers at a base address."""

from collections.abc import Iterator

from record import Record
from vendor import Part

PORTS = "ABCDEFGHJKLMNPQR"


def block(part: Part, kind: str, first: str, size: int, *sources: str, number: int = 0) -> Iterator[Record]:
    """The peripheral whose first register has this name, if the part has it."""
    name = first.split("_")[0]
    if (base := part.address(first)) is not None:
        vectors = [part.vector(f"{name}_{source}") for source in sources]
        yield Record(kind, name, number, base, size, vectors=vectors)


def named(part: Part, owner: str, *roles: str) -> dict[str, int | None]:
    return {role: part.address(f"{owner}_{role}") for role in roles}


def virtual_port(part: Part, kind: str, name: str, letter: str) -> Iterator[Record]:
    """A virtual port that always stands for the same port."""
    if part.address(f"{name}_DIR") is not None:
        yield Record(kind, name, PORTS.index(letter), at=named(part, name, "DIR", "OUT", "IN", "INTFLAGS"))


def xmega(part: Part) -> Iterator[Record]:
    # The E parts have their own timers, event sources and virtual ports, and always map their EEPROM.
    style = "xmega-e" if part.address("TCC4_CTRLA") else ""
    yield Record("scratch", "GPIO", bytes=4 if style else 16)
    if style:
        for index, letter in enumerate("ACDR"):
            yield from virtual_port(part, "port", f"VPORT{index}", letter)
    else:
        yield Record("virtual-ports", "VPORT", base=0x10, bytes=16, at={"VPCTRLA": 0xB2, "VPCTRLB": 0xB3})
        channels = 8 if part.address("EVSYS_CH7MUX") else 4
        yield Record("events", "EVSYS", base=0x180, bytes=18, count=channels)
    yield from block(part, "protection", "CPU_CCP", 1)
    yield Record("ramp", "RAMP", base=0x38, bytes=3)
    yield Record("clock", "CLK", base=0x40, bytes=48, style=style)
    yield from block(part, "sleep", "SLEEP_CTRL", 1)
    yield from block(part, "power", "PR_PRGEN", 1)
    yield from block(part, "reset", "RST_STATUS", 11)
    yield from block(part, "signature", "MCU_DEVID0", 3)
    yield from block(part, "pmic", "PMIC_STATUS", 3)
    yield from block(part, "aes", "AES_CTRL", 5, "INT")
    yield Record("nvm", "NVM", base=0x1C0, bytes=16, style=style, vectors=[part.vector("NVM_EE")])
    for number, name in enumerate(["ADCA", "ADCB"]):
        sources = [f"CH{index}" for index in range(4) if part.vector(f"{name}_CH{index}")]
        yield from block(part, "adc", f"{name}_CTRLA", 64, *sources, number=number)
    for number, letter in enumerate(PORTS):
        yield from block(part, "port", f"PORT{letter}_DIR", 32, number=number)
    for number, name in enumerate(letter + digit for letter in "CDEF" for digit in "01"):
        sources = ["OVF", "CCA", "CCB", "CCC", "CCD"][: 3 if number % 2 else 5]
        yield from block(part, "timer", f"TC{name}_CTRLA", 64, *sources, number=number)
        for usart in block(part, "usart", f"USART{name}_DATA", 6 if style else 16, "RXC", "DRE", "TXC"):
            usart.number = number
            usart.at = named(part, usart.name, "BAUDCTRLA", "BAUDCTRLB") if style else {}
            # Some files list registers of a USART that the part lacks.
            if any(usart.vectors):
                yield usart


def avrxt(part: Part) -> Iterator[Record]:
    yield Record("scratch", "GPIO", base=0x1C, bytes=4)
    yield Record("protection", "CPU", base=0x34, bytes=1)
    yield from block(part, "xt-reset", "RSTCTRL_RSTFR", 2)
    yield from block(part, "sleep", "SLPCTRL_CTRLA", 1)
    yield from block(part, "xt-watchdog", "WDT_CTRLA", 2)
    yield from block(part, "cpuint", "CPUINT_CTRLA", 4)
    yield from block(part, "signature", "SIGROW_DEVICEID0", 3)
    at = named(part, "CLKCTRL", "MCLKSTATUS", "MCLKLOCK")
    if part.bit("CLKCTRL_FRQSEL", "CLKCTRL_FREQSEL"):
        at |= named(part, "CLKCTRL", "OSCHFCTRLA")
    yield Record("xt-clock", "CLKCTRL", base=0x60, bytes=0x20 + bool(part.address("CLKCTRL_XOSCHFCTRLA")), at=at)
    yield nvm(part)
    for number, letter in enumerate(PORTS[:7]):
        yield from block(part, "xt-port", f"PORT{letter}_DIR", 24, "PORT", number=number)
        yield from virtual_port(part, "xt-port", f"VPORT{letter}", letter)
    for n in range(6):
        yield from block(part, "tca", f"TCA{n}_CTRLA", 64, "OVF", "CMP0", "CMP1", "CMP2", number=n)
        for timer in block(part, "tcb", f"TCB{n}_CTRLA", 16, "INT", number=n):
            timer.style = "" if part.bit("TCB_OVF", "TCB0_OVF") else "legacy"
            yield timer
        for usart in block(part, "xt-usart", f"USART{n}_RXDATAL", 0, "RXC", "DRE", "TXC", number=n):
            roles = ["RXDATAL", "RXDATAH", "TXDATAL", "STATUS", "CTRLA", "CTRLB", "CTRLC"]
            usart.at = named(part, usart.name, *roles) | {"BAUDL": usart.base + 8, "BAUDH": usart.base + 9}
            yield usart


def nvm(part: Part) -> Record:
    """The first controllers have commands of three bits. The later ones moved their status, and swapped its bits."""
    at = named(part, "NVMCTRL", "CTRLA", "CTRLB", "STATUS", "INTCTRL", "INTFLAGS")
    styles = {(7, 2): "legacy", (0x7F, 2): "", (0x7F, 1): "swapped-status"}
    style = styles[part.bits["NVMCTRL_CMD"][1], part.bits["NVMCTRL_EEBUSY"][1]]
    vector = part.vector("NVMCTRL_EE", "NVMCTRL_EEREADY", "NVMCTRL_NVMREADY")
    return Record("xt-nvm", "NVMCTRL", style=style, count=part.eeprom_page_bytes, vectors=[vector], at=at)
