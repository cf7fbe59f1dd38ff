"""CUDA's rules of order, against a plain statement of them."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from offload_nb.model import Commands
from offload_nb.model.streams import Action, Steps, Stream, StreamKind, find_order

KINDS = [StreamKind.LEGACY, *[StreamKind.BLOCKING] * 2, *[StreamKind.NON_BLOCKING] * 2]
BLOCKING = [1, 2]
PROGRAMS = st.lists(
    st.tuples(st.sampled_from([Action.ENQUEUE, *Action]), st.integers(0, 4), st.integers(0, 1)),
    max_size=25,
)


def plainly(program):
    """For each enqueue and each wait, every command that must have ended."""
    behind, events, needs, made = [set() for _ in KINDS], [set(), set()], {}, 0
    for call, (action, queue, event) in enumerate(program):
        others = BLOCKING if queue == 0 else [0] if queue in BLOCKING else []
        if action == Action.SYNC_EVENT:
            needs[call] = events[event]
        elif action == Action.SYNC_STREAM:
            needs[call] = behind[queue].union(*(behind[q] for q in others if q))
        else:
            before = behind[queue] = behind[queue].union(*(behind[q] for q in others))
            if action == Action.ENQUEUE:
                needs[call], behind[queue], made = before, before | {made}, made + 1
            elif action == Action.RECORD_EVENT:
                events[event] = before
            else:
                behind[queue] = before | events[event]
    return needs


@settings(max_examples=150)
@given(PROGRAMS)
def test_exactly_the_stated_order_is_found(program):
    action, queue, event = np.array(program, int).reshape(-1, 3).T
    enqueues = np.flatnonzero(action == Action.ENQUEUE)
    command = np.cumsum(action == Action.ENQUEUE) - 1
    steps = Steps(np.arange(len(program)), action, queue, event, command, command)
    commands = Commands(queue=queue[enqueues], start=enqueues, end=enqueues + 1)
    depends, awaits = find_order([Stream(kind) for kind in KINDS], steps, commands)

    def with_all_before(rows):
        return set(rows).union(*(needs[enqueues[row]] for row in rows))

    needs = {}
    for row, call in enumerate(enqueues):
        in_queue = np.flatnonzero(commands.queue[:row] == commands.queue[row])
        needs[call] = with_all_before([*in_queue, *depends.on[depends.command == row]])
    for call in np.flatnonzero(np.isin(action, (Action.SYNC_EVENT, Action.SYNC_STREAM))):
        needs[call] = with_all_before(awaits.command[awaits.call == call])
    assert needs == plainly(program)
