"""The engine's modules and their files, and a cache for what the tools make of them."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

RTL = Path(__file__).resolve().parents[1]
REPOSITORY = RTL.parents[1]
CACHE = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target")).resolve() / "rtl"


class Error(Exception):
    """Bad input or a failed tool, with a message for the user."""


@dataclass(frozen=True)
class Design:
    """A top module, with those of its parameters that are not left at their defaults."""

    module: str
    parameters: tuple[tuple[str, int], ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Design":
        """From a text such as `sign SET=3 CORES=8`."""
        module, *settings = text.split() or [""]
        if module not in modules():
            raise Error(f"there is no module `{module}`; there are {', '.join(modules())}")
        defaults = dict(re.findall(r"\bparameter int (\w+) *= (\d+)", source(module).read_text()))
        parameters = {}
        for setting in settings:
            name, _, value = setting.partition("=")
            if name not in defaults or not re.fullmatch("[0-9]{1,4}", value):
                known = ", ".join(defaults) or "none"
                raise Error(f"`{setting}` is not NAME=NUMBER for a parameter of {module}, which has {known}")
            if name == "SET" and int(value) not in (1, 3, 4):
                raise Error("SET must be 1, 3 or 4")
            parameters[name] = int(value)
        return cls(module, tuple(sorted(item for item in parameters.items() if item[1] != int(defaults[item[0]]))))

    @property
    def name(self) -> str:
        return "-".join([self.module, *(f"{name}{value}" for name, value in self.parameters)])

    def sources(self) -> list[Path]:
        """The files of the module and of all below it."""
        found = [self.module]
        for module in found:
            instances = re.findall(r"^ +(\w+) (?:#|\w+ \()", source(module).read_text(), re.MULTILINE)
            found.extend(sorted(set(instances) & set(modules()) - set(found)))
        return [source(module) for module in found]

    def inputs(self) -> list[Path]:
        """Every file that a tool may read for it."""
        return [*self.sources(), *sorted(RTL.glob("src/*.svh")), *sorted(RTL.glob("rom/*"))]


def modules() -> list[str]:
    return sorted(path.stem for path in RTL.glob("src/*.sv"))


def source(module: str) -> Path:
    return RTL / "src" / f"{module}.sv"


def run(*command: str | Path, text: str = "") -> str:
    """The output of a tool. It runs where the sources' paths to the ROMs lead."""
    done = subprocess.run(command, cwd=RTL, input=text, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Error(f"{Path(command[0]).name} failed:\n{(done.stderr or done.stdout).strip()}")
    return done.stdout


def cached(name: str, inputs: Iterable[Path], version: str, make: Callable[[Path], None]) -> Path:
    """A folder that `make` filled. It is made again when an input or the tool's version has changed."""
    digest = hashlib.sha256(b"\0".join([version.encode(), *(path.read_bytes() for path in inputs)])).hexdigest()
    folder = CACHE / name
    stamp = folder / "stamp"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != digest:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            stamp.write_text(digest)
    return folder
