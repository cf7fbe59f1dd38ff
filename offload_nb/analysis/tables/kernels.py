"""The `kernels` and `launches` tables: device times, by kernel and by range."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import (
    frame,
    integers,
    labels,
    millis,
    ranges,
    stated,
)
from offload_nb.model import Kernel
from offload_nb.model.columns import Column

_LIMITS = ("local_mem_bytes", "private_mem_bytes", "max_group_size", "preferred_multiple")


def kernels_table(run: RunLedger) -> pd.DataFrame:
    names, codes = run.command_labels(run.launched)
    found, times = _statistics(codes, run.device_ns[run.launched])
    # A log may name its kernels and know nothing else of them.
    known = dict(enumerate(run.recording.kernels, len(run.recording.names)))
    kernels = [known.get(code, Kernel("")) for code in found.tolist()]
    return kernels_frame(labels(names, found), times, kernels)


def kernels_frame(names: Any, times: dict[str, Any], kernels: Sequence[Kernel]) -> pd.DataFrame:
    limits = {name: integers(stated(getattr(k, name) for k in kernels)) for name in _LIMITS}
    registers = integers(stated(k.registers for k in kernels))
    full_names = pd.array([k.full_name for k in kernels], dtype="string")
    table = frame(
        {**times, **limits, "registers": registers, "full_name": full_names},
        pd.Index(names, name="kernel"),
    )
    return table.sort_values("total_ms", ascending=False, kind="stable")


def launches_table(run: RunLedger) -> pd.DataFrame:
    recording = run.recording
    names, codes = run.command_labels(run.launched)
    stride = len(recording.shapes) + 1
    keys = codes.astype(np.int64) * stride + recording.commands.shape[run.launched] + 1
    found, times = _statistics(keys, run.device_ns[run.launched])
    kernel, shape = np.divmod(found, stride)
    return frame({"kernel": labels(names, kernel), **ranges(recording.shapes, shape - 1), **times})


def _statistics(keys: Column, device_ns: Column) -> tuple[Column, dict[str, Any]]:
    """The distinct keys, in order of first launch, and the times of each."""
    groups = pd.Series(millis(device_ns)).groupby(keys, sort=False)
    count = groups.size()
    times = {
        "count": integers(count.to_numpy()),
        "total_ms": groups.sum(min_count=1).to_numpy(),
        "median_ms": groups.median().to_numpy(),
        "min_ms": groups.min().to_numpy(),
        "max_ms": groups.max().to_numpy(),
    }
    return count.index.to_numpy(np.int64), times
