"""Driving the engines in step, one run at a time, and gathering what they record."""

import contextlib
import io
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from offload_nb import storage
from offload_nb.analysis import formatting
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.cluster import engine
from offload_nb.cluster.hub import Hub
from offload_nb.errors import FileError, OptionError, describe_error
from offload_nb.model import MergedData, MergedProcess, Run, TraceData
from offload_nb.running.failures import Failure
from offload_nb.running.series import Plan
from offload_nb.views.notebook.progress import Progress

ROUND_TRIPS = 5
POLL_S = 0.05
HOW_TO_START = (
    "Install the `cluster` extra, then start one with "
    "client = ipyparallel.Cluster(n=2).start_and_connect_sync(); its view is client[:]."
)


@dataclass
class Engine:
    id: int
    runs: list[Run] = field(default_factory=list)
    error: str | None = None
    failure: Failure | None = None  # of the user's code
    # Bounds on how far its clock is ahead of ours, one pair for each round trip.
    at_least_ns: list[int] = field(default_factory=list)
    at_most_ns: list[int] = field(default_factory=list)

    def add_run(self, saved: bytes, warmup: bool) -> None:
        """A run that cannot be read fails this engine, and leaves the others' runs whole."""
        try:
            data = storage.read(io.BytesIO(saved), f"engine {self.id}")
        except FileError as error:
            self.error = str(error)
        else:
            assert isinstance(data, TraceData)
            self.runs.append(replace(data.runs[0], warmup=warmup))

    def start_ns(self, run: int) -> int | None:
        """When a run began, on our clock."""
        started = self.runs[run].recording.started_unix_ns if run < len(self.runs) else None
        ahead = (max(self.at_least_ns, default=0) + min(self.at_most_ns, default=0)) // 2
        return None if started is None else started - ahead

    @property
    def clock_error_ns(self) -> int:
        return abs(min(self.at_most_ns) - max(self.at_least_ns)) // 2


@dataclass(frozen=True)
class MergedOutcome:
    merged: MergedData
    interrupt: KeyboardInterrupt | None


def run_on_engines(
    view: Any, plan: Plan, function: Callable[..., Any], /, **arguments: Any
) -> MergedOutcome:
    """Call `function` on each engine once for each run of the plan."""
    cluster = _Engines(view)
    interrupt = None
    try:
        cluster.call(engine.prepare)
        cluster.compare_clocks()
        with Progress(len(plan.rounds)) as progress:
            for warmup in plan.rounds:
                cluster.run(warmup, function, arguments)
                progress.update()
    except KeyboardInterrupt as error:
        interrupt = error
        cluster.interrupt()
        print("Interrupted: keeping the runs that had finished.", file=sys.stderr)
    return MergedOutcome(
        _assemble(cluster.engines, plan, interrupted=interrupt is not None), interrupt
    )


