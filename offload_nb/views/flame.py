"""A thread's samples as a flame chart: a span for each stay in a function, under its caller's."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import following, shifted, sum_by
from offload_nb.analysis.formatting import source_lines
from offload_nb.analysis.ledger.stacks import own_sites
from offload_nb.model import MISSING, Recording, Samples, Table
from offload_nb.model.columns import Column, column, look_up

_LEAST_SAMPLES = 5  # fewer would draw a few guesses as if they were spans
_MODULE = "<module>"


@dataclass(frozen=True, eq=False)
class Frames(Table):
    """By start, and callers first."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    level: Column = column(np.int8)
    name: Column = column(np.int32)  # of `Flames.names`
    site: Column = column(np.int32)  # the line that took most of it; for a library, the calling one
    library: Column = column(np.int8, 0)


class Flames:
    """Code outside any function is shown line by line, since a cell is mostly that."""

    def __init__(self, recording: Recording, max_levels: int) -> None:
        self._samples, stacks, functions = recording.samples, recording.stacks, recording.functions
        self.names = (*(function.name for function in functions), *_line_names(recording))
        by_line = np.array([function.name == _MODULE for function in functions], bool)
        by_line = by_line[stacks.function] & (stacks.site != MISSING)
        self._name = np.where(by_line, len(functions) + stacks.site, stacks.function)
        self._library = np.array([f.package is not None for f in functions], bool)[stacks.function]
        self._site = own_sites(stacks)
        self._levels = _levels(stacks.caller, max_levels)

    def by_thread(self) -> Iterator[tuple[int, Frames]]:
        samples = self._samples.take(np.flatnonzero(self._samples.stack != MISSING))
        counts = np.bincount(samples.thread, np.maximum(samples.count, 1))
        for thread in np.flatnonzero(counts >= _LEAST_SAMPLES).tolist():
            parts = list(self._frames(samples.take(np.flatnonzero(samples.thread == thread))))
            frames = Frames.joined(parts)
            yield thread, frames.take(np.argsort(frames.start, kind="stable"))

    def _frames(self, samples: Samples) -> Iterator[Frames]:
        opens = samples.start != shifted(samples.end, MISSING)
        for level, frame_of_stack in enumerate(self._levels):
            frame = frame_of_stack[samples.stack]
            name = look_up(self._name, frame)
            opens |= name != shifted(name, MISSING)  # and wherever its caller's span opens
            first, last = np.flatnonzero(opens), np.flatnonzero(following(opens, True))
            site = _longest(np.cumsum(opens) - 1, look_up(self._site, frame), samples)
            library, levels = look_up(self._library, frame[first]), np.full(len(first), level)
            spans = Frames(
                samples.start[first], samples.end[last], levels, name[first], site, library
            )
            yield spans.take(np.flatnonzero(spans.name != MISSING))


def _levels(caller: Column, max_levels: int) -> list[Column]:
    """For each level, every stack's frame there. The last level has a deep stack's innermost."""
    levels = np.full((max_levels, len(caller) + 1), MISSING, np.int32)
    depth = [MISSING] * (len(caller) + 1)  # the last entries are those of no caller
    for row, above in enumerate(caller.tolist()):
        depth[row] = min(depth[above] + 1, max_levels - 1)
        levels[:, row] = levels[:, above]
        levels[depth[row], row] = row
    return list(levels[: max(depth) + 1])


def _longest(span: Column, site: Column, samples: Samples) -> Column:
    """For each span, the site of most of its samples' time."""
    stride = np.int64(site.max() + 2)
    codes, pairs = pd.factorize(span * stride + site + 1)
    ns, of_pair = sum_by(codes, samples.end - samples.start, len(pairs)), pairs // stride
    most, sites = np.zeros((2, span[-1] + 1), np.int64)
    np.maximum.at(most, of_pair, ns)
    best = ns == most[of_pair]
    sites[of_pair[best]] = pairs[best] % stride - 1
    return np.asarray(sites)


def _line_names(recording: Recording) -> Iterator[str]:
    files = {file: source_lines(text) for file, text in recording.sources.items()}
    for site in recording.sites:
        text = "".join(files.get(site.file, [])[site.line - 1 : site.line])
        yield text.strip() or site.label
