"""A recorder for a runtime that the package has never heard of, beside OpenCL's."""

import sys
import threading
import time

import pytest

import offload_nb as onb
from offload_nb.capture import session
from offload_nb.capture.recorder import now
from offload_nb.capture.sites import user_place
from offload_nb.model import Calls, Commands, Device, Flag, Op, Phase, Queue, Recording, Site
from offload_nb.views.trace.page import TracePage
from tests.capture.support import line, record, run_python, zeros


class Toy:
    """A runtime and its recorder in one. Its device copies, and is waited for as a whole."""

    def __init__(self):
        self.calls, self.copies, self.busy_until = [], [], 0

    def copy(self, ms):
        start = max(called := now(), self.busy_until)
        self.busy_until = start + ms * 1_000_000
        self.copies.append((len(self.calls), start, self.busy_until))
        self._call(called, name=0, op=Op.ENQUEUE, phase=Phase.COPY, queue=0)

    def synchronize(self, flags=0):
        called = now()
        time.sleep(max(self.busy_until - called, 0) / 1e9)
        self._call(called, name=1, op=Op.FINISH, phase=Phase.SYNC, device=0, flags=flags)

    def _call(self, start, **row):
        place = user_place(sys._getframe(2))
        self.calls.append((start, now(), threading.current_thread(), Site(*place), row))

    def start(self):
        pass

    stop = start

    def wait(self):
        if now() < self.busy_until:
            self.synchronize(Flag.FINAL)

    def recording(self, timebase):
        zero, threads = timebase.origin, timebase.threads
        calls = [
            dict(row, start=a - zero, end=b - zero, thread=threads.row(t.ident, t.name), site=i)
            for i, (a, b, t, _, row) in enumerate(self.calls)
        ]
        copies = [
            dict(call=call, name=0, phase=Phase.COPY, queue=0, start=a - zero, end=b - zero)
            for call, a, b in self.copies
        ]
        return Recording(
            calls=Calls.from_rows(calls),
            commands=Commands.from_rows(copies),
            names=("toyCopy", "toySynchronize"),
            sites=tuple(call[3] for call in self.calls),
            devices=(Device("Toy device", runtime="toy"),),
            queues=(Queue(0),),
        )


@pytest.fixture
def toy(monkeypatch):
    toy = Toy()
    monkeypatch.setattr(session, "RECORDERS", [*session.RECORDERS, lambda options: toy])
    return toy


def test_both_runtimes_share_one_ledger_view_and_file(toy, recorder, queue, spin, tmp_path):
    with record() as block:
        spin(queue, 30).wait()
        with onb.region("toy"):
            toy.copy(200)
            copy_line = line() - 1
            toy.synchronize()
        spin(queue, 30)
        queue.finish()
    block.trace.save(tmp_path / "both.offload")
    for trace in (block.trace, onb.load(tmp_path / "both.offload")):
        commands = trace.commands.reset_index()
        assert commands.name.tolist() == ["spin", "toyCopy", "spin"]
        assert commands.line[1] == copy_line
        assert [d["runtime"] for d in trace.meta["devices"]] == ["opencl", "toy"]
        assert commands.queue[0] == commands.queue[2] != commands.queue[1]
        assert trace.calls.start_ns.is_monotonic_increasing

        wait = trace.calls[trace.calls.name == "toySynchronize"].iloc[0]
        call = trace.calls.loc[commands.call[1]]
        waited_ns = max(commands.end_ns[1] - wait.start_ns, 0) + call.end_ns - call.start_ns
        assert trace.phases.wall_ms["copy"] == pytest.approx(waited_ns / 1e6)
        assert trace.regions.copy_ms.tolist() == [pytest.approx(waited_ns / 1e6)]
        assert trace.phases.wall_ms["kernel"] > 0
        assert trace.what_if({"copy": 0.5}).saving_ms == pytest.approx(100, abs=20)

        page = TracePage(trace._analysis)
        assert "Toy device" in str(page.summary())
        rows = page.table("commands", {"phase": "copy"}, None, 0, 10)["rows"]
        assert [row["cells"][0] for row in rows] == ["toyCopy"]


def test_the_final_wait_covers_every_recorder(toy, queue, spin):
    with record() as block:
        spin(queue, 20)
        toy.copy(1000)
    trace = block.trace
    assert set(trace.commands.status) == {"complete"}
    assert trace.wall_ms > 1000
    assert trace.waits.kind.iloc[-1] == "final"
    assert trace.phases.wall_ms.idxmax() == "copy"


def test_recorders_agree_on_threads(toy, recorder, queue, add_one):
    buffer = zeros(queue.context)

    def work():
        with onb.region("worker"):
            toy.copy(0)
            add_one(queue, (16,), None, buffer).wait()

    with record() as block:
        worker = threading.Thread(target=work, name="worker")
        worker.start()
        worker.join()
    recording = block._run.recording
    assert recording.threads == (threading.current_thread().name, "worker")
    assert {*recording.calls.thread, *recording.regions.thread} == {1}


WITHOUT_OPENCL = """
import sys
from tests.capture.test_seam import Toy, onb, session
for name in [name for name in sys.modules if name.startswith("pyopencl")]:
    sys.modules[name] = None
toy = Toy()
session.RECORDERS.append(lambda options: toy)
with onb.record() as block:
    toy.copy(50)
    toy.synchronize()
assert block.trace.notes == [], block.trace.notes
print(block.trace.commands.name.tolist())
"""


def test_another_runtime_needs_no_opencl():
    assert run_python("-c", WITHOUT_OPENCL) == "['toyCopy']\n"
