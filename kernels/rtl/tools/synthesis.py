"""What Yosys makes of a design for the Spartan-6."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

from design import RTL, Design, Error, cached, run

# The LUTs that each cell takes. An inverter counts as one, although a vendor's mapper absorbs most of them.
LUTS = {
    **{f"LUT{inputs}": 1 for inputs in range(1, 7)},
    **dict.fromkeys(["INV", "SRL16E", "SRLC32E", "RAM32X1S", "RAM64X1S"], 1),
    **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], 2),
    **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], 4),
}
FLIP_FLOPS = dict.fromkeys(["FDRE", "FDSE"], 1)
BLOCK_RAMS = {"RAMB16BWER": 1.0, "RAMB8BWER": 0.5}
DSPS = {"DSP48A1": 1}
# These come with the LUTs of a slice.
FREE = {"CARRY4", "MUXF7", "MUXF8"}


@dataclass(frozen=True)
class Area:
    luts: int
    flip_flops: int
    block_rams: float  # of 18 kbit
    dsps: int


@functools.cache
def version() -> str:
    return run("yosys", "-V").split()[1]


def yosys(design: Design, *script: str) -> str:
    files = " ".join(str(path.relative_to(RTL)) for path in design.sources())
    parameters = "".join(f" -chparam {name} {value}" for name, value in design.parameters)
    reading = [f"read_verilog -sv -defer -Isrc -Irom {files}", f"hierarchy -top {design.module}{parameters}"]
    return run("yosys", "-q", "-p", "; ".join([*reading, *script]))


def netlist(design: Design) -> str:
    """The design as Yosys understands it, in Verilog. It is not mapped, as Yosys has no model of the block RAMs."""
    return yosys(design, "prep -flatten", "opt_clean -purge", "write_verilog -noattr /dev/stdout")


def cells(design: Design) -> dict[str, int]:
    def make(folder: Path) -> None:
        mapping = "synth_xilinx -family xc6s -flatten -noiopad -noclkbuf -nowidelut"
        (folder / "cells.json").write_text(yosys(design, mapping, "check -assert", "tee -q -o /dev/stdout stat -json"))

    folder = cached(f"area-{design.name}", [*design.inputs(), Path(__file__)], version(), make)
    counts: dict[str, int] = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    return counts


def area(design: Design) -> Area:
    counts = cells(design)
    if unknown := set(counts) - {*LUTS, *FLIP_FLOPS, *BLOCK_RAMS, *DSPS, *FREE}:
        raise Error(f"{design.name} has cells of unknown size: {', '.join(sorted(unknown))}")
    luts, flip_flops, dsps = (
        sum(size * counts.get(cell, 0) for cell, size in sizes.items()) for sizes in (LUTS, FLIP_FLOPS, DSPS)
    )
    return Area(luts, flip_flops, sum(size * counts.get(cell, 0) for cell, size in BLOCK_RAMS.items()), dsps)
