"""The `kernels` and `launches` tables: device times, by kernel and by range."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.ledger.kernel_rates import Rate, kernel_rate
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import frame, integers, labels, millis, places, ranges
from offload_nb.model import MISSING, Kernel, Op, Recording
from offload_nb.model.columns import Column, grouped, look_up, stated

_RESOURCES = (
    "local_mem_bytes",
    "private_mem_bytes",
    "max_group_size",
    "preferred_multiple",
    "registers",
)


def kernels_table(run: RunLedger) -> pd.DataFrame:
    recording = run.recording
    names, codes = run.command_labels(run.launched)
    found, times = _statistics(codes, run.device_ns[run.launched])
    # A log may name its kernels and know nothing else of them.
    known = dict(enumerate(recording.kernels, len(recording.names)))
    kernels = [known.get(code, Kernel("")) for code in found.tolist()]
    launches = {code: run.launched[rows] for code, rows in grouped(codes)}
    rates = [
        kernel_rate(run, launches[code], kernel.device)
        for code, kernel in zip(found.tolist(), kernels, strict=True)
    ]
    return kernels_frame(recording, labels(names, found), times, kernels, rates)


def kernels_frame(
    recording: Recording,
    names: Any,
    times: dict[str, Any],
    kernels: Sequence[Kernel],
    rates: Sequence[Rate],
) -> pd.DataFrame:
    devices, programs = stated(k.device for k in kernels), stated(k.program for k in kernels)
    columns = {
        **times,
        **{name: integers(stated(getattr(k, name) for k in kernels)) for name in _RESOURCES},
        "full_name": pd.array([k.full_name for k in kernels], dtype="string"),
        "runtime": labels((device.runtime for device in recording.devices), devices),
        "device": integers(devices),
        "options": labels((program.options for program in recording.programs), programs),
        **places(recording, look_up(_build_sites(recording), programs)),
        "footprint_bytes": integers(stated(rate.footprint_bytes for rate in rates)),
        "gb_per_s": np.array([rate.gb_per_s for rate in rates], float),
        "share_of_ceiling": np.array([rate.share_of_ceiling for rate in rates], float),
    }
    table = frame(columns, pd.Index(names, name="kernel"))
    return table.sort_values("total_ms", ascending=False, kind="stable")


def _build_sites(recording: Recording) -> Column:
    """For each program, the line of its first build in the recording."""
    calls, sites = recording.calls, np.full(len(recording.programs), MISSING)
    builds = np.flatnonzero(is_any(calls.op, Op.BUILD) & (calls.subject != MISSING))
    programs, first = np.unique(calls.subject[builds], return_index=True)
    sites[programs] = calls.site[builds[first]]
    return sites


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
