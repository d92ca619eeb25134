"""The JSON report as typed objects. docs/reference/commands.md describes each field."""

import types
from functools import cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

# The fields whose names Python reserves.
_KEYWORDS = {"return": "returned", "with": "other_lengths"}


class Record:
    """An object of the JSON, with an attribute for each field.

    A declared field that the JSON lacks is None, or empty if it is a list. A field that is not declared
    is an attribute too, in which each object is a plain `Record`.
    """

    def __init__(self, json: dict[str, Any]) -> None:
        self.json = json
        kind: type = type(self)
        hints = _hints(kind)
        for name, hint in hints.items():
            setattr(self, name, [] if get_origin(hint) is list else None)
        for key, value in json.items():
            name = _KEYWORDS.get(key, key)
            setattr(self, name, _convert(hints.get(name, Any), value))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if name != "json")
        return f"{type(self).__name__}({fields})"


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _convert(hint: Any, value: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if value is None:
        return None
    if origin in (Union, types.UnionType):
        return _convert(arguments[0], value)
    if isinstance(value, list):
        return [_convert(arguments[0] if origin is list else Any, item) for item in value]
    if origin is dict:
        return {key: _convert(arguments[1], item) for key, item in value.items()}
    if isinstance(value, dict):
        return (Record if hint is Any else hint)(value)
    if hint is bytes:
        return bytes.fromhex(value)
    # JSON has a return value of 64 bits as a string.
    return int(value) if hint is int else value


class Location(Record):
    """A function, and a source line if the firmware has lines."""

    function: str
    file: str | None
    line: int | None


class Place(Location):
    """An instruction."""

    pc: int


class NotRun(Place):
    """A branch with an arm that was never entered."""

    library: bool


class Release(Place):
    """A marker or an `[[allow]]` that was used."""

    reason: str
    bits: int


class WitnessSide(Record):
    """Inputs, as `Simulator.run` takes them, and the step's cycles with them."""

    set: dict[str, bytes]
    cycles: int


class Finding(Place):
    """A place where a secret decides something."""

    kind: Literal["branch", "address", "latency", "residue"]
    timing: Literal["varies", "unknown", "uniform"]
    instruction: str
    callers: list[Location]
    secrets: list[str]
    count: int
    bytes: int | None
    detail: str
    help: str | None
    fails: bool
    tolerated: bool
    witness: list[WitnessSide] | None


class Cycles(Record):
    """A step's cycles over the runs."""

    min: int
    mean: float
    max: int


class Function(Record):
    """One function's share of a step."""

    name: str
    calls: int
    self_cycles: int
    total_cycles: int


class Published(Record):
    """A cycle count from the literature."""

    cycles: int
    source: str


class Mismatch(Record):
    """The first run in which an `expect` or an `agree` failed."""

    name: str
    run: int
    record: str | None
    inputs: dict[str, bytes]
    found: str
    expected: str
    other_variant: str | None
    replay: str


class LengthPoint(Record):
    """The cycles at one length."""

    bytes: int
    cycles: Cycles


class LengthCost(Record):
    """How a step's cycles grow with a length."""

    length: str
    is_presumed: bool
    other_lengths: dict[str, int] | None
    cycles_per_byte: float
    points: list[LengthPoint]


class BaselineFigures(Record):
    """What the baseline held for a step."""

    max_cycles: int
    stack_bytes: int | None
    flash_bytes: int | None


class Step(Record):
    """One step over all runs. The fields from `verdict` on come only from `check`."""

    name: str
    passed: bool
    failures: list[str]
    cycles: Cycles
    slowest_run: int
    mismatches: list[Mismatch]
    by_length: list[LengthCost]
    baseline: BaselineFigures | None
    stack_bytes: int
    returned: int | None
    data: dict[str, bytes]
    inexact_runs: int
    functions: list[Function]
    published: list[Published]
    caveats: list[str]
    verdict: Literal["constant-time", "leak", "unproven"] | None
    covers: Literal["all", "runs"] | None
    covers_stopped_at: Place | None
    undecided: str | None
    not_run: list[NotRun]
    secrets: list[str]
    assumptions: list[str]
    released: list[Release]
    one_way_branches: list[Place]
    findings: list[Finding]
    witness: list[WitnessSide] | None
    secrets_tried: int | None
    secrets_compared: int | None


class Scenario(Record):
    """One variant of one scenario."""

    name: str
    variant: str | None
    description: str | None
    device: str
    clock_hz: int
    estimate: str | None
    passed: bool
    compiler: str | None
    flags: list[str]
    firmware_sha256: str
    flash_bytes: int
    ram_bytes: int
    buffer_bytes: int
    flash_buffer_bytes: int
    total_flash_bytes: int
    total_ram_bytes: int
    runs: int
    run: int | None
    seed: int
    warnings: list[str]
    steps: list[Step]


class ErrorDetail(Record):
    """Bad input, or a fault with its `pc` and `stack`."""

    message: str
    pc: int | None
    stack: list[Location]
    variants: list[str]


class Report(Record):
    """What one command found."""

    schema: int
    passed: bool
    scenarios: list[Scenario]
    error: ErrorDetail | None
    errors: list[ErrorDetail]
