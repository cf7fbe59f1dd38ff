"""`offload-nb compare`."""

import argparse
import math

from offload_nb.cli import complain
from offload_nb.cli.inputs import open_traces
from offload_nb.errors import OptionError
from offload_nb.results.comparison import compare


def main(options: argparse.Namespace) -> int:
    limit = None if options.fail_over is None else _percent(options.fail_over)
    comparison = compare(open_traces([options.baseline, options.candidate]), metric=options.metric)
    print(comparison)
    if limit is None:
        return 0
    before, after = comparison._analysis.costs
    if math.isnan(before) or math.isnan(after):
        raise OptionError("One of the two failed or lacks the metric, so the check cannot pass.")
    if after > before * (1 + limit / 100):
        excess = f"{100 * (after / before - 1):.1f}%" if before else "infinitely"
        complain(f"B is {excess} slower than A, over the limit of {limit:g}%.")
        return 1
    return 0


def _percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise OptionError(f"--fail-over takes a percentage of 0 or more, like 10, not {text!r}.")
    return percent
