"""What each command had to follow, and what each wait and each poll was for."""

import numpy as np

from offload_nb.capture.cuda.functions import Kind
from offload_nb.model import MISSING, Awaits, Commands, Depends
from offload_nb.model.columns import Column
from offload_nb.model.streams import Action, Steps, Stream, find_order

_ACTIONS = {
    Kind.RECORD_EVENT: Action.RECORD_EVENT,
    Kind.STREAM_WAIT_EVENT: Action.STREAM_WAIT_EVENT,
    Kind.SYNC_EVENT: Action.SYNC_EVENT,
    Kind.SYNC_STREAM: Action.SYNC_STREAM,
    Kind.QUERY_EVENT: Action.SYNC_EVENT,
    Kind.QUERY_STREAM: Action.SYNC_STREAM,
}
_ACTION_OF_KIND = np.array([_ACTIONS.get(kind, MISSING) for kind in Kind])


def find(
    streams: list[Stream],
    rows: Column,
    kinds: Column,
    queue: Column,
    calls: int,
    commands: Commands,
    place: Column,
) -> tuple[Depends, Awaits]:
    """`rows` holds so many calls, and then the polls. Both can await commands."""
    acting = np.flatnonzero(_ACTION_OF_KIND[kinds] != MISSING)
    acting = acting[(rows["error"][acting] == 0) | (acting >= calls)]
    between = 2 * np.searchsorted(rows["start"][:calls], rows["start"][acting]) - 1

    alone = commands.call == MISSING
    first = np.flatnonzero(alone | (np.diff(place, prepend=MISSING - 1) != 0))
    named = np.append(queue, MISSING)[commands.call[first]]
    none, nothing = np.full(len(first), MISSING), np.full(len(acting), MISSING)
    steps = Steps(
        call=np.append(commands.call[first], acting),
        action=np.append(np.full(len(first), Action.ENQUEUE), _ACTION_OF_KIND[kinds[acting]]),
        queue=np.append(np.where(named == MISSING, commands.queue[first], named), queue[acting]),
        event=np.append(none, rows["handle"][acting]),
        first=np.append(first, nothing),
        last=np.append(np.append(first, len(commands))[1:] - 1, nothing),
    )
    places = np.append(place[first], np.where(acting < calls, 2 * acting, between))
    return find_order(streams, steps.take(np.argsort(places, kind="stable")), commands)
