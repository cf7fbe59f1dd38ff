"""The kernels that communicate between devices. Faster arithmetic would not shorten them."""

import re
from collections.abc import Sequence

import numpy as np

from offload_nb.analysis.ledger.ledger import Ledger
from offload_nb.model import Phase, Recording
from offload_nb.model.columns import Column

# NCCL, RCCL and MSCCL, and the all-reduce of vLLM and SGLang.
_NAME = re.compile(r"\b(?:[nr]|ms)ccl\w*Kernel|cross_device_reduce")


def are_collectives(names: Sequence[str]) -> Column:
    return np.array([_NAME.search(name) is not None for name in names], bool)


def collective_commands(recording: Recording) -> Column:
    """Which commands are collectives."""
    named = np.append(are_collectives(recording.names), False)
    found: Column = named[recording.commands.name] & (recording.commands.phase == Phase.KERNEL)
    return found


def waited_for_collectives_ns(ledger: Ledger) -> int:
    """The part of the ledger's kernel time that went to collectives."""
    collective = collective_commands(ledger.recording)
    if not collective.any():
        return 0
    pieces = ledger.wait_pieces
    return int(pieces.ns[collective[pieces.command] & (pieces.phase == Phase.KERNEL)].sum())
