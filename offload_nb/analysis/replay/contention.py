"""What nothing made wait but a busy device, and the command that each waited behind."""

import numpy as np

from offload_nb.analysis.arrays import is_any, latest
from offload_nb.analysis.ledger.ledger import Ledger
from offload_nb.analysis.ledger.waits import WaitKind
from offload_nb.model import MISSING
from offload_nb.model.columns import Column, look_up

# How soon a busy device turns from one queue's command to another's.
_HANDOVER_NS = 20_000
# How soon a wait returns once it may.
_RETURN_NS = 50_000


def took_turns(ledger: Ledger, start: Column, issued: Column) -> tuple[Column, Column]:
    """Commands that were free to run, yet started only as another on their device ended."""
    graph, queues = ledger.graph, ledger.recording.queues
    if len(queues) == 1 and queues[0].in_order:
        return np.empty(0, np.int32), np.empty(0, np.int32)
    idle = start - np.maximum(graph.ready, issued)
    late = graph.running[idle[graph.running] >= 10 * _HANDOVER_NS]
    return _behind(ledger, late, start[late], graph.device[late])


def held_waits(ledger: Ledger) -> tuple[Column, Column]:
    """Waits that outlasted their own commands, and returned only as another thread's ended."""
    waits, targets, graph = ledger.threads.waits, ledger.threads.targets, ledger.graph
    if not waits.thread.any():
        return np.empty(0, np.int32), np.empty(0, np.int32)
    last = graph.last_to_end(targets.wait, targets.command, len(waits))
    freed = np.maximum(look_up(graph.end, last), waits.start)
    late = is_any(waits.kind, WaitKind.WAIT) & (last != MISSING)
    rows = np.flatnonzero(late & (waits.end - freed >= 10 * _RETURN_NS))
    return _behind(ledger, rows, waits.end[rows], graph.device[last[rows]], _RETURN_NS)


def _behind(
    ledger: Ledger, rows: Column, instants: Column, device: Column, within: int = _HANDOVER_NS
) -> tuple[Column, Column]:
    graph = ledger.graph
    rival = latest(graph.running, graph.end, instants, (graph.device, device))
    handed_over = (rival != MISSING) & (instants - look_up(graph.end, rival) <= within)
    return rows[handed_over].astype(np.int32), rival[handed_over].astype(np.int32)
