"""The check of the honest timer, which hands the learner a clock that tells what was timed."""

import math
from numbers import Real

import numpy as np

from offload_nb.capture.regions import region
from offload_nb.model import Phase
from offload_nb.workshop.attempt import Attempt
from offload_nb.workshop.grading import not_yet, require

_FIRST_READING = 10_000.5
_FIRST_STEP = 137.0


class Clock:
    """Each step exceeds all before it together, so a sum of differences shows which it holds.

    They grow by e, and not by a whole number, so that a mean of some is no sum of others.
    """

    def __init__(self) -> None:
        self._steps: list[float] = []
        self._next = _FIRST_READING

    def __call__(self) -> float:
        with region("clock"):  # this puts the reading in the recording, among the calls
            self._steps.append(round(_FIRST_STEP * math.exp(min(len(self._steps), 20))))
            reading, self._next = self._next, self._next + self._steps[-1]
            return reading

    def __repr__(self) -> str:
        return "a clock"

    def steps_in(self, seconds: object, offloads: int) -> tuple[list[int], int]:
        """The steps that were timed, and how many offloads the seconds are a mean of.

        Step i lies between readings i and i + 1.
        """
        require(
            len(self._steps) >= 2,
            "the function does not read clock() twice.",
            "Take both readings from its argument clock: the check cannot watch any other.",
        )
        if isinstance(seconds, bool) or not isinstance(seconds, Real):
            raise not_yet(
                f"the seconds, of type {type(seconds).__name__}, are not a number.",
                "Return the result first, and the seconds second.",
            )
        require(not seconds < 0, "the seconds are negative.", "Subtract the start from the end.")
        # A plain mean of laps is tried first, since the steps of a long series stop growing.
        laps = list(range(0, len(self._steps) - 1, 2))
        if math.isclose(float(seconds) * len(laps), sum(self._steps[i] for i in laps)):
            return laps, len(laps)
        for repeats in range(1, max(offloads, 1) + 1):
            left, counted = float(seconds) * repeats, []
            for i in reversed(range(len(self._steps) - 1)):
                if left > self._steps[i] - 0.01:
                    left -= self._steps[i]
                    counted.append(i)
            if counted and abs(left) < 0.01:
                return counted, repeats
        raise not_yet(
            "the seconds are not the time between two readings of clock().",
            "Return a later reading less an earlier one, with no change of unit.",
        )


def require_all_timed(attempt: Attempt, steps: list[int], repeats: int, nbytes: int) -> None:
    """Require those steps to hold that many whole offloads. A warm-up may lie outside."""
    calls, readings = attempt.recording.calls, attempt.recording.regions
    instants = readings.start[readings.name == attempt.recording.names.index("clock")]

    def is_timed(instant: int) -> bool:
        return int(np.searchsorted(instants, instant)) - 1 in steps

    def ends_timed(call: int) -> bool:
        waits = [attempt.order.wait_for(command) for command in attempt.made_by(np.array([call]))]
        return is_timed(calls.start[call]) and all(wait and is_timed(wait.end) for wait in waits)

    uploads, downloads = attempt.transfers(Phase.UPLOAD), attempt.transfers(Phase.DOWNLOAD)
    launches = [call for call in attempt.launches if is_timed(calls.start[call])]
    require(
        launches,
        "the launch is outside the time that you return.",
        "The seconds should span the upload, the kernel and the download.",
    )
    require(
        len(launches) >= repeats,
        f"the seconds are a mean of {repeats} offloads, but the clock saw {len(launches)}.",
        "Divide by the number of offloads that you timed.",
    )
    require(
        any(map(ends_timed, launches)),
        "the clock stops before the kernel has ended.",
        "The launch only queues the kernel. Which line waits for it? Stop the clock after that.",
    )
    timed = [call for call in downloads if call > launches[0] and ends_timed(call)]
    require(
        attempt.bytes(np.array(timed, int)) >= repeats * nbytes,
        "the clock stops before the result is back on the host.",
        "NumPy's result is on the host when its timer stops, so count the whole download too.",
    )
    timed = [call for call in uploads if call < launches[-1] and is_timed(calls.start[call])]
    require(
        attempt.bytes(np.array(timed, int)) >= min(repeats * nbytes, attempt.bytes(uploads)),
        "the clock starts after the upload.",
        "NumPy needs no upload, so a fair comparison counts it.",
    )
