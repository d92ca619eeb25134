"""Starting the `avrct` command, and reading its report."""

import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from typing import IO, TypeAlias

from ._report import Report

Path: TypeAlias = str | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview
Option: TypeAlias = Path | int | float | Iterable[Path] | Mapping[str, Bytes] | None


class Error(Exception):
    """Bad input, or a command that could not be run. `report` has any variants that did run."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


class Fault(Error):
    """The firmware faulted. `report.error` has the address and the call stack."""


@cache
def _installed() -> str:
    """The command of this module's own wheel, whether or not its folder is on the PATH."""
    for distribution in metadata.distributions(name="avrct"):
        for file in distribution.files or []:
            if file.name == "avrct":
                return str(file.locate())
    raise Error("the avrct command is not installed with this module; name one in AVRCT_COMMAND")


def to_hex(name: str, value: Bytes) -> str:
    try:
        return memoryview(value).hex()
    except TypeError:
        raise Error(f"`{name}` must be bytes, not {type(value).__name__}") from None


def _words(name: str, value: Option) -> list[str]:
    """`runs=4` is `--runs=4`. True is a flag, a list repeats the option, and a mapping is NAME=HEX."""
    option = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [option] if value else []
    if isinstance(value, str | os.PathLike):
        return [f"{option}={os.fspath(value)}"]
    if isinstance(value, Mapping):
        return [f"{option}={key}={to_hex(key, item)}" for key, item in value.items()]
    if isinstance(value, Iterable):
        return [word for item in value for word in _words(name, item)]
    return [f"{option}={value}"]


def start(
    command: str, scenarios: Iterable[Path], options: Mapping[str, Option], stderr: int | IO[bytes], detached: bool
) -> subprocess.Popen[bytes]:
    """A `detached` process does not hear a Ctrl-C that is meant for an interactive Python."""
    words = [word for name, value in options.items() for word in _words(name, value)]
    program = os.environ.get("AVRCT_COMMAND") or _installed()
    try:
        return subprocess.Popen(
            [program, command, "--json", *words, "--", *scenarios],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=detached,
        )
    except (OSError, TypeError, ValueError) as cause:
        raise Error(f"cannot start avrct: {cause}") from cause


def read_report(output: bytes, said: bytes) -> Report:
    """Raises the report's error, if it has one. `said` is the command's standard error."""
    try:
        report = Report(json.loads(output))
    except ValueError:
        raise Error(f"avrct gave no report: {said.decode(errors='replace').strip()}".rstrip(": ")) from None
    if report.error:
        kind = Error if report.error.pc is None else Fault
        raise kind("\n".join(error.message for error in report.errors), report)
    return report


def _report(command: str, scenarios: Iterable[Path], options: Mapping[str, Option]) -> Report:
    with start(command, scenarios, options, subprocess.PIPE, detached=False) as process:
        try:
            output, said = process.communicate()
        except BaseException:
            process.kill()
            raise
    report = read_report(output, said)
    if report.passed != (process.returncode == 0):
        raise Error(f"avrct ended with status {process.returncode}: {said.decode(errors='replace').strip()}", report)
    return report


def run(*scenarios: Path, **options: Option) -> Report:
    """`avrct run`, with its options as keywords. A gate that fails shows in `passed`, and raises nothing."""
    return _report("run", scenarios, options)


def check(*scenarios: Path, **options: Option) -> Report:
    """`avrct check`, with its options as keywords. A leak shows in `passed`, and raises nothing."""
    return _report("check", scenarios, options)
