"""A peripheral's record. sim/src/avr/devices/record.rs gives the meaning of each key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

Bit = tuple[int, int]


@dataclass
class Record:
    kind: str
    name: str
    number: int = 0
    base: int = 0
    bytes: int = 0
    style: str = ""
    count: int = 0
    vectors: Sequence[int] = ()
    pins: Sequence[str] = ()
    # A register or bit that the part lacks is None, and is left out.
    at: Mapping[str, int | None] = field(default_factory=dict)
    bits: Mapping[str, Bit | None] = field(default_factory=dict)

    def toml(self) -> str:
        at = [f"{name} = {address:#x}" for name, address in self.at.items() if address is not None]
        bits = [f"{name} = [{bit[0]:#x}, {bit[1]:#x}]" for name, bit in self.bits.items() if bit]
        keys = {
            "kind": f'"{self.kind}"',
            "number": self.number,
            "base": self.bytes and f"{self.base:#x}",
            "bytes": self.bytes,
            "style": self.style and f'"{self.style}"',
            "count": self.count,
            "vectors": any(self.vectors) and list(self.vectors),
            "pins": self.pins and str(list(self.pins)).replace("'", '"'),
            "at": at and f"{{ {', '.join(at)} }}",
            "bits": bits and f"{{ {', '.join(bits)} }}",
        }
        return "".join(f"{key} = {value}\n" for key, value in keys.items() if value)
