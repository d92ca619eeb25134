"""Lints a design with Verilator, or builds it with bench.cpp and runs commands on it."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import synthesis
from design import RTL, Design, cached, run

BENCH = [RTL / "tools" / name for name in ("bench.cpp", "bench.h", "simulator.py")]
OWN_WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]


@dataclass(frozen=True)
class Reply:
    """What the bench printed for a `take` or a `get`."""

    cycles: int
    values: list[int]


@functools.cache
def version() -> str:
    return run("verilator", "--version").split()[1]


@functools.cache
def include_folder() -> Path:
    return Path(run("verilator", "--getenv", "VERILATOR_ROOT").strip()) / "include"


def verilate(design: Design, *options: str | Path) -> None:
    """Any warning fails."""
    parameters = [f"-G{name}={value}" for name, value in design.parameters]
    run("verilator", "-Wall", "-Isrc", "-Irom", "--top-module", design.module, *parameters, *options, *design.sources())


def lint(design: Design) -> None:
    verilate(design, "--lint-only")


def compile_cpp(*arguments: str | Path) -> None:
    run("g++", "-std=c++17", "-pthread", "-isystem", include_folder(), "-I", RTL / "tools", *arguments)


def lint_bench() -> None:
    compile_cpp("-fsyntax-only", *OWN_WARNINGS, BENCH[0])


def make_common_objects(folder: Path) -> None:
    library = folder / "library.cpp"
    library.write_text('#include "verilated.cpp"\n#include "verilated_threads.cpp"\n')
    compile_cpp("-c", library, "-o", folder / "library.o")
    compile_cpp("-c", "-O1", *OWN_WARNINGS, BENCH[0], "-o", folder / "bench.o")


def glue(folder: Path) -> str:
    """All of Verilator's output as one file, which compiles fastest, and the functions of bench.h."""
    declared = re.findall(r"VL_(IN|OUT)\w*\(&(\w+),(\d+),0", (folder / "Vtop.h").read_text())
    ports = "".join(
        f'{{"{name}", {{&top->{name}, {int(high) + 1}, {str(direction == "IN").lower()}}}}},\n'
        for direction, name, high in declared
    )
    includes = "".join(f'#include "{path.name}"\n' for path in sorted(folder.glob("Vtop*.cpp")))
    return f"""{includes}#include "bench.h"
static Vtop *top;
std::map<std::string, Port> create_module() {{
    Verilated::defaultContextp()->threads(1);
    Verilated::randReset(2);
    Verilated::randSeed(1);
    top = new Vtop;
    return {{{ports}}};
}}
void evaluate() {{ top->eval_step(); }}
"""


def build(design: Design, *, from_netlist: bool = False) -> Path:
    """The program that simulates it, from its sources or from what Yosys reads in them."""
    common = cached("common", BENCH, version(), make_common_objects)

    def make(folder: Path) -> None:
        options: list[str | Path] = ["--cc", "-O3", "--prefix", "Vtop", "--Mdir", folder]
        if from_netlist:
            (folder / "netlist.v").write_text(synthesis.netlist(design))
            run("verilator", "-Wno-fatal", *options, folder / "netlist.v")
        else:
            verilate(design, *options)
        (folder / "module.cpp").write_text(glue(folder))
        compile_cpp("-O1", folder / "module.cpp", common / "library.o", common / "bench.o", "-o", folder / "bench")

    kind, tools = ("netlist", version() + synthesis.version()) if from_netlist else ("bench", version())
    return cached(f"{kind}-{design.name}", [*design.inputs(), *BENCH], tools, make) / "bench"


def feed(stream: str, values: Iterable[int]) -> str:
    return " ".join(["feed", stream, *(f"{value:x}" for value in values)])


def simulate(design: Design, commands: Iterable[str]) -> list[Reply]:
    lines = run(build(design), text="\n".join(commands)).splitlines()
    return [Reply(int(cycles), [int(value, 16) for value in values]) for cycles, *values in map(str.split, lines)]
