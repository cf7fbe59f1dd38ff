"""The events behind a table of sums, so that selecting events can select its rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.lines import host_stretches
from offload_nb.model import MISSING
from offload_nb.model.columns import Column, look_up
from offload_nb.views.page import Answer
from offload_nb.views.trace.selection import Selection, call_facts, command_facts

_KEYS = ("owner", "site", "kernel", "shape")


@dataclass(frozen=True, eq=False)
class Members:
    """Each event has an owner, such as its kernel or its stack, which counts towards some rows."""

    facts: dict[str, Column]  # `owner`, and those of `Selection.matches`
    owner: Column  # with `row`, the pairs of an owner and a row
    row: Column

    def rows(self, selection: Selection) -> Column:
        owners = self.facts["owner"]
        selected = replace(selection, phase=None).matches(self.facts, len(owners))
        rows: Column = self.row[np.isin(self.owner, pd.unique(owners[selected]))]
        return rows

    def export(self, rows: Column, room: int) -> Answer:
        """For a file that holds these rows. Beyond `room`, neighbouring events are joined."""
        position = pd.Index(rows).get_indexer(pd.Index(self.row))
        kept = position != MISSING
        keys = [key for key in _KEYS if key in self.facts]
        events = pd.DataFrame({name: self.facts[name] for name in (*keys, "start", "end")})
        events = events[events["owner"].isin(self.owner[kept])]
        if len(events) > room:
            stretches = max(room // events.groupby(keys).ngroups, 1)
            events["stretch"] = events["start"] // (events["start"].max() // stretches + 2)
            groups = events.groupby([*keys, "stretch"], as_index=False)
            events = groups.agg(start=("start", "min"), end=("end", "max")).drop(columns="stretch")
        return {
            "members": {name: values.to_numpy() for name, values in events.items()},
            "links": {"owner": self.owner[kept], "row": position[kept]},
        }


def by_stack(run: RunAnalysis, row_of_frame: Column) -> Members:
    """Calls, commands, inferred waits and host time, for the rows of all their frames."""
    calls, commands, stacks = run.recording.calls, run.recording.commands, run.recording.stacks
    waits, spans = run.waits.take(np.flatnonzero(run.waits.call == MISSING)), run.host_time.spans
    parts = [
        call_facts(run, np.arange(len(calls))) | {"owner": calls.stack},
        command_facts(run, np.arange(len(commands)))
        | {"owner": look_up(calls.stack, commands.call)},
        *(
            {"start": x.start, "end": x.end, "site": x.site, "owner": x.stack}
            for x in (waits, spans)
        ),
    ]
    owner = frame = np.arange(len(stacks))
    owners, rows = [owner], [row_of_frame]
    while (called := stacks.caller[frame] != MISSING).any():
        owner, frame = owner[called], stacks.caller[frame[called]]
        owners.append(owner)
        rows.append(row_of_frame[frame])
    return Members(_joined(parts), np.concatenate(owners), np.concatenate(rows))


def of_lines(run: RunAnalysis, sites: Column) -> Members:
    """For the `lines` table, whose rows have these sites. An event with no stack has its line."""
    stacks = run.recording.stacks
    placed = np.flatnonzero(sites != MISSING)
    row_of_site = np.full(len(run.recording.sites), MISSING)
    row_of_site[sites[placed]] = placed
    events = by_stack(run, look_up(row_of_site, stacks.site))
    # After the stacks, each row is an owner of its own.
    first, rows, own = len(stacks) + 1, np.arange(len(sites)), events.facts["owner"]
    by_site = first + look_up(row_of_site, events.facts["site"])
    start, end, row = host_stretches(run)
    parts = [
        events.facts | {"owner": np.where(own == MISSING, by_site, own)},
        {"start": start, "end": end, "site": look_up(sites, row), "owner": first + row},
    ]
    return Members(
        _joined(parts), np.append(events.owner, first + rows), np.append(events.row, rows)
    )


def _joined(parts: list[dict[str, Column]]) -> dict[str, Column]:
    return {
        name: np.concatenate([p.get(name, np.full(len(p["start"]), MISSING)) for p in parts])
        for name in ("start", "end", *_KEYS)
    }
