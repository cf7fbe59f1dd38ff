"""The verdict, the notes and the explanatory sentences."""

from dataclasses import replace

import numpy as np
import pytest

from offload_nb.analysis import explain
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import Flag, Op, Phase, Process, Recording, Run, State, TraceData
from tests.analysis.shorthand import ms, offload
from tests.build import MS, Builder, analysis_of


def verdict(builder, wall=None):
    return analysis_of(builder.recording(wall and wall * MS)).verdict


def remarks(trace):
    return dict(explain.remarks(trace))


def test_it_names_the_family_and_what_a_faster_kernel_could_save(b):
    q = b.queue()
    b.upload(q, ms(0, 90), ms(0, 90), blocking=True)
    b.wait([b.launch(q, ms(90, 90), ms(90, 100))], ms(90, 100))
    assert (
        verdict(b)
        == "Transfers are decisive (90%): an infinitely fast kernel would save about 10%."
    )


def test_a_hidden_kernel_saves_nothing(b):
    b.launch(b.queue(), ms(0, 0), ms(0, 30))
    assert (
        verdict(b, 100)
        == "Host code is decisive (100%): an infinitely fast kernel would save under 1%."
    )


def test_the_profilers_time_is_left_out(b):
    b.call("trace work-groups", Op.BUILD, Phase.PROFILER, ms(0, 900))
    b.wait([b.launch(b.queue(), ms(900, 900), ms(900, 960))], ms(900, 1000))
    assert (
        verdict(b)
        == "The kernel is decisive (60%): an infinitely fast kernel would save about 60%."
    )


@pytest.mark.parametrize("returns_at", [1, 200], ids=["in latency", "in launch"])
def test_a_slow_first_launch_is_warm_up_not_dispatch(b, returns_at):
    b.wait([b.launch(b.queue(), ms(0, returns_at), ms(200, 210))], ms(returns_at, 210))
    assert verdict(b).startswith("Warm-up at first launches is decisive (95%)")


def test_launches_that_are_all_slow_are_dispatch(b):
    q = b.queue()
    for at in range(0, 50, 10):
        b.wait([b.launch(q, ms(at, at + 1), ms(at + 9, at + 10))], ms(at + 1, at + 10))
    assert verdict(b).startswith("Dispatch is decisive (90%)")


def test_polling_is_not_blamed_on_the_host(b):
    b.launch(b.queue(), ms(0, 1), ms(1, 91))
    assert verdict(b, 101).startswith(
        "The device was working for 90% of the 100 ms spent in host code"
    )


def test_a_recording_that_was_cut_promises_no_saving(b):
    b.wait([b.launch(b.queue(), ms(0, 1), ms(1, 5))], ms(1, 5))
    b.cut(ms(5, 100))
    assert "not all recorded, so the gain from a faster kernel is unknown" in verdict(b)


def test_activations_that_only_enqueue_are_not_compared(b):
    q = b.queue()
    for at, length in [(0, 3), (3, 1), (4, 1)]:
        b.launch(q, ms(at, at + length), ms(100 * at + 10, 100 * at + 90))
        b.region("step", ms(at, at + length))
    b.finish(q, ms(5, 490))
    trace = analysis_of(b.recording())
    assert not trace.table("regions")["warmup"].any()
    assert "regions" not in remarks(trace)


@pytest.mark.parametrize("state", [State.COMPLETE, State.UNFINISHED])
def test_untimed_kernels_promise_no_saving(b, state):
    b.wait([b.launch(b.queue(), ms(0, 1), state=state)], ms(1, 100))
    assert verdict(b).endswith("kernels were not timed, so the gain from a faster one is unknown.")


def test_set_up_in_a_first_activation_is_warm_up(b):
    q = b.queue()
    b.build(ms(0, 880))
    offload(b, q, at=880)
    offload(b, q, at=940)
    trace = analysis_of(b.recording())
    assert "in the later ones the kernel is decisive (53%)" in trace.verdict
    assert remarks(trace)["regions"] == (
        "Region square (In[1]:4): the first activation took 940 ms and the second 60.0 ms, "
        "so the first is warm-up."
    )


@pytest.mark.parametrize(("overhead_ms", "warned"), [(5, False), (6, True)])
def test_a_recorder_cost_over_five_percent_gets_a_note(b, overhead_ms, warned):
    b.build(ms(0, 100))
    trace = analysis_of(b.recording(overhead_ns=overhead_ms * MS))
    assert any("own cost is an estimated" in note for note in trace.notes) == warned
    assert f"({overhead_ms}%)" in remarks(trace)["overhead"]


@pytest.mark.parametrize(
    ("overhead_ms", "effect"), [(81, "shown apart"), (90, "10.0 ms of it inflates")]
)
def test_the_note_tells_the_profilers_phase_from_hidden_cost(b, overhead_ms, effect):
    b.call("trace work-groups", Op.BUILD, Phase.PROFILER, ms(0, 80))
    b.build(ms(80, 100))
    (note,) = analysis_of(b.recording(overhead_ns=overhead_ms * MS)).notes
    assert effect in note