class _Engines:
    def __init__(self, view: Any) -> None:
        if not (hasattr(view, "client") and hasattr(view, "targets")):
            raise OptionError(f"A {type(view).__name__} is not an ipyparallel view. {HOW_TO_START}")
        self._client = view.client
        self._hub = Hub(self._client)
        if not self._hub.answers():
            raise OptionError(f"The cluster has stopped, or does not answer. {HOW_TO_START}")
        self.engines = [Engine(i) for i in _engine_ids(view.targets, self._client.ids)]
        if not self.engines:
            raise OptionError(f"The view has no engines. {HOW_TO_START}")
        self._pending: list[tuple[Engine, Any]] = []

    def call(self, function: Callable[..., Any], /, **arguments: Any) -> None:
        for _ in self._replies(lambda view: view.apply_async(function, **arguments)):
            pass

    def compare_clocks(self) -> None:
        """A request starts after we sent it, and completes before we hear so."""
        for _ in range(ROUND_TRIPS):
            for member, reply in self._replies(lambda view: view.execute("pass", block=False)):
                times = reply.metadata
                member.at_most_ns.append(_ns(times["started"]) - _ns(times["submitted"]))
                member.at_least_ns.append(_ns(times["completed"]) - _ns(times["received"]))

    def run(self, warmup: bool, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
        for member, reply in self._replies(lambda view: view.apply_async(function, **arguments)):
            if isinstance(answer := reply.get(), Failure):
                member.error, member.failure = answer.error, answer.received()
            else:
                member.add_run(answer, warmup)

    def interrupt(self) -> None:
        for member, reply in self._pending:
            if not reply.ready():
                with contextlib.suppress(Exception):  # it may have died; the traces matter more
                    self._client.send_signal(signal.SIGINT, targets=member.id, block=False)

    def _replies(self, send: Callable[[Any], Any]) -> Iterator[tuple[Engine, Any]]:
        """Send to all that have not failed, and yield those that answer, as they do."""
        self._pending = []
        for member in self.engines:
            if member.error is None and member.id not in self._client.ids:
                member.error = "The engine has died or left the cluster."
            if member.error is None:
                self._pending.append((member, send(self._client[member.id])))
        while self._pending:
            self._pending[0][1].wait(POLL_S)
            for member, reply in [pair for pair in self._pending if pair[1].ready()]:
                self._pending.remove((member, reply))
                _echo(member, reply)
                if reply.successful():
                    yield member, reply
                else:
                    member.error = _describe(reply.exception())
            if self._pending and self._hub.is_lost():
                for member, _ in self._pending:
                    member.error = "The cluster has stopped, or does not answer."
                self._pending = []


def _engine_ids(targets: Any, ids: list[int]) -> list[int]:
    """As ipyparallel reads a view's targets, but an engine that has left keeps its row."""
    if targets is None or isinstance(targets, str):
        return ids
    if isinstance(targets, slice):
        return ids[targets]
    listed = targets if isinstance(targets, Iterable) else [targets]
    return list(dict.fromkeys(ids[i] if -len(ids) <= i < 0 else int(i) for i in listed))


def _echo(member: Engine, reply: Any) -> None:
    """Pass on what the user's code printed."""
    reply.wait_for_output(1)
    for text, stream in ((reply.stdout, sys.stdout), (reply.stderr, sys.stderr)):
        for line in (text or "").splitlines():
            print(f"[engine {member.id}] {line}", file=stream)


def _describe(error: BaseException) -> str:
    name, value = getattr(error, "ename", None), getattr(error, "evalue", "")
    if name == "ModuleNotFoundError" and "offload_nb" in value:
        return "offload_nb is not installed on this engine. Install it in the engine's environment."
    return describe_error(error) if name is None else f"{name}: {value}"


def _ns(moment: datetime) -> int:
    return (moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) * 1000


def _assemble(engines: list[Engine], plan: Plan, *, interrupted: bool) -> MergedData:
    processes = tuple(_process(member, engines, plan) for member in engines)
    errors = [p.offset_error_ns for p in processes if p.offset_error_ns is not None]
    notes = ["Interrupted: these are the runs that had finished."] if interrupted else []
    if errors:
        bound = formatting.duration(max(errors))
        notes.append(f"The engines' clocks are aligned by round trips, to within {bound}.")
    if len(plan.rounds) > 1:
        notes.append("Each engine shows its median run, placed from the start of that round.")
    return MergedData(processes, plan.label, tuple(notes), repeatable=True)


def _process(member: Engine, engines: list[Engine], plan: Plan) -> MergedProcess:
    label = f"engine {member.id}"
    data = TraceData(tuple(member.runs), label, plan.ignore) if member.runs else None
    if data is None or member.error is not None or all(run.warmup for run in member.runs):
        failure = member.failure or Failure(member.error or "KeyboardInterrupt")
        return MergedProcess(label, data, None, None, **failure.fields)
    shown = TraceAnalysis(data).index
    starts = [start for other in engines if (start := other.start_ns(shown)) is not None]
    start = member.start_ns(shown)
    return MergedProcess(label, data, start and start - min(starts), member.clock_error_ns)
