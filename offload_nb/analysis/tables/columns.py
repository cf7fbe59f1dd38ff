"""From the model's integer columns to pandas', in which what is missing shows as missing."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from offload_nb.analysis.formatting import encodable
from offload_nb.model import MISSING, Phase, Recording, Shapes
from offload_nb.model.columns import Column, look_up, stated

PHASE_LABELS = tuple(phase.label for phase in Phase)
PHASE_COLUMNS = tuple(f"{label}_ms" for label in PHASE_LABELS)


def frame(columns: dict[str, Any], index: Any = None) -> pd.DataFrame:
    return pd.DataFrame(columns, index=index, copy=False)


def integers(values: ArrayLike) -> Any:
    array = np.array(values, np.int64)
    return pd.arrays.IntegerArray(array, array == MISSING)


def millis(ns: ArrayLike) -> Column:
    array = np.asarray(ns)
    return np.where(array == MISSING, np.nan, array / 1e6)


def texts(values: Iterable[str | None]) -> Any:
    """Strings, in the type that this version of pandas gives them."""
    safe = [v if v is None else encodable(v) for v in values]  # Arrow refuses lone surrogates
    known = pd.Series([value or "" for value in safe], dtype="str")
    return known.where(np.array([value is not None for value in safe], bool)).array


def labels(names: Iterable[str | None], codes: Column) -> Any:
    """`names[codes]`, missing where the code is."""
    return texts(names).take(np.asarray(codes, np.intp), allow_fill=True)


def places(recording: Recording, sites: Column) -> dict[str, Any]:
    return {
        "file": labels((site.file for site in recording.sites), sites),
        "line": integers(look_up(stated(site.line for site in recording.sites), sites)),
    }


def phase_columns(ns: Column) -> dict[str, Column]:
    """A `<phase>_ms` column for each column of this matrix."""
    return {name: millis(ns[:, phase]) for phase, name in enumerate(PHASE_COLUMNS)}


def ranges(shapes: Shapes, rows: Column) -> dict[str, Column]:
    """Global and local sizes as tuples; None where there is none."""
    return {
        "global_size": _tuples([shapes.global_x, shapes.global_y, shapes.global_z])[rows],
        "local_size": _tuples([shapes.local_x, shapes.local_y, shapes.local_z])[rows],
    }


def _tuples(dimensions: Sequence[Column]) -> Column:
    tuples = np.empty(len(dimensions[0]) + 1, object)  # the last stays None, for missing rows
    for row, sizes in enumerate(np.column_stack(dimensions).tolist()):
        tuples[row] = tuple(size for size in sizes if size != MISSING) or None
    return tuples