def test_the_note_claims_nothing_for_an_empty_profiler_phase(b):
    b.build(ms(0, 100))
    (note,) = analysis_of(b.recording(overhead_ns=10 * MS)).notes
    assert note.endswith("10% of the wall time. It inflates the host and dispatch times.")


def test_notes_say_what_the_figures_leave_out(b):
    q = b.queue()
    for state in State:
        b.launch(q, (0, 0), state=state)
    b.build((0, 5), thread=1, error=-11)
    recording = b.recording(notes=("From the recorder.",))
    notes = TraceAnalysis(
        TraceData((Run(recording, error="Boom"),), notes=("Of the series.",))
    ).notes
    assert [" ".join(note.split()[:3]) for note in notes] == [
        "The run shown",
        "Of the series.",
        "From the recorder.",
        "Timestamps are missing",
        "1 command failed",
        "The recording ended",
        "1 call failed:",
        "Other threads made",
    ]


class TestWhyTimersExceedTheTotal:
    CAUSES = frozenset({"unfinished", "overlap", "cpu-clock"})

    def cause(self, recording):
        return {k: v for k, v in remarks(analysis_of(recording)).items() if k in self.CAUSES}

    def test_serial_work_needs_no_explaining(self, b):
        offload(b, b.queue(), at=0)
        assert self.cause(b.recording(cpu_ns=60 * MS)) == {}

    def test_the_total_stopped_early(self, b):
        q = b.queue()
        b.launch(q, ms(0, 2), ms(2, 50))
        b.finish(q, ms(2, 50), flags=Flag.FINAL)
        (text,) = self.cause(b.recording()).values()
        assert "48.0 ms of waiting" in text
        assert "stopped early, at 2.00 ms" in text

    def test_the_work_overlapped(self, b):
        work = [b.launch(b.queue(), ms(0, 0), ms(0, 50)), b.copy(b.queue(), ms(0, 0), ms(0, 30))]
        b.wait(work, ms(10, 50))
        (text,) = self.cause(b.recording()).values()
        assert "beside each other for 30.0 ms" in text
        assert "worked for 10.0 ms while the host was not waiting" in text

    @pytest.mark.parametrize(("cpu_ms", "reason"), [(3, "misses"), (240, "adds up all threads")])
    def test_the_clock_was_the_cpus(self, b, cpu_ms, reason):
        offload(b, b.queue(), at=0)
        (text,) = self.cause(b.recording(cpu_ns=cpu_ms * MS)).values()
        assert "beside 60.0 ms of wall time" in text
        assert reason in text

    @pytest.mark.parametrize(("cpu_ms", "reason"), [(3, "misses"), (59, None), (240, "adds up")])
    def test_the_clock_was_that_of_a_childs_cpu(self, b, cpu_ms, reason):
        offload(b, b.queue(), at=0)
        child = Process(7, "a.out", 0, 60 * MS, 0, compiled=True, cpu_ns=cpu_ms * MS)
        recording = b.recording(cpu_ns=MS, processes=(Process(), child))
        calls = replace(recording.calls, process=np.ones(len(recording.calls), np.int32))
        text = self.cause(replace(recording, calls=calls)).get("cpu-clock")
        assert reason in text if reason else text is None


def test_runs_are_summed_up_by_median_and_spread():
    runs = [Run(Recording(wall_ns=wall * MS), warmup=wall == 99) for wall in (99, 12, 10, 14)]
    assert remarks(TraceAnalysis(TraceData(tuple(runs))))["spread"] == (
        "Median of 3 runs, after 1 warm-up: 12.0 ms, from 10.0 ms to 14.0 ms "
        "(standard deviation 2.00 ms)."
    )


def test_rates_are_given_over_whichever_times_are_known():
    b = Builder()
    offload(b, b.queue(), at=0, kernel_ms=28)
    on_device = TraceAnalysis(TraceData((Run(b.recording(), flops=56e6, bytes=28e6),)))
    on_host = TraceAnalysis(TraceData((Run(Recording(wall_ns=MS), flops=3e6),)))
    assert remarks(on_device)["rates"] == (
        "2.00 GFLOP/s and 1.00 GB/s over kernel time; 1.00 GFLOP/s and 0.500 GB/s over wall time."
    )
    assert remarks(on_host)["rates"] == "3.00 GFLOP/s over wall time."


def test_an_interrupted_final_wait_names_the_kernel(b):
    q = b.queue()
    b.launch(q, ms(0, 1), name="spin", state=State.UNFINISHED)
    last = b.download(q, ms(1, 2), state=State.UNFINISHED)
    b.wait([last], ms(2, 100), flags=Flag.FINAL, line=None)
    assert verdict(b).startswith(
        "The recording ended while waiting for unfinished work, "
        "kernel spin and 1 other command (98%): "
    )
