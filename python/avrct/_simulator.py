"""A scenario that is loaded once, in a process of its own. src/cli/serve.rs is the other end."""

import contextlib
import json
import subprocess
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import IO, Any, cast

from ._command import Bytes, Error, Path, read_report, start, to_hex


@dataclass(slots=True)
class StepResult:
    """One step of one run. `data` has every entry as the step left it."""

    name: str
    cycles: int
    stack_bytes: int
    returned: int | None
    data: dict[str, bytes]
    caveats: list[str]


def _stop(process: subprocess.Popen[bytes], said: IO[bytes]) -> None:
    # Leaving the block closes the pipes and waits. A request that was cut short is still in the buffer.
    with contextlib.suppress(BrokenPipeError), said, process:
        # An idle process ends by itself, and cleans up, once its input does.
        with contextlib.suppress(BrokenPipeError):
            cast(IO[bytes], process.stdin).close()
        try:
            process.wait(0.2)
        except subprocess.TimeoutExpired:
            process.kill()


class Simulator:
    """One variant of a scenario, the first unless `variant` names another. The keywords are `avrct run`'s."""

    variant: str | None
    device: str
    estimate: str | None
    firmware_sha256: str
    warnings: list[str]

    def __init__(
        self,
        scenario: Path,
        *,
        variant: str | None = None,
        call: str | None = None,
        device: str | None = None,
        clock: int | None = None,
        seed: int | None = None,
    ) -> None:
        options = {"variant": variant, "call": call, "device": device, "clock": clock, "seed": seed}
        with contextlib.ExitStack() as on_failure:
            self._said = on_failure.enter_context(tempfile.TemporaryFile())
            process = start("serve", [scenario], options, self._said, detached=True)
            on_failure.pop_all()
        self._requests, self._answers = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        self._stop = weakref.finalize(self, _stop, process, self._said)
        self._lock = threading.Lock()
        vars(self).update(self._ask(b""))

    def run(self, /, **entries: Bytes) -> list[StepResult]:
        """Runs every step on a fresh chip, and applies no gate.

        Each keyword replaces an entry's contents or a stub's seed, as `--set` does. The others are those of
        the scenario's first run.
        """
        request = json.dumps({name: to_hex(name, value) for name, value in entries.items()})
        answer = self._ask(request.encode() + b"\n")
        if not isinstance(answer, list):
            read_report(json.dumps(answer).encode(), b"")
        return [
            StepResult(
                step["name"],
                step["cycles"],
                step["stack_bytes"],
                None if step["return"] is None else int(step["return"]),
                {name: bytes.fromhex(digits) for name, digits in step["data"].items()},
                step["caveats"],
            )
            for step in answer
        ]

    def _ask(self, request: bytes) -> Any:
        with self._lock:
            if not self._stop.alive:
                raise Error("the simulator is closed")
            try:
                with contextlib.suppress(BrokenPipeError):
                    self._requests.write(request)
                    self._requests.flush()
                line = self._answers.readline()
                with contextlib.suppress(ValueError):
                    return json.loads(line.decode())
                # The process is ending, with a report on several lines or with none.
                output = line + self._answers.read()
                self._said.seek(0)
                read_report(output, self._said.read())
                raise Error("the simulator has ended")
            except BaseException:
                # The answer to a request that was interrupted would be taken for the next one's.
                self.close()
                raise

    def close(self) -> None:
        """Ends the process. Leaving a `with` block does this."""
        self._stop()

    def __enter__(self) -> "Simulator":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
