"""The events behind a table of sums, so that selecting events can select its rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from offload_nb.model import MISSING
from offload_nb.model.columns import Column
from offload_nb.views.page import Answer
from offload_nb.views.trace.selection import Selection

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
