"""Rows that state different amounts of work, whose times cannot be set against each other."""

from collections.abc import Mapping, Sequence
from typing import Any

from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.analysis.comparing.metrics import Metric
from offload_nb.analysis.comparing.ranking import Ranking


def sizes(group: GroupAnalysis) -> list[list[int]]:
    """The rows of each stated amount of work. Empty unless all state it in the same way."""
    found: dict[tuple[float | None, float | None], list[int]] = {}
    for row, trace in enumerate(group.traces):
        if trace is not None:
            run = trace.data.runs[trace.index]
            found.setdefault((run.flops, run.bytes), []).append(row)
    ways = {(flops is None, moved is None) for flops, moved in found}
    return list(found.values()) if len(ways) == 1 and ways != {(True, True)} else []


def rate_for(group: GroupAnalysis, metric: Metric) -> Metric:
    """The rate that is nearest to a time. The work of one kernel or region is not stated."""
    has_flops = any(t.data.runs[t.index].flops for t in group.traces if t)
    clock = "kernel" if metric.kind == "kernel" else "wall"
    return Metric.parse(f"{clock}_{'gflop' if has_flops else 'gb'}_per_s")


def best_by_size(
    group: GroupAnalysis, ranking: Ranking, params: Mapping[str, Sequence[Any]]
) -> list[str]:
    """The winner among the rows of each size that has several, like "variant=fast at n=16"."""
    groups, place = sizes(group), {row: i for i, row in enumerate(ranking.order)}
    if len(groups) < 2:
        return []

    def varies(name: str, rows: list[int]) -> bool:
        return len({repr(params[name][row]) for row in rows}) > 1

    every = [row for rows in groups for row in rows]
    rivals = [name for name in params if any(varies(name, rows) for rows in groups)]
    of_size = [name for name in params if name not in rivals and varies(name, every)]
    winners = []
    for rows in groups:
        ranked = sorted((row for row in rows if ranking.samples[row]), key=place.__getitem__)
        if len(ranked) > 1:
            best, second = ranked[:2]
            parts = (", ".join(f"{n}={params[n][best]}" for n in ns) for ns in (rivals, of_size))
            said = " at ".join(filter(None, parts)) or group.labels[best]
            winners.append(said + " (within the noise)" * (ranking.differ(best, second) is False))
    return winners
