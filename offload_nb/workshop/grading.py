"""Running a learner's function, and judging it by output, counts and bytes. Never by seconds."""

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any
from offload_nb.analysis.findings.rows import count_between
from offload_nb.analysis.formatting import size
from offload_nb.errors import OffloadError
from offload_nb.model import Flag, Op, Phase
from offload_nb.model.columns import Column
from offload_nb.running.record import record


class NotYetError(OffloadError):
    """An exercise is not solved yet. A notebook shows the lines of advice, and no traceback."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(lines))

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


def require(condition: object, problem: str, hint: str) -> None:
    if not condition:
        raise NotYetError(f"Not yet: {problem}", f"Hint: {hint}")


class Attempt:
    """One recorded call of a learner's function."""

    def __init__(self, function: object, *arguments: object) -> None:
        require(
            callable(function),
            f"this check needs a function, and was given {type(function).__name__}.",
            "Pass the function's name, without calling it.",
        )
        with record() as recorder:
            self.result = function(*arguments)  # type: ignore[operator]
        self.recording = recorder._run.recording
        self._calls = self.recording.calls

    def calls(self, *ops: Op) -> Column:
        return np.flatnonzero(is_any(self._calls.op, *ops))

    def in_phase(self, phase: Phase) -> Column:
        return np.flatnonzero(is_any(self._calls.phase, phase))

    @property
    def launches(self) -> Column:
        """The calls that launched a kernel."""
        commands = self.recording.commands
        return commands.call.compress(is_any(commands.phase, Phase.KERNEL))

    @property
    def waits(self) -> Column:
        """The learner's calls that wait, whether the source shows it or not."""
        calls = self._calls
        waits = is_any(calls.op, Op.FINISH, Op.WAIT) | has_flag(calls.flags, Flag.BLOCKING)
        ours = has_flag(calls.flags, Flag.FINAL) | is_any(calls.phase, Phase.PROFILER)
        return np.flatnonzero(waits & ~ours)

    def waits_at_end(self, hint: str) -> None:
        """Require that the host does not wait between its first launch and its last."""
        launches = self.launches
        stops = np.count_nonzero(count_between(self.waits, launches[:-1], launches[1:]))
        problem = f"the result is right, but the host waits after {stops} of its launches."
        require(not stops, problem, hint)

    def gives(self, expected: Column, hint: str, actual: object = None) -> None:
        """Require the right output, from the device. By default that is what was returned."""
        actual = self.result if actual is None else actual
        require(
            isinstance(actual, np.ndarray),
            f"the result is {type(actual).__name__}, and not a NumPy array.",
            "Return the result on the host, for instance with .get().",
        )
        actual = np.asarray(actual)
        require(
            actual.shape == expected.shape,
            f"the result has shape {actual.shape}, and should have {expected.shape}.",
            hint,
        )
        if expected.dtype.kind == "f":
            is_right = np.isclose(actual, expected, rtol=1e-4, atol=1e-5)
        else:
            is_right = actual == expected
        wrong = f"{np.count_nonzero(~is_right):,} of the {expected.size:,} values are wrong."
        require(is_right.all(), wrong, hint)
        require(
            len(self.launches),
            "the result is right, but no kernel ran.",
            "Compute it on the device: that is what this exercise is about.",
        )

    def at_most(self, limit: int, rows: Column, what: str, hint: str) -> None:
        problem = f"the result is right, but it took {len(rows):,} {what}, where {limit} would do."
        require(len(rows) <= limit, problem, hint)

    def moves_at_most(self, limit: int, phase: Phase, hint: str) -> None:
        moved = int(self._calls.bytes[self.in_phase(phase)].clip(0).sum())
        problem = (
            f"the result is right, but it {phase.label}s {size(moved)}, "
            f"where {size(limit)} would do."
        )
        require(moved <= limit, problem, hint)
