"""`record`: a block of code in, a trace out."""

from functools import cached_property
from types import TracebackType
from typing import TYPE_CHECKING, Self

from offload_nb import capture
from offload_nb.capture.options import MAX_CALLS, MAX_WORKGROUPS, Options
from offload_nb.errors import OffloadError, describe_error
from offload_nb.model import Run, TraceData

if TYPE_CHECKING:
    from offload_nb.results.trace import Trace


class Recorder:
    """Records the `with` block that it opens, once. Read `trace` afterwards."""

    def __init__(self, options: Options, label: str | None = None) -> None:
        self._options = options
        self._label = label
        self._capture: capture.Capture | None = None
        self._stopped = False
        self._error: str | None = None

    def __enter__(self) -> Self:
        if self._capture is not None:
            raise OffloadError("A recorder records once. Call record() again for a new one.")
        self._capture = capture.start(self._options)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        assert self._capture is not None
        try:
            self._capture.stop(drain=not isinstance(error, KeyboardInterrupt))
        except KeyboardInterrupt as interrupt:
            error = interrupt
            raise
        finally:
            self._stopped = True
            if error is not None and not isinstance(error, SystemExit):
                self._error = describe_error(error)

    @cached_property
    def trace(self) -> "Trace":
        """What was recorded. It is there after an exception too."""
        from offload_nb.results.trace import Trace

        return Trace(TraceData((self._run,), self._label))

    @cached_property
    def _run(self) -> Run:
        if self._capture is None or not self._stopped:
            raise OffloadError("There is no trace yet. Read it after the `with` block has ended.")
        return Run(self._capture.recording(), error=self._error)


def record(
    *,
    label: str | None = None,
    sync: bool = False,
    workgroups: bool | str = False,
    max_calls: int = MAX_CALLS,
    max_workgroups: int = MAX_WORKGROUPS,
) -> Recorder:
    """Record every OpenCL call made inside a `with` block.

    >>> with record() as recorder:
    ...     result = (a * a).get()
    >>> recorder.trace.phases

    Args:
        label: Names the trace in views and comparisons.
        sync: Finish after every command, to see each phase alone at the price of overlap.
        workgroups: Also record work-groups: of every kernel, or of those that match a glob.
        max_calls: Past this many calls the program runs on unrecorded, and a note says so.
        max_workgroups: The same, for work-groups.
    """
    options = Options(
        sync=sync, workgroups=workgroups, max_calls=max_calls, max_workgroups=max_workgroups
    )
    return Recorder(options, None if label is None else str(label))
