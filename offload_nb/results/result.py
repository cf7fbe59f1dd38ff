"""What `Trace`, `Comparison` and `MergedTrace` have in common: they are shown and saved."""

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from offload_nb import interrupts
from offload_nb.model import ComparisonData, MergedData, TraceData

if TYPE_CHECKING:
    from ipywidgets import Widget

FilePath = str | os.PathLike[str]


class Result(ABC):
    """An immutable facade over plain data (`_data`) and its analysis (`_analysis`)."""

    _data: TraceData | ComparisonData | MergedData
    _analysis: Any
    _variable: str | None = None  # in which a magic stored it

    # The result that a magic has dealt with, and that IPython is about to display as its value.
    _handled: ClassVar["Result | None"] = None

    def __init__(self, data: TraceData | ComparisonData | MergedData, analysis: object) -> None:
        self.__dict__.update(_data=data, _analysis=analysis)

    @property
    def label(self) -> str | None:
        """The name it was given."""
        return self._data.label

    @property
    def verdict(self) -> str:
        """The answer, in one sentence."""
        return str(self._analysis.verdict)

    @property
    def notes(self) -> list[str]:
        """What could not be measured, and why."""
        return list(self._analysis.notes)

    def show(self) -> None:
        """Display the view; outside a notebook, print the text report."""
        with interrupts.deferred():
            from offload_nb.views.notebook import display

        display.show(self._analysis)

    def widget(self) -> "Widget":
        """The view as an ipywidget."""
        with interrupts.deferred():
            from offload_nb.views.notebook import display

        return display.widget(self._analysis)

    def to_html(self, path: FilePath) -> None:
        """Write the view as one file that works offline and without Python."""
        with interrupts.deferred():
            from offload_nb.views.notebook import display

        display.write_html(self._analysis, path)

    def save(self, path: FilePath) -> None:
        """Write everything to one file, which `load` reads back."""
        with interrupts.deferred():
            from offload_nb import storage

        storage.save(self._data, path)

    @abstractmethod
    def __str__(self) -> str:
        """The text report."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._data,)

    def _repr_html_(self) -> str:
        """The static output, for notebooks that have no IPython kernel, such as marimo."""
        with interrupts.deferred():
            from offload_nb.views.notebook import display

        return display.page_of(self._analysis).static_html()

    def _ipython_display_(self) -> None:
        if Result._handled is not self:
            self.show()
