"""`Simulator.run` against a command for each call. docs/contributing/speed.md has the method."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import avrct

ROUNDS = 21
COMMAND = os.environ["AVRCT_COMMAND"]


def seconds_each(call: Callable[[], object], count: int) -> float:
    began = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - began) / count


def race(name: str, scenario: str) -> None:
    """Prints one row. The command's output is not even parsed."""
    tag = os.urandom(16)
    command = [COMMAND, "run", scenario, "--json", "--runs=1", f"--set=received={tag.hex()}"]
    step = avrct.run(scenario, runs=1, set={"received": tag}).scenarios[0].steps[0]
    with avrct.Simulator(scenario) as chip:
        result = chip.run(received=tag)[0]
        assert (result.cycles, result.data) == (step.cycles.max, step.data)
        rounds = [
            (
                seconds_each(lambda: subprocess.run(command, capture_output=True, check=True), 5),
                seconds_each(lambda: chip.run(received=tag), 200),
            )
            for _ in range(ROUNDS)
        ]
    started, loaded = map(min, zip(*rounds, strict=True))
    print(f"| {name} | {started * 1e3:.1f} ms | {loaded * 1e6:.0f} µs | {started / loaded:.0f} x |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for arguments in (["init"], ["build", "avrct.toml", "-o", "."]):
            subprocess.run([COMMAND, *arguments], capture_output=True, check=True)
        steps = Path("avrct.toml").read_text().partition("[data]")[2]
        Path("built.toml").write_text(f'firmware = "avrct.elf"\n[data]{steps}')
        print("\n| Firmware | A command | `Simulator.run` | Ratio |\n|---|--:|--:|--:|")
        race("`[build]`, warm cache", "avrct.toml")
        race("An ELF file", "built.toml")


if __name__ == "__main__":
    main()
