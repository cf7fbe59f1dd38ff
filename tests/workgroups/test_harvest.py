"""From the tracer's raw records to each command's groups, in cases that are hard to provoke."""

import numpy as np

from offload_nb.capture.opencl.workgroups import harvest
from offload_nb.capture.opencl.workgroups.compiles import book_compiles
from offload_nb.capture.opencl.workgroups.support import Method
from offload_nb.model import Commands, Phase, Role
from tests.build import Builder, analysis_of

EPOCH = 1_800_000_000_000_000_001  # NVIDIA's stamps are beyond a float's precision


def commands(*spans, since=0):
    start, end = (np.array(spans) + since).T
    return Commands(start=start, end=end)


def test_a_stamp_buffer_is_divided_among_its_launches():
    found = harvest.Harvest(commands((0, 100), (200, 300), (400, 500), since=EPOCH))
    traced = [(0, Method.PTX, 0, 0, 0, 6), (1, Method.PTX, 0, 0, 7, 1), (2, Method.PTX, 0, 0, 9, 1)]
    stamps = np.zeros(11, harvest.STAMP)
    stamps[[0, 7, 9]] = [(2, 2, 1), (5, 1, 1), (1, 1, 1)]  # the first had room to spare
    stamps[1:5] = [(EPOCH + i, EPOCH + 90 + 5 * i, 7 - i) for i in range(4)]
    stamps[8] = (EPOCH + 210, EPOCH + 220, 3)  # the last launch's group left no stamp
    found.add_stamp_buffers(np.array(traced, harvest.TRACED), [stamps])

    groups = found.workgroups()
    assert groups.command.tolist() == [0, 0, 0, 0, 1]
    assert (groups.x.tolist(), groups.y.tolist()) == ([0, 1, 0, 1, 0], [0, 0, 1, 1, 0])
    assert groups.unit.tolist() == [7, 6, 5, 4, 3]
    assert (groups.end - EPOCH).tolist() == [90, 95, 100, 100, 220]
    assert (found.over_cap, found.lost) == (4, {harvest.UNSEEN: [2]})


def test_launches_that_overlap_with_one_variant_get_no_groups():
    found = harvest.Harvest(commands((10, 50), (40, 90), (20, 80), (100, 150), (200, 250)))
    variants = [0, 0, 1, 0, 0]
    traced = [(row, Method.POCL, variant, 0, 0, 0) for row, variant in enumerate(variants)]
    one, two = (1, 1, 1), (2, 1, 1)
    log = [
        (42, 48, 0, one, 5, 0),
        (43, 47, 0, one, 6, 0),
        (44, 46, 0, one, 6, 1),
        (110, 120, 1, two, 5, 0),
        (111, 121, 0, two, 6, 0),
        (210, 220, 0, two, 5, 0),  # its sibling is missing, though the log had room
    ]
    found.add_log(np.array(traced, harvest.TRACED), np.array(log, harvest.POCL_GROUP), len(log))

    groups = found.workgroups()
    assert (groups.command.tolist(), groups.start.tolist()) == ([2, 3, 3], [44, 111, 110])
    assert groups.unit.tolist() == [1, 1, 0]
    assert found.lost == {harvest.OVERLAPPING: [0, 1], harvest.UNSEEN: [4]}


def test_the_wait_for_a_traced_kernel_to_compile_goes_to_the_profiler():
    builder = Builder()
    queue = builder.queue()
    upload = builder.upload(queue, (0, 5), run=(5, 30))
    launch = builder.launch(queue, (5, 10), run=(500, 600), after=[upload])
    builder.wait([launch], (10, 610))
    builder.poll(launch, (610, 611), count=1)
    traced = np.array([(launch, Method.POCL, 2, 0, 0, 0)], harvest.TRACED)

    recording = book_compiles(builder.recording(), traced, np.array([(490, 2)], harvest.POCL_LOAD))
    assert recording.commands.role.tolist() == [Role.WORK, Role.PROFILER, Role.WORK]
    assert recording.awaits.command.tolist() == recording.polls.command.tolist() == [2]
    assert (recording.depends.command.tolist(), recording.depends.on.tolist()) == ([1, 2], [0, 1])
    ns = analysis_of(recording).run.phase_ns
    assert ns[[Phase.PROFILER, Phase.LATENCY, Phase.KERNEL]].tolist() == [470, 0, 100]

    other_variant = np.array([(490, 3)], harvest.POCL_LOAD)
    assert len(book_compiles(builder.recording(), traced, other_variant).commands) == 2
