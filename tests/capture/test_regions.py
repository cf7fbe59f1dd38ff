import threading

import pytest

import offload_nb as onb
from offload_nb import capture
from offload_nb.errors import OptionError
from offload_nb.model import MISSING
from tests.capture.support import line, record

pytestmark = pytest.mark.usefixtures("recorder")


def regions_of(function, **options):
    """(name, parent, thread) of each activation, and the recording."""
    running = capture.start(capture.Options(**options))
    try:
        function()
    finally:
        running.stop()
    recording = running.recording()
    regions = recording.regions
    names = [recording.names[name] for name in regions.name]
    return list(zip(names, regions.parent, regions.thread, strict=True)), recording


def test_a_region_holds_the_work_enqueued_in_it(queue, spin):
    with record() as recording:
        for _ in range(2):
            where = line() + 1
            with onb.region("step"):
                spin(queue, 5).wait()
    trace = recording.trace
    rows = trace.regions[["name", "file", "line"]].to_numpy().tolist()
    assert rows == [["step", __file__, where]] * 2
    assert trace.regions.device_ms.sum() == pytest.approx(trace.kernels.total_ms["spin"])


def test_a_decorated_function_nests_when_it_recurses():
    where = line() + 2

    @onb.region("down")
    def countdown(n):
        """Counts."""
        return n if n == 0 else countdown(n - 1)

    rows, recording = regions_of(lambda: countdown(2))
    assert rows == [("down", MISSING, 0), ("down", 0, 0), ("down", 1, 0)]
    assert [recording.sites[site].line for site in recording.regions.site] == [where] * 3
    assert (countdown.__name__, countdown.__doc__, countdown(1)) == ("countdown", "Counts.", 0)


def test_threads_do_not_share_a_stack():
    def run():
        with onb.region("outer"):
            worker = threading.Thread(target=onb.region("inner")(int), name="worker")
            worker.start()
            worker.join()

    rows, recording = regions_of(run)
    assert rows == [("outer", MISSING, 0), ("inner", MISSING, 1)]
    assert recording.threads[1] == "worker"


def test_an_exception_ends_a_region_and_passes_through():
    def run():
        with pytest.raises(KeyError), onb.region("failing"):
            raise KeyError
        with onb.region("next"):
            pass

    assert regions_of(run)[0] == [("failing", MISSING, 0), ("next", MISSING, 0)]


def test_regions_that_straddle_a_recording():
    before, after = onb.region("before"), onb.region("after")
    before.__enter__()

    def run():
        after.__enter__()
        before.__exit__(None, None, None)

    rows, recording = regions_of(run)
    after.__exit__(None, None, None)
    assert rows == [("after", MISSING, 0)]
    assert recording.regions.start[0] <= recording.regions.end[0] <= recording.wall_ns


def test_activations_are_bounded_by_max_calls():
    step = onb.region("step")(int)
    rows, recording = regions_of(lambda: [step() for _ in range(10)], max_calls=3)
    assert len(rows) == 3
    assert "first 3 activations" in recording.notes[-1]


def test_a_decorator_without_a_name_is_refused():
    with pytest.raises(onb.OffloadError, match="needs a name"):
        onb.region(print)


def test_a_function_whose_body_runs_later_is_refused():
    def generator():
        yield

    async def coroutine():
        pass

    async def stream():
        yield

    for function in (generator, coroutine, stream):
        with pytest.raises(OptionError, match=r"with onb\.region\('step'\):` inside"):
            onb.region("step")(function)
