"""`record`: a block of code in, a trace out."""

import weakref
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from offload_nb import interrupts
from offload_nb.capture import Session
from offload_nb.capture.options import MAX_CALLS, MAX_WORKGROUPS, Options
from offload_nb.errors import OffloadError, describe_error
from offload_nb.model import Run, TraceData
from offload_nb.running.device_figures import with_device_figures

if TYPE_CHECKING:
    from offload_nb.results.trace import Trace


class _SureExit:
    """An `__exit__` that is made up for if an interrupt stops it before its first line.

    Python protects only methods written in C (https://github.com/python/cpython/issues/74174). But
    `with` looks the method up before it enters, and drops it on the way out, whatever happens.
    """

    def __init__(self, method: Callable[..., None]) -> None:
        self._method = method

    def __get__(self, block: "RecordedBlock | None", owner: Any = None) -> Callable[..., None]:
        if block is None:
            return self._method
        bound = partial(self._method, block)
        if block._session is None:
            block._exit_dropped = weakref.ref(bound, lambda _: block._abandon())
        return bound


class RecordedBlock:
    """Records the `with` block that it opens, once. Read `trace` afterwards."""

    def __init__(self, options: Options, label: str | None = None) -> None:
        self._options = options
        self._label = label
        self._session: Session | None = None
        self._error: str | None = None
        self._exit_dropped: object = None

    def __enter__(self) -> Self:
        if self._session is not None:
            raise OffloadError("A recorder records once. Call record() again for a new one.")
        self._session = Session(self._options)
        self._session.start()
        return self

    @_SureExit
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        assert self._session is not None
        try:
            self._session.stop(drain=not isinstance(error, KeyboardInterrupt))
        except KeyboardInterrupt as interrupt:
            error = interrupt
            raise
        finally:
            if error is not None and not isinstance(error, SystemExit):
                self._error = describe_error(error)
        self._exit_dropped = None  # Python would ignore an interrupt that came in the callback

    def _abandon(self) -> None:
        self._exit_dropped = None
        if self._session is not None and self._session.running:
            self._error = KeyboardInterrupt.__name__
            self._session.stop(drain=False)

    @property
    def _has_ended(self) -> bool:
        return self._session is not None and self._session.has_ended

    @cached_property
    def trace(self) -> "Trace":
        """What was recorded. It is there after an exception too."""
        with interrupts.deferred():
            from offload_nb.results.trace import Trace

        return Trace(TraceData(with_device_figures([self._run]), self._label))

    @property
    def _run(self) -> Run:
        if self._session is None or not self._session.has_ended:
            raise OffloadError("There is no trace yet. Read it after the `with` block has ended.")
        return Run(self._session.recording(), error=self._error)


def record(
    *,
    label: str | None = None,
    sync: bool = False,
    workgroups: bool | str = False,
    sample: bool = True,
    children: bool = True,
    runtimes: Iterable[str] | None = None,
    max_calls: int = MAX_CALLS,
    max_workgroups: int = MAX_WORKGROUPS,
) -> RecordedBlock:
    """Record a `with` block: its OpenCL and CUDA calls, its host time and its children.

    >>> with record() as recorder:
    ...     result = (a * a).get()
    >>> recorder.trace.phases

    Args:
        label: Names the trace in views and comparisons.
        sync: Finish after every command, to see each phase alone at the price of overlap.
        workgroups: Also record work-groups: of every kernel, or of those that match a glob.
        sample: Sample the Python threads, to give host time to the lines that spent it.
        children: Also record the child processes that the block starts.
        runtimes: Record only these, of "opencl" and "cuda". By default, those in use.
        max_calls: Past this many calls the program runs on unrecorded, and a note says so.
        max_workgroups: The same, for work-groups.
    """
    options = Options(
        sync=sync,
        workgroups=workgroups,
        sample=sample,
        children=children,
        runtimes=runtimes,
        max_calls=max_calls,
        max_workgroups=max_workgroups,
    )
    return RecordedBlock(options, None if label is None else str(label))
