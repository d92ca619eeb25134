"""A cycle-accurate AVR simulator and constant-time analyzer.

`run` and `check` do what the commands of those names do, and give the report. `Simulator` loads a
scenario once, to run it many times.
"""

from ._command import Error, Fault, check, run
from ._report import (
    BaselineFigures,
    Cycles,
    ErrorDetail,
    Finding,
    Function,
    LengthCost,
    LengthPoint,
    Location,
    Mismatch,
    NotRun,
    Place,
    Published,
    Record,
    Release,
    Report,
    Scenario,
    Step,
    WitnessSide,
)
from ._simulator import Simulator, StepResult

__all__ = [
    "BaselineFigures",
    "Cycles",
    "Error",
    "ErrorDetail",
    "Fault",
    "Finding",
    "Function",
    "LengthCost",
    "LengthPoint",
    "Location",
    "Mismatch",
    "NotRun",
    "Place",
    "Published",
    "Record",
    "Release",
    "Report",
    "Scenario",
    "Simulator",
    "Step",
    "StepResult",
    "WitnessSide",
    "check",
    "run",
]
