"""One run's ledger, with the tables and predictions that are made from it."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from offload_nb.analysis import tables
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.ledger.warmup import Warmup, find_warmup
from offload_nb.analysis.replay.replay import Change, Replay
from offload_nb.analysis.replay.what_if import Prediction, phase_factors, predict
from offload_nb.model import Recording
from offload_nb.model.columns import Column


class RunAnalysis(RunLedger):
    """Tables are cached and shared: callers leave them as they are."""

    def __init__(
        self, recording: Recording, *, first_run: bool = True, series: Sequence[Recording] = ()
    ) -> None:
        super().__init__(recording, first_run=first_run)
        self.series = series  # every sound run of the same code
        self._tables: dict[str, pd.DataFrame] = {}
        self._predictions: dict[tuple[float, ...], Prediction] = {}

    def table(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = tables.build(name, self)
        return self._tables[name]

    @cached_property
    def warmup(self) -> Warmup:
        return find_warmup(self)

    def what_if(self, factors: Mapping[str, float]) -> Prediction:
        key = tuple(phase_factors(factors))
        if key not in self._predictions:
            self._predictions[key] = predict(self, np.array(key), self.replay)
        return self._predictions[key]

    def replay(self, **change: Column) -> float:
        """The wall time in ns of a changed program; the arguments are the fields of `Change`."""
        return self._replay.wall_ns(Change(**change))

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self.ledger)
