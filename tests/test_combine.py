"""Interleaving recorders' rows keeps every reference pointing at the same thing."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from offload_nb.model import MISSING, Op, Recording, Workgroups
from offload_nb.model.combine import combine
from tests.build import Builder


def part(tag, starts):
    """A program that uses every kind of reference, with a call at each of 7 instants."""
    spans = iter((start, start) for start in starts)
    b = Builder()
    q = b.queue()
    b.build(next(spans), source=tag, file=tag)
    buffer = b.allocate(next(spans), 64)
    event = b.user_event(next(spans))
    upload = b.upload(q, next(spans), buffer=buffer, after=[event])
    launch = b.launch(q, next(spans), kernel=b.kernel(tag, tag), size=(ord(tag),), after=[upload])
    b.signal(event, next(spans))
    b.wait([launch], next(spans))
    b.region(tag, (starts[1], starts[5]), parent=b.region("outer", (starts[0], starts[6])))
    groups = Workgroups(command=[launch], group=[ord(tag)])
    return b.recording(workgroups=groups, overhead_ns=5, notes=("Same.", tag), meta={"by": tag})


def facts(r):
    """What the rows say, in terms that do not depend on positions."""

    def command(row):
        return int(r.calls.start[r.commands.call[row]])

    def subject(op, row):
        return r.programs[row] if op == Op.BUILD else command(row) if op == Op.SIGNAL else None

    c, launches = r.calls, np.flatnonzero(r.commands.kernel != MISSING)
    allocated = dict(zip(c.subject[c.op == Op.ALLOCATE], c.start[c.op == Op.ALLOCATE], strict=True))
    return {
        *(
            (c.start[i], r.names[c.name[i]], r.sites[c.site[i]], subject(c.op[i], c.subject[i]))
            for i in range(len(c))
        ),
        *(
            (command(i), k.name, r.programs[k.program], r.shapes.global_x[r.commands.shape[i]])
            for i in launches
            for k in [r.kernels[r.commands.kernel[i]]]
        ),
        *((command(i), allocated[b]) for i, b in enumerate(r.commands.buffer) if b != MISSING),
        *(("after", command(a), command(b)) for a, b in np.c_[r.depends.command, r.depends.on]),
        *(("awaits", c.start[a], command(b)) for a, b in np.c_[r.awaits.call, r.awaits.command]),
        *(("group", command(a), b) for a, b in np.c_[r.workgroups.command, r.workgroups.group]),
        *(
            (r.names[name], r.regions.start[parent])
            for name, parent in np.c_[r.regions.name, r.regions.parent]
            if parent != MISSING
        ),
    }


@given(st.permutations(range(21)))
def test_references_survive_any_interleaving(instants):
    parts = [part(tag, sorted(instants[7 * i : 7 * i + 7])) for i, tag in enumerate("abc")]
    whole = combine([Recording(), *parts])
    assert facts(whole) == set().union(*map(facts, parts))
    for ordered in (whole.calls.start, whole.commands.call, whole.workgroups.command):
        assert (np.diff(ordered) > 0).all()
    assert (np.diff(whole.regions.start) >= 0).all()
    assert [queue.device for queue in whole.queues] == [0, 1, 2]
    assert [kernel.device for kernel in whole.kernels] == [0, 1, 2]
    assert (whole.notes, whole.overhead_ns, whole.meta) == (("Same.", *"abc"), 15, {"by": "a"})


def test_a_lone_recorders_rows_are_not_copied():
    alone = part("a", range(7))
    whole = combine([alone, Recording(names=("region",))])
    assert np.shares_memory(whole.calls.name, alone.calls.name)
    assert whole.names == (*alone.names, "region")
