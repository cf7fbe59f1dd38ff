"""The widget of one trace, which lets Python read and steer what is selected."""

import math
from numbers import Real
from typing import Any

import pandas as pd
import traitlets

from offload_nb.analysis.tables.columns import PHASE_LABELS
from offload_nb.errors import OptionError
from offload_nb.views.notebook.widget import PageWidget
from offload_nb.views.trace.page import TracePage


class SelectionError(OptionError, traitlets.TraitError):
    """A trait was given a value that selects nothing."""


class TraceWidget(PageWidget):
    """The view of a trace. `phase` and `window` can be read, set and observed."""

    phase = traitlets.Any(None, help="The selected phase's name, or None.").tag(sync=True)
    window = traitlets.Any(None, help="The brushed (start_ns, end_ns), or None.").tag(sync=True)

    _public = traitlets.List(traitlets.Unicode(), ["phase", "window"]).tag(sync=True)
    _page: TracePage

    @property
    def selection(self) -> pd.DataFrame:
        """The selected rows of `commands`: all of them while nothing is selected."""
        return self._page.selection({**self._state, "phase": self.phase, "window": self.window})

    @traitlets.validate("phase")
    def _check_phase(self, proposal: dict[str, Any]) -> str | None:
        phase = proposal["value"]
        if phase is None or (isinstance(phase, str) and phase in PHASE_LABELS):
            return phase
        raise SelectionError(
            f"There is no phase {phase!r}: choose from {', '.join(PHASE_LABELS)}, or None."
        )

    @traitlets.validate("window")
    def _check_window(self, proposal: dict[str, Any]) -> tuple[int, int] | None:
        window = proposal["value"]
        if window is None:
            return None
        ends = list(window) if pd.api.types.is_list_like(window) else []
        finite = all(isinstance(end, Real) and math.isfinite(end) for end in ends)
        if len(ends) == 2 and finite and 0 <= round(ends[0]) < round(ends[1]):
            return round(ends[0]), round(ends[1])
        raise SelectionError(
            f"Cannot use {window!r} as a window: give (start_ns, end_ns), "
            "with 0 <= start_ns < end_ns, or None."
        )

    @traitlets.observe("phase", "window")
    def _drop_pick(self, change: dict[str, Any]) -> None:
        """A clicked command would otherwise stay the whole of `selection`."""
        set_in_browser = change["name"] in self._property_lock
        if self._state.get("pick") and not set_in_browser:
            self._state = {**self._state, "pick": None}
