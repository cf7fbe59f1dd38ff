"""Is the kernel good? The sentence that follows a verdict in which kernels matter."""

from offload_nb.analysis.formatting import abridged, number, percent
from offload_nb.analysis.ledger.kernel_rates import BEYOND
from offload_nb.analysis.roofline import Point
from offload_nb.analysis.run_analysis import RunAnalysis

NEAR_CEILING = 0.7

_WORTH_TUNING = 1 / 3  # of the time, which an infinitely fast kernel would save
_NAME_WIDTH = 40
_BANDWIDTH = "this device's bandwidth"
_ARITHMETIC = "this device's single-precision arithmetic"
_REMEDIES = {
    _BANDWIDTH: "only moving fewer bytes will gain much",
    _ARITHMETIC: "only doing less arithmetic will gain much",
}


def judge_kernels(run: RunAnalysis, point: Point | None) -> str | None:
    """Work that the user stated counts before our estimate."""
    if not run.recording.ceilings or not run.has_ledger or run.is_doubtful:
        return None
    if 1e6 * (run.what_if({"kernel": 0}).saving_ms or 0) < _WORTH_TUNING * (run.users_ns or 1):
        return None
    if point is None:
        return _by_footprints(run)
    is_near = (point.arithmetic_share or 0) >= NEAR_CEILING
    estimate = None if point.gb_per_s or is_near else _by_footprints(run)
    return estimate or _by_stated_work(point)


def _by_stated_work(point: Point) -> str | None:
    both = {_BANDWIDTH: point.bandwidth_share, _ARITHMETIC: point.arithmetic_share}
    shares = {limit: share for limit, share in both.items() if share}
    if not shares:
        return None
    limit = max(shares, key=shares.__getitem__)
    share = shares[limit]
    if share > BEYOND:
        helper = "a cache" if limit == _BANDWIDTH else "a matrix unit or a narrower type"
        return (
            f"The stated work is {percent(share)} of {limit}: it is overstated, or {helper} helps."
        )
    if share >= NEAR_CEILING:
        reached = f"{percent(min(share, 1))} of {limit}"
        return f"The stated work is already at {reached}, so {_REMEDIES[limit]}."
    if point.gb_per_s and not point.bandwidth_share:
        return None  # a cache's bandwidth, which is unknown, may be the nearer limit
    double = point.ceilings.gflop64_per_s
    if (
        limit == _ARITHMETIC
        and point.gflop_per_s
        and double
        and point.gflop_per_s < BEYOND * double
    ):
        limit += f" ({percent(min(point.gflop_per_s / double, 1))} of double)"
    return f"The stated work reaches {percent(share)} of {limit}."


def _by_footprints(run: RunAnalysis) -> str | None:
    table = run.table("kernels")
    half_ms, near = table["total_ms"].sum() / 2, table[table["share_of_ceiling"] >= NEAR_CEILING]
    if len(near) and (near_ms := near["total_ms"].sum()) >= half_ms:
        share = percent((near["share_of_ceiling"] * near["total_ms"]).sum() / near_ms)
        who = f"If kernel {abridged(near.index[0], _NAME_WIDTH)} uses all of its buffers, it is"
        if len(near) > 1:
            kernels = f"{len(near):,} kernels ({percent(near_ms / half_ms / 2)} of kernel time)"
            who = f"If {kernels} use all of their buffers, they are"
        return f"{who} already at about {share} of {_BANDWIDTH}, so {_REMEDIES[_BANDWIDTH]}."
    costly = table[(table["total_ms"] >= half_ms) & table["share_of_ceiling"].notna()]
    if costly.empty:
        return None
    name, row = abridged(costly.index[0], _NAME_WIDTH), costly.iloc[0]
    return (
        f"Counting each byte of its buffers once, kernel {name} moves about "
        f"{number(row['gb_per_s'])} GB/s, or {percent(row['share_of_ceiling'])} of {_BANDWIDTH}."
    )
