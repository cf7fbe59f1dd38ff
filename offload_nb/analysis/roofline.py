"""A run whose work the user stated, against the ceilings of its device."""

from dataclasses import dataclass

from offload_nb.analysis.ledger.kernel_rates import overflows_cache
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.runs import kernel_ms
from offload_nb.model import MISSING, Ceilings, Device, Run


@dataclass(frozen=True)
class Point:
    """The rates are over kernel time, and None where that work was not stated."""

    device: Device
    ceilings: Ceilings
    gflop_per_s: float | None
    gb_per_s: float | None
    may_be_cached: bool  # a launch's data is too small for memory's ceiling to bind it

    @property
    def intensity(self) -> float | None:
        """FLOP for each byte."""
        return _ratio(self.gflop_per_s, self.gb_per_s)

    @property
    def arithmetic_share(self) -> float | None:
        """Of single precision's ceiling: nothing tells which precision a kernel uses."""
        return _ratio(self.gflop_per_s, self.ceilings.gflop_per_s)

    @property
    def bandwidth_share(self) -> float | None:
        return None if self.may_be_cached else _ratio(self.gb_per_s, self.ceilings.memory_gb_per_s)


def point_of(run: Run, ledger: RunLedger) -> Point | None:
    """None unless work is stated, and every kernel was timed on one device with ceilings."""
    recording, launched = run.recording, ledger.launched
    if not (run.flops or run.bytes) or not recording.ceilings:
        return None
    kernels = set(recording.commands.kernel[launched].tolist())
    devices = {
        None if kernel == MISSING else recording.kernels[kernel].device for kernel in kernels
    }
    device, ns = devices.pop() if len(devices) == 1 else None, kernel_ms(ledger) * 1e6
    ceilings = recording.ceilings_of(device)
    if device is None or ceilings.device is None or not ns > 0:
        return None
    footprints = recording.commands.footprint[launched]
    each = (run.bytes or 0) / len(launched)
    if (footprints != MISSING).all():  # a kernel may pass over its buffers many times
        each = min(each, float(footprints.max()))
    is_cached = bool(run.bytes) and not overflows_cache(each, ceilings)
    rates = _ratio(run.flops, ns), _ratio(run.bytes, ns)
    return Point(recording.devices[device], ceilings, *rates, is_cached)


def _ratio(amount: float | None, per: float | None) -> float | None:
    return amount / per if amount and per else None
