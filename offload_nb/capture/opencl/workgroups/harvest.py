"""Turn what the tracer gathered into the work-groups of each command, on its device's clock."""

import numpy as np

from offload_nb.capture.opencl.workgroups.support import Method
from offload_nb.model import MISSING, Commands, Workgroups
from offload_nb.model.columns import Column

# As in tracer.h, ptx.h and pocl.h.
TRACED = np.dtype([(n, "i8") for n in ("command", "method", "variant", "buffer", "first", "count")])
STAMP = np.dtype([("start", "i8"), ("end", "i8"), ("unit", "i8")])
POCL_LOAD = np.dtype([("at", "i8"), ("variant", "i8")])
POCL_GROUP = np.dtype(
    [
        *((name, "i8") for name in ("start", "end", "group")),
        ("counts", "u4", 3),
        ("thread", "u2"),
        ("variant", "u2"),
    ]
)

_SLACK_NS = 20_000  # a coarse clock can put a group just outside its command

UNTIMED = "they have no timestamps: they failed, were unfinished, or ran on an untimed queue"
OVERLAPPING = "they ran at the same time as others, and their groups cannot be told apart"
UNSEEN = "the driver's stamps for their groups were missing or did not fit the launch"


class Harvest:
    def __init__(self, commands: Commands) -> None:
        self.commands = commands
        self.sizes = np.zeros((len(commands), 3), np.int64)  # in groups; 0 where unknown
        self.parts: list[Workgroups] = []
        self.lost: dict[str, list[int]] = {}  # the launches that have no groups, by reason
        self.over_cap = 0

    def workgroups(self) -> Workgroups:
        """All that was added, in order, with each group's place in its range."""
        if not self.parts:
            return Workgroups()
        names = ("command", "group", "unit", "start", "end")
        found = {name: np.concatenate([getattr(p, name) for p in self.parts]) for name in names}
        order = np.lexsort((found["group"], found["command"]))
        found = {name: values[order] for name, values in found.items()}
        rest, x = np.divmod(found["group"], self.sizes[found["command"], 0])
        z, y = np.divmod(rest, self.sizes[found["command"], 1])
        return Workgroups(x=x, y=y, z=z, **found)

    def add_stamp_buffers(self, traced: Column, buffers: list[Column]) -> None:
        """The launches of instrumented PTX, each of which has its own run of stamps."""
        traced = self._timed(traced[traced["method"] == Method.PTX])
        for number, stamps in enumerate(buffers):
            launches = traced[traced["buffer"] == number]
            if len(stamps):
                self._add_stamp_buffer(launches, stamps)
            else:
                self._lose(launches["command"], UNSEEN)

    def _add_stamp_buffer(self, launches: Column, stamps: Column) -> None:
        commands = launches["command"]
        self.sizes[commands] = stamps.view("i8").reshape(-1, 3)[launches["first"]]
        totals = self.sizes[commands].prod(axis=1)
        counts = np.minimum(launches["count"], totals)
        self.over_cap += int((totals - counts).sum())
        launch = np.repeat(np.arange(len(launches)), counts)
        group = np.arange(len(launch)) - (np.cumsum(counts) - counts)[launch]
        stamps, command = stamps[launches["first"][launch] + 1 + group], commands[launch]
        start, end = self.commands.start[command], self.commands.end[command]
        fits = (stamps["start"] >= start - _SLACK_NS) & (stamps["end"] <= end + _SLACK_NS)
        fits &= stamps["start"] <= stamps["end"]
        unseen = np.union1d(command[~fits], commands[totals == 0])
        self._lose(unseen, UNSEEN)
        part = Workgroups(
            command=command,
            group=group,
            unit=stamps["unit"],
            start=stamps["start"].clip(start, end),
            end=stamps["end"].clip(start, end),
        )
        self.parts.append(part.take(~np.isin(command, unseen)) if len(unseen) else part)

    def add_log(self, traced: Column, log: Column, seen: int) -> None:
        """PoCL's groups, each of which belongs to the launch that was running its variant."""
        traced = self._timed(traced[traced["method"] == Method.POCL])
        self.over_cap += seen - len(log)
        capped = seen > len(log)
        command = np.full(len(log), MISSING)
        for variant in np.unique(traced["variant"]):
            rows = np.flatnonzero(log["variant"] == variant)
            launches = self._apart(traced["command"][traced["variant"] == variant])
            command[rows] = _running(self.commands, launches, log["start"][rows], log["end"][rows])
        log, command = log[command != MISSING], command[command != MISSING]
        self.sizes[command] = log["counts"]

        launches = np.setdiff1d(traced["command"], self.lost.get(OVERLAPPING, []))
        found = np.bincount(command, minlength=len(self.commands))[launches]
        totals = self.sizes[launches].prod(axis=1)
        unseen = launches[found > totals if capped else (found != totals) | (found == 0)]
        self._lose(unseen, UNSEEN)
        part = Workgroups(
            command=command,
            group=log["group"],
            unit=np.unique(log["thread"], return_inverse=True)[1],
            start=log["start"],
            end=log["end"],
        )
        self.parts.append(part.take(~np.isin(command, unseen)) if len(unseen) else part)

    def _timed(self, traced: Column) -> Column:
        timed = self.commands.start[traced["command"]] > 0
        self._lose(traced["command"][~timed], UNTIMED)
        return traced.compress(timed)

    def _apart(self, launches: Column) -> Column:
        """Those that overlap no other, by start."""
        launches = launches[np.argsort(self.commands.start[launches], kind="stable")]
        start, end = self.commands.start[launches], self.commands.end[launches]
        overlaps = np.zeros(len(launches), bool)
        overlaps[1:] = start[1:] < np.maximum.accumulate(end)[:-1]
        overlaps[:-1] |= end[:-1] > start[1:]
        self._lose(launches[overlaps], OVERLAPPING)
        return launches[~overlaps]

    def _lose(self, commands: Column, reason: str) -> None:
        if len(commands):
            self.sizes[commands] = 0
            self.lost.setdefault(reason, []).extend(commands.tolist())


def _running(commands: Commands, launches: Column, starts: Column, ends: Column) -> Column:
    """For each interval, the one of these launches that contains it. They are by start."""
    if not len(launches):
        return np.full(len(starts), MISSING)
    latest = np.searchsorted(commands.start[launches], starts, side="right") - 1
    inside = (latest >= 0) & (ends <= commands.end[launches[latest]])
    return np.where(inside, launches[latest], MISSING)
