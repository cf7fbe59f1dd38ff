"""What the pages of comparisons and of merged processes share: a row per trace, which opens."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.model import MergedProcess, Variant
from offload_nb.views.page import Answer, Page, TopPage
from offload_nb.views.trace.page import TracePage

# What an exported file has room for.
_EXPORTED_RUNS = 32
_EXPORTED_CALLS = 50_000


class GroupPage(TopPage):
    def __init__(self, group: GroupAnalysis) -> None:
        self.group = group
        self._open: tuple[str, Page] | None = None

    @property
    def title(self) -> str:
        return self.group.label or self.verdict

    @abstractmethod
    def sentences(self) -> Iterable[str]:
        """What the line under the verdict says."""

    @abstractmethod
    def leading_rows(self) -> Iterable[int]:
        """All rows, those that matter most first: a static output or a file has only some."""

    @property
    def verdict(self) -> str:
        return self.group.verdict

    @property
    def headline(self) -> str:
        label = self.group.label
        return (f"{label}: " if label else "") + " ".join(self.sentences())

    def summary(self) -> Answer:
        group = self.group
        splits = (group.breakdown_ms * 1e6).to_numpy().tolist()
        return {
            "verdict": self.verdict,
            "headline": self.headline,
            "notes": group.notes,
            "busy": group.uses_busy,
            "rows": [
                {"label": m.label, "error": _error(m), "traceback": m.traceback, "split": split}
                for m, split in zip(group.members, splits, strict=True)
            ],
            "exported": self._exported,
        }

    def child(self, key: str) -> Page:
        """The key is the number of a row."""
        if self._open is None or self._open[0] != key:
            trace = self.group.traces[int(key)]
            self._open = key, super().child(key) if trace is None else TracePage(trace)
        return self._open[1]

    def exported_children(self) -> list[str]:
        return [str(row) for row in self._exported]

    @cached_property
    def _exported(self) -> list[int]:
        rows: list[int] = []
        runs = calls = 0
        for row in self.leading_rows():
            if (trace := self.group.traces[row]) is None:
                continue
            runs += len(trace.analyses)
            calls += sum(len(run.recording.calls) for run in trace.analyses)
            if len(rows) >= 2 and (runs > _EXPORTED_RUNS or calls > _EXPORTED_CALLS):
                break
            rows.append(row)
        return rows

    def _on_devices(self) -> str:
        """The end of a sentence, like " on NVIDIA H100"."""
        recordings = (p.run.recording for p in self.group.traces if p is not None)
        names = list(dict.fromkeys(device.name for r in recordings for device in r.devices))
        if len(names) > 2:
            return f" on {formatting.counted(len(names), 'kind')} of device"
        return f" on {' and '.join(names)}" if names else ""


def _error(member: Variant | MergedProcess) -> str | None:
    return f"{member.error} (at {member.error_at})" if member.error_at else member.error
