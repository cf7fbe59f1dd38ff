"""What other runtimes do and OpenCL does not: wide waits, graphs, and work with no call."""

import pytest

from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Flag, Op, Phase
from tests.analysis.shorthand import ms, rows
from tests.build import MS, Builder, analysis_of


def ledger(trace):
    wall = trace.table("phases")["wall_ms"]
    return wall[wall > 0].to_dict()


def saving(trace, **factors):
    return trace.what_if(factors).saving_ms


def test_a_wait_for_the_device_is_charged_to_its_kernel(b):
    b.launch(b.queue(), ms(0, 1), ms(1, 99), line=1)
    b.synchronize(ms(1, 100), device=0, line=2)
    trace = analysis_of(b.recording())
    assert ledger(trace) == {"launch": 1, "sync": 1, "kernel": 98}
    assert trace.verdict.startswith("The kernel is decisive (98%)")
    assert saving(trace, kernel=0.5) == 49
    assert rows(trace.table("lines"), "line", "wall_ms") == [[1, 100]]
    assert rows(trace.table("waits"), "line", "kernel_ms") == [[2, 98]]
    assert rows(trace.table("regions"), "total_ms", "kernel_ms") == [[100, 98]]
    assert trace.table("timers").set_index("name")["ms"]["Kernel Execution"] == 100


@pytest.mark.parametrize(("device", "kernel_ms"), [(0, 10), (1, 20), (MISSING, 20)])
def test_a_wait_covers_its_own_device_and_process(b, device, kernel_ms):
    b.launch(b.queue(), ms(0, 0), ms(0, 30), thread=1, process=1)
    b.launch(b.queue(), ms(0, 0), ms(0, 10))
    b.launch(b.queue(device=b.device("cuda")), ms(0, 0), ms(0, 20))
    b.synchronize(ms(0, 30), device=device)
    assert ledger(analysis_of(b.recording())) == {"sync": 30 - kernel_ms, "kernel": kernel_ms}


def test_a_wait_for_the_device_that_failed_leaves_the_rest_to_the_next(b):
    b.launch(b.queue(), ms(0, 0), ms(0, 10))
    b.synchronize(ms(0, 2), error=1)
    b.synchronize(ms(2, 10))
    assert ledger(analysis_of(b.recording())) == {"kernel": 10}


def test_waits_for_a_device_name_each_command_once_however_many_queues_it_has(b):
    for i in range(200):
        b.launch(b.queue(), ms(2 * i, 2 * i), ms(2 * i, 2 * i + 1))
        b.synchronize(ms(2 * i, 2 * i + 1))
    assert len(RunAnalysis(b.recording()).ledger.targets) == 200


@pytest.mark.parametrize("waits", [[(0, 2, 10), (1, 10, 30)], [(MISSING, 2, 30)]])
def test_runtimes_end_with_a_final_wait_each_or_one_for_all(b, waits):
    b.launch(b.queue(), ms(0, 1), ms(2, 10))
    b.launch(b.queue(device=b.device("cuda")), ms(1, 2), ms(2, 30), line=2)
    for device, start, end in waits:
        b.synchronize(ms(start, end), device=device, flags=Flag.FINAL, line=None)
    trace = analysis_of(b.recording())
    assert ledger(trace) == {"launch": 2, "kernel": 28}
    assert rows(trace.table("findings"), "rule", "line") == [["unfinished-work", 2]]
    assert trace.findings[0].ns == 28 * MS
    assert "2 commands in flight" in trace.findings[0].evidence


def test_a_graph_is_one_launch_and_many_commands(b):
    q, branch = b.queue(), b.queue()
    graph = b.call("launchGraph", Op.ENQUEUE, Phase.LAUNCH, ms(0, 2), queue=q)
    upload = b.command(q, Phase.UPLOAD, ms(2, 5), call=graph)
    b.command(q, Phase.KERNEL, ms(5, 15), call=graph, name="first")
    b.command(branch, Phase.KERNEL, ms(5, 25), call=graph, name="second", after=[upload])
    b.synchronize(ms(2, 25))
    trace = analysis_of(b.recording())
    assert ledger(trace) == {"upload": 3, "launch": 2, "kernel": 20}
    phases = trace.table("phases").loc[["upload", "launch", "kernel"]]
    assert rows(phases, "count", "busy_ms") == [[1, 3], [1, 2], [2, 30]]
    assert rows(trace.table("regions"), "name", "device_ms") == [["first", 33]]
    assert (saving(trace, kernel=0.5), saving(trace, upload=0)) == (10, 3)


def test_a_blocking_transfer_in_pieces_keeps_all_the_time_after_the_work_before_it(b):
    q = b.queue()
    b.launch(q, ms(0, 0), ms(0, 10))
    b.download(q, ms(0, 20), ms(11, 13), blocking=True)
    b.command(b.queue(), Phase.DOWNLOAD, ms(15, 18), call=1)
    trace = analysis_of(b.recording())
    assert ledger(trace) == {"download": 10, "kernel": 10}
    assert trace.table("phases")["count"]["download"] == 2
    assert trace.table("transfers")["gb_per_s"].tolist() == [64 / (2 * MS), 64 / (3 * MS)]
    assert (saving(trace, kernel=0), saving(trace, download=0.5)) == (10, 5)


@pytest.mark.parametrize(
    ("phase", "expected"),
    [
        (Phase.DOWNLOAD, {"latency": 1, "kernel": 10, "download": 9}),
        (Phase.LAUNCH, {"latency": 2, "kernel": 10, "download": 3, "sync": 5}),
    ],
)
def test_a_blocking_call_waits_for_the_kernel_that_it_makes(b, phase, expected):
    q = b.queue()
    call = b.call("run", Op.ENQUEUE, phase, ms(0, 20), queue=q, flags=Flag.BLOCKING)
    b.command(q, Phase.KERNEL, ms(1, 11), call=call)
    b.command(q, Phase.DOWNLOAD, ms(12, 15), call=call)
    trace = analysis_of(b.recording())
    assert ledger(trace) == expected
    assert saving(trace, kernel=0) == 10


def test_commands_with_no_call_belong_to_the_wait_that_outlasts_them(b):
    q = b.queue()
    b.finish(q, ms(0, 1), line=1)
    b.command(q, Phase.KERNEL, ms(10, 30))
    b.command(q, Phase.KERNEL, ms(30, 50))
    b.finish(q, ms(10, 50), line=2)
    trace = analysis_of(b.recording())
    assert ledger(trace) == {"sync": 1, "kernel": 40, "host": 9}
    assert rows(trace.table("lines"), "line", "kernel_ms")[0] == [2, 40]
    assert (saving(trace, kernel=0.5), saving(trace, host=0), saving(trace, latency=0)) == (
        20,
        9,
        0,
    )
    assert rows(trace.table("timers"), "name", "ms")[0] == ["Kernel Execution", 40]


def test_a_device_that_worked_with_no_call_seen_is_not_host_only(b):
    b.command(b.queue(), Phase.KERNEL, ms(1, 9))
    trace = analysis_of(b.recording(wall=10 * MS))
    assert trace.verdict.startswith("The device was working for 80%")
    assert trace.findings == []


def test_host_only_names_the_runtimes_that_were_watched():
    b = Builder()
    b.device("cuda")
    assert analysis_of(b.recording(wall=MS)).verdict.startswith("No OpenCL or CUDA calls were seen")
    del b.devices[0]
    assert analysis_of(b.recording(wall=MS)).verdict.startswith("No CUDA calls were seen")
