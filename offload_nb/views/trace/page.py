"""The page of one trace: its first screen, and the answers to all that the user does next."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from offload_nb.analysis import explain, formatting
from offload_nb.analysis.tables.columns import PHASE_LABELS
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MISSING
from offload_nb.views import roofline, static, text
from offload_nb.views.page import Answer, Page, TopPage
from offload_nb.views.text import sections
from offload_nb.views.trace import breakdown, costliest, detail, predictions, source, tables
from offload_nb.views.trace import static as trace_static
from offload_nb.views.trace.rows import Rows
from offload_nb.views.trace.selection import Selection, command_facts
from offload_nb.views.trace.timeline import EXACT_SPANS, Timeline
from offload_nb.views.trace.tracks import FIRST_COLUMNS, MAX_COLUMNS

# From here on, the findings or the whole text report would noticeably hold back the view.
_LONG_COMMANDS = 250_000
_LANE_FACTS = ("kind", "label", "about", "depth", "thread", "peak")
# What an exported file has room for.
_EXPORTED_SPANS = 50_000
_EXPORTED_ROWS = 300
_EXPORTED_DETAILS = 1_000
_EXPORTED_RUNS = 30
_EXPORTED_LAUNCHES = 4


class TracePage(TopPage):
    module = "trace/page.js"
    questions = ("frame", "breakdown", "table", "detail", "neighbor", "source", "what_if")

    def __init__(self, trace: TraceAnalysis) -> None:
        self.trace = trace
        self._run = trace.run
        self._rows: dict[str, Rows] = {}
        self._open: dict[str, tuple[str, Page]] = {}  # the last child of each kind
        self.is_long = len(self._run.recording.commands) >= _LONG_COMMANDS
        trivial = self._run.host_only and self._run.host_time.few_samples
        self.interactive = not trivial or len(self._run.recording.regions) > 0

    @property
    def title(self) -> str:
        return self.trace.label or explain.headline(self.trace)

    def text(self) -> str:
        return text.report(self.trace)

    def static_text(self) -> str:
        if not self.is_long:
            return self.text()
        opening = formatting.plain(f"{explain.headline(self.trace)} {self.trace.verdict}")
        return "\n".join([opening, "", *sections.phases(self.trace), static.CUT_SHORT])

    def static_html(self) -> str:
        timeline = self._timeline if self.interactive else None
        return trace_static.html(self.trace, timeline, draft=self.draft)

    def summary(self) -> Answer:
        trace, run, timeline = self.trace, self._run, self._timeline
        return {
            "label": trace.label,
            "headline": explain.headline(trace),
            "verdict": trace.verdict,
            "notes": trace.notes,
            "draft": self.draft,
            "remarks": [] if self.draft else [said._asdict() for said in explain.remarks(trace)],
            "findings": [] if self.draft else self._describe_findings(),
            "runs": self._describe_runs(),
            "median": trace.index,
            "breakdown": breakdown.whole(run),
            "end": timeline.end_ns,
            "lanes": [{name: getattr(x, name) for name in _LANE_FACTS} for x in timeline.lanes],
            "frame": timeline.frame((0, timeline.end_ns), FIRST_COLUMNS),
            "sites": [site.label for site in run.recording.sites],
            "tables": tables.available(trace),
            "costliest": {
                "line": None if self.draft else costliest.line(run),
                "kernel": costliest.kernel(run),
            },
            "roofline": roofline.chart([trace.point]),
            "hostOnly": run.host_only,
            "predicts": run.has_shares and not run.host_only,
            "traced": {"count": len(self._traced), "longest": next(iter(self._traced), None)},
        }

    def frame(self, window: Sequence[int], columns: int, state: Mapping[str, Any]) -> Answer:
        columns = min(max(columns, 1), MAX_COLUMNS)
        return self._timeline.frame((window[0], window[1]), columns, Selection.from_state(state))

    def breakdown(self, window: Sequence[int], metric: str) -> Answer:
        return breakdown.within(self._run, window[0], window[1], metric)

    def table(
        self, name: str, state: Mapping[str, Any], sort: list[Any] | None, first: int, count: int
    ) -> Answer:
        return self._rows_of(name).page(Selection.from_state(state), sort, first, count)

    def detail(self, call: int, command: int, wait: int = MISSING) -> Answer:
        return detail.describe(self._run, self._timeline.lanes, call, command, wait)

    def neighbor(self, command: int, instant: int, direction: int) -> Answer | None:
        row = self._timeline.neighbor(command, instant, direction)
        calls = self._run.recording.commands.call
        return None if row == MISSING else {"call": calls[row], "command": row}

    def source(self) -> Answer:
        return source.listing(self._run)

    def what_if(self, factors: Mapping[str, float]) -> Answer:
        return predictions.predict(self._run, factors)

    def selection(self, state: Mapping[str, Any]) -> pd.DataFrame:
        """The commands that this state of the view singles out."""
        if state.get("run") not in (None, self.trace.index):
            return self._page_of_run(state["run"]).selection({**state, "run": None})
        commands, run, pick = self.trace.table("commands"), self._run, state.get("pick")
        rows = commands.index.to_numpy()
        if not pick:
            selected = Selection.from_state(state).matches(command_facts(run, rows), len(rows))
        elif pick["command"] != MISSING:
            selected = rows == pick["command"]
        elif pick["call"] == MISSING:
            selected = np.isin(rows, detail.pieces_of(run, MISSING, pick["wait"]).command)
        else:  # a call stands for what it enqueued, or waited for
            enqueued = run.recording.commands.call[rows] == pick["call"]
            selected = enqueued | (run.held_up[rows] == pick["call"])
        return commands.take(np.flatnonzero(selected))

    def child(self, key: str) -> Page:
        """`run:3` is another run, and `groups:7` the work-groups of a command."""
        kind, _, number = key.partition(":")
        makers = {"run": self._page_of_run, "groups": self._page_of_groups}
        if kind not in makers:
            return super().child(key)
        if kind not in self._open or self._open[kind][0] != key:
            self._open[kind] = key, makers[kind](int(number))
        return self._open[kind][1]

    def exported_children(self) -> list[str]:
        runs = [i for i in range(len(self.trace.analyses)) if i != self.trace.index]
        return [
            *(f"run:{i}" for i in runs[:_EXPORTED_RUNS]),
            *(f"groups:{row}" for row in self._traced[:_EXPORTED_LAUNCHES]),
        ]

    def prepare(self, share: float) -> Answer:
        run, timeline = self._run, self._timeline
        spans = max(int(_EXPORTED_SPANS * share), EXACT_SPANS)
        rows, details = max(int(_EXPORTED_ROWS * share), 10), int(_EXPORTED_DETAILS * share)
        names = [*tables.available(self.trace), "runs"]
        longest = np.argsort(-run.device_ns, kind="stable")[:details].tolist()
        longest += self._traced[:_EXPORTED_LAUNCHES]
        calls = run.recording.calls
        slowest = np.argsort(calls.start - calls.end, kind="stable")[:details]
        inferred = np.flatnonzero(run.waits.call == MISSING)[:details].tolist()
        return {
            "frame": timeline.frame((0, timeline.end_ns), spans // 10, exact_spans=spans),
            "busy": breakdown.busy_pieces(run, timeline.end_ns, spans),
            "predictions": predictions.grid(run, share),
            "tables": {name: self._rows_of(name).leading(rows, spans // 5) for name in names},
            "commands": {str(row): self.detail(MISSING, row) for row in longest},
            "calls": {str(row): self.detail(row, MISSING) for row in slowest.tolist()},
            "waits": {str(row): self.detail(MISSING, MISSING, row) for row in inferred},
            "source": self.source(),
            "phases": PHASE_LABELS,
        }

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self._run)

    @cached_property
    def _traced(self) -> list[int]:
        """The commands whose work-groups were recorded, longest first."""
        rows = pd.unique(self._run.recording.workgroups.command)
        return list(rows[np.argsort(-self._run.device_ns[rows], kind="stable")].tolist())

    def _rows_of(self, name: str) -> Rows:
        if name not in self._rows:
            self._rows[name] = Rows(tables.build(self.trace, name))
        return self._rows[name]

    def _page_of_run(self, i: int) -> "TracePage":
        return TracePage(TraceAnalysis(self.trace.data.only(i)))

    def _page_of_groups(self, command: int) -> Page:
        from offload_nb.views.workgroups.page import WorkgroupsPage

        return WorkgroupsPage(self._run, command)

    def _describe_findings(self) -> list[Answer]:
        return [
            {
                "rule": finding.rule,
                "evidence": finding.evidence,
                "fix": finding.fix,
                "ns": finding.ns,
                "warning": finding.warning,
                "site": finding.site,
                "call": finding.calls[0] if len(finding.calls) else MISSING,
                "command": finding.commands[0] if len(finding.commands) else MISSING,
            }
            for finding in self.trace.findings
        ]

    def _describe_runs(self) -> list[Answer]:
        return [
            {"wall": analysis.users_ns, "warmup": run.warmup, "error": run.error}
            for run, analysis in zip(self.trace.data.runs, self.trace.analyses, strict=True)
        ]
