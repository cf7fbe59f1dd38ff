"""Clock alignment on made-up recordings, whose true times are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from offload_nb.capture.opencl.clocks import align
from offload_nb.model import (
    MISSING,
    Awaits,
    Calls,
    Commands,
    Device,
    Flag,
    Op,
    Phase,
    Queue,
    Recording,
    Role,
    State,
    Workgroups,
)

EPOCH = 1_800_000_000_000_000_003
STAMPS = ("queued", "submit", "start", "end")


@pytest.fixture(autouse=True)
def no_remembered_ticks(monkeypatch):
    monkeypatch.setattr("offload_nb.capture.opencl.clocks._tick_lengths", {})


def truth(steps, platform="Some Vendor"):
    """One in-order queue. A step is (pause, call, latency, duration, how it is waited for)."""
    calls, commands, awaits = [], [], []
    now = free = 0
    for pause, call, latency, duration, wait in steps:
        called = now + pause
        queued, now = called + call // 2, called + call
        start = max(queued + latency, free)
        free = start + duration
        stamps = {"queued": queued, "submit": start, "start": start, "end": free}
        commands.append({"call": len(calls), "queue": 0, **stamps})
        done = max(now, free + latency)
        blocks = wait == "blocking"
        enqueue = {"op": Op.ENQUEUE, "queue": 0, "flags": Flag.BLOCKING * blocks}
        calls.append({"start": called, "end": done if blocks else now, **enqueue})
        if wait == "event":
            awaits.append({"call": len(calls), "command": len(commands) - 1})
        if wait in ("event", "finish"):
            op = Op.WAIT if wait == "event" else Op.FINISH
            calls.append({"start": now, "end": done, "op": op, "queue": 0})
        now = done if wait else now
    calls.append({"start": now, "end": max(now, free) + 2000, "op": Op.FINISH, "queue": 0})
    return Recording(
        wall_ns=calls[-1]["end"],
        calls=Calls.from_rows(calls),
        commands=Commands.from_rows(commands),
        awaits=Awaits.from_rows(awaits),
        devices=(Device("GPU", platform=platform),),
        queues=(Queue(0),),
    )


def with_commands(recording, **columns):
    return replace(recording, commands=replace(recording.commands, **columns))


def stamped(recording, clock=lambda instants: instants):
    commands = recording.commands
    return with_commands(recording, **{n: EPOCH + clock(getattr(commands, n)) for n in STAMPS})


def drifting(ppm):
    return lambda instants: instants + np.rint(instants * ppm / 1e6).astype(np.int64)


def durations(recording):
    return recording.commands.end - recording.commands.start


def assert_inside_brackets(aligned, true):
    commands, calls = aligned.commands, true.calls
    assert (calls.start[commands.call] <= commands.queued).all()
    assert (np.diff([getattr(commands, name) for name in STAMPS], axis=0) >= 0).all()
    assert (commands.end[:-1] <= commands.start[1:]).all()
    for row in np.flatnonzero((calls.op != Op.ENQUEUE) | (calls.flags == Flag.BLOCKING)):
        assert (commands.end[commands.call <= row] <= calls.end[row]).all()


STEADY = [(1_000_000, 4000, 3000, 500_000, "event")] * 200
steps = st.lists(
    st.tuples(
        st.integers(0, 10**8),
        st.integers(2, 10**5),
        st.integers(0, 10**5),
        st.integers(0, 10**8),
        st.sampled_from([None, "event", "finish", "blocking"]),
    ),
    min_size=1,
    max_size=20,
)


@given(steps)
def test_the_stated_error_bounds_the_true_one(steps):
    true = truth(steps)
    aligned = align(stamped(true))
    assert_inside_brackets(aligned, true)
    assert (durations(aligned) == durations(true)).all()
    assert abs(aligned.commands.start - true.commands.start).max() <= aligned.meta["clock_error_ns"]
    assert aligned.notes == ()


@given(steps, st.integers(-500, 500))
def test_with_drift_brackets_and_order_hold_and_nothing_is_shortened_silently(steps, ppm):
    true = truth(steps)
    raw = stamped(true, drifting(ppm))
    aligned = align(raw)
    assert_inside_brackets(aligned, true)
    kept = (durations(aligned) == durations(raw)).all()
    assert kept or (ppm > 0 and "shortened" in aligned.notes[0])


@pytest.mark.parametrize("ppm", [-300, 40])
def test_drift_is_estimated(ppm):
    true = truth([(50_000_000, 4000, 3000, 1000, "event")] * 200)
    aligned = align(stamped(true, drifting(ppm)))
    assert aligned.meta["clocks"][0]["drift_ppm"] == pytest.approx(-ppm, abs=1)
    assert abs(aligned.commands.start - true.commands.start).max() <= 2100


def test_a_clock_that_wanders_is_still_kept_inside_the_brackets():
    true = truth(STEADY)
    raw = stamped(true, lambda t: t - np.abs(t - true.wall_ns // 2) // 5000)
    aligned = align(raw)
    assert_inside_brackets(aligned, true)
    assert (durations(aligned) == durations(raw)).all()
    assert aligned.meta["clock_error_ns"] > 10_000


@pytest.mark.parametrize("jump", [-(10**12), 10**12, -EPOCH + 10])
def test_one_stray_command_does_not_move_the_others(jump):
    true = truth(STEADY)
    raw = stamped(true)
    stray = np.arange(200) == 100
    aligned = align(
        with_commands(raw, **{n: getattr(raw.commands, n) + jump * stray for n in STAMPS})
    )
    assert ((aligned.commands.start == MISSING) == stray).all()
    assert abs(aligned.commands.start - true.commands.start)[~stray].max() <= 2000
    assert "1 of the commands do not fit" in aligned.notes[0]


PLACEHOLDERS = {
    "rusticl": lambda row, stamp: 0 * row + stamp,
    "one constant": lambda row, stamp: 0 * row + EPOCH,
    "four small constants": lambda row, stamp: 0 * row + 10 ** (stamp + 1),
    "a counter": lambda row, stamp: EPOCH + 4 * row + stamp,
    "a counter of thousands": lambda row, stamp: EPOCH + 1000 * (4 * row + stamp),
    "a counter that skips": lambda row, stamp: EPOCH + 9 * row + (0, 5, 7, 8)[stamp],
}
ONLY_IN_COMPANY = {
    "four large constants": lambda row, stamp: 0 * row + EPOCH + 10**stamp,
    "an uneven counter": lambda row, stamp: EPOCH + 10 * row + (0, 1, 3, 8)[stamp],
}


@pytest.mark.parametrize(
    ("kind", "count"),
    [*((kind, 1) for kind in PLACEHOLDERS), *((k, 20) for k in PLACEHOLDERS | ONLY_IN_COMPANY)],
)
def test_constants_and_counters_are_not_times(kind, count):
    make = (PLACEHOLDERS | ONLY_IN_COMPANY)[kind]
    stamps = {name: make(np.arange(count), stamp) for stamp, name in enumerate(STAMPS)}
    aligned = align(with_commands(truth(STEADY[:count]), phase=[Phase.KERNEL] * count, **stamps))
    assert all((getattr(aligned.commands, name) == MISSING).all() for name in STAMPS)
    assert len(aligned.notes) == 1
    assert f"{count} of the commands are constants or counters" in aligned.notes[0]


def test_a_command_too_short_for_a_coarse_clock_is_no_placeholder():
    true = truth([(10**6, 4000, 3000, duration, "event") for duration in (100, 500_000)])
    raw = stamped(with_commands(true, phase=[Phase.KERNEL] * 2), lambda t: t // 1000 * 1000)
    assert durations(align(raw)).tolist() == [0, 500_000]


def test_a_blocking_write_may_return_before_it_ends():
    true = truth([(1000, 4000, 3000, 5_000_000, "event")] * 3)
    calls = replace(true.calls, flags=np.where(true.calls.op == Op.ENQUEUE, Flag.BLOCKING, 0))
    aligned = align(stamped(with_commands(replace(true, calls=calls), phase=[Phase.UPLOAD] * 3)))
    assert abs(aligned.commands.end - true.commands.end).max() <= 2000
    assert aligned.notes == ()


def test_an_unknown_tick_is_estimated_and_says_so():
    true = truth(STEADY)
    aligned = align(stamped(true, lambda instants: instants // 10))
    assert durations(aligned) == pytest.approx(durations(true), rel=1e-3)
    assert "estimated" in aligned.notes[0]


@pytest.mark.parametrize("tick_ns", [1, 125 / 3])
@pytest.mark.parametrize("short", [STEADY[:1], [(1000, 4000, 3000, 500_000, None)] * 2])
def test_a_short_recording_on_apple_warns_until_the_tick_is_known(short, tick_ns):
    def on_apple(steps):
        true = truth(steps, "Apple")
        return align(stamped(true, lambda instants: (instants / tick_ns).astype(np.int64)))

    assert "too few commands" in on_apple(short).notes[0]
    on_apple(STEADY)
    aligned = on_apple(short)
    assert durations(aligned) == pytest.approx(500_000, abs=50)
    assert not any("too few commands" in note for note in aligned.notes)


def test_a_batch_stamped_when_it_is_flushed_is_not_mistaken_for_ticks():
    true = truth([(1_000_000, 4000, 30_000_000, 500_000, None)] * 20)
    flushed = true.calls.start[-1] + np.arange(20)
    aligned = align(stamped(with_commands(true, queued=flushed)))
    assert (durations(aligned) == durations(true)).all()
    assert_inside_brackets(aligned, true)


@pytest.mark.parametrize(("count", "held"), [(2, 1), (3, 1), (7, 6), (8, 6), (20, 15), (40, 38)])
def test_commands_that_are_stamped_late_for_no_known_reason_are_not_mistaken_for_ticks(count, held):
    true = truth([(1_000_000, 4000, 10**9, 500, None)] * count)
    queued = np.maximum(true.commands.queued, true.commands.queued[held] - 100_000)
    start = queued + 1000 * np.arange(1, count + 1)
    late = with_commands(true, queued=queued, submit=start, start=start, end=start + 500)
    assert durations(align(stamped(late))).tolist() == [500] * count
    assert durations(align(stamped(truth(STEADY[:1])))).tolist() == [500_000]


@pytest.mark.parametrize("holder", [Role.USER_EVENT, Role.EARLIER])
def test_commands_that_are_stamped_when_nothing_holds_them_keep_their_time(holder):
    enqueues = [{"start": at, "end": at + 5000, "op": Op.ENQUEUE} for at in (0, 10**6, 2 * 10**6)]
    opening = {"start": 9_990_000, "end": 10_005_000, "op": Op.SIGNAL, "subject": 0}
    finish = {"start": 10_010_000, "end": 10_310_000, "op": Op.FINISH, "queue": 0}
    starts = [10**7, 10**7 + 10**5, 10**7 + 2 * 10**5]
    held = [
        {"call": call, "queue": 0, "queued": EPOCH + 10**7 - 5 + call}
        | {"start": EPOCH + start, "end": EPOCH + start + 10**5}
        for call, start in enumerate(starts)
    ]
    first = {"role": holder, "queue": 0 if holder == Role.EARLIER else MISSING}
    calls = [*enqueues, *[opening] * (holder == Role.USER_EVENT), finish]
    recording = replace(
        truth(STEADY[:1], "NVIDIA CUDA"),
        wall_ns=finish["end"],
        calls=Calls.from_rows(calls),
        commands=Commands.from_rows([first, *held]),
        awaits=Awaits(),
    )
    aligned = align(recording)
    assert aligned.commands.start[1:].tolist() == starts
    assert aligned.notes == ()


@pytest.mark.parametrize("count", [2, 7, 40])
def test_a_burst_of_late_stamps_on_nvidia_is_not_mistaken_for_ticks(count):
    true = truth([(121_000, 4000, 10**9, 500, None)] * count, "NVIDIA CUDA")
    queued = true.calls.start[-1] + 3000 * np.arange(count)  # 125 / 3 times as dense as the calls
    late = with_commands(true, queued=queued, submit=queued, start=queued + 100, end=queued + 600)
    aligned = align(stamped(late))
    assert durations(aligned).tolist() == [500] * count
    assert aligned.notes == ()


@given(st.integers(0, 12), st.sets(st.integers(1, 90), min_size=2, max_size=12))
def test_unevenly_late_stamps_do_not_make_the_stated_error_too_small(prompt, late):
    delays = 10_000 * np.array([0] * prompt + sorted(late))
    true = truth([(1000, 4000, 10**6, 500, None)] * len(delays), "NVIDIA CUDA")
    aligned = align(stamped(with_commands(true, queued=true.commands.queued + delays)))
    assert abs(aligned.commands.start - true.commands.start).max() <= aligned.meta["clock_error_ns"]


def test_a_few_late_stamps_neither_move_the_rest_nor_shorten_an_unfinished_kernel():
    waited = [(50_000, 4000, 400_000, 1000, None)] * 5 + [(0, 4000, 400_000, 1000, "finish")]
    true = truth([*waited, (1000, 4000, 3000, 300_000, None)], "NVIDIA CUDA")
    queued = true.commands.queued + 340_000 * np.isin(np.arange(7), (4, 5))
    calls = true.calls.take(np.arange(8))
    interrupted = replace(with_commands(true, queued=queued), calls=calls, wall_ns=calls.end[-1])
    aligned = align(stamped(interrupted))
    assert abs(aligned.commands.start - true.commands.start)[:6].max() <= 2000
    assert aligned.commands.state[6] == State.UNFINISHED


def test_a_missing_queued_stamp_stays_missing():
    true = truth(STEADY)
    aligned = align(with_commands(stamped(true), queued=np.zeros(200)))
    assert (aligned.commands.queued == MISSING).all()
    assert (durations(aligned) == durations(true)).all()


def test_a_command_that_ends_after_the_recording_is_unfinished():
    true = truth([(0, 4000, 3000, 1000, "event"), (0, 4000, 3000, 10**8, None)])
    interrupted = replace(true, calls=true.calls.take([0, 1, 2]), wall_ns=10**6)
    commands = align(stamped(interrupted)).commands
    assert commands.state.tolist() == [State.COMPLETE, State.UNFINISHED]
    assert commands.end[1] == MISSING


def test_a_start_and_end_left_over_from_another_event_are_dropped():
    raw = stamped(truth(STEADY[:2]))
    unset = {name: getattr(raw.commands, name) * [1, 0] for name in ("queued", "submit")}
    aligned = align(with_commands(raw, **unset))
    assert (aligned.commands.start == MISSING).tolist() == [False, True]
    assert "zero timestamps" in aligned.notes[0]


def test_the_clocks_error_does_not_make_a_command_unfinished():
    true = truth([(0, 4000, 0, 3000, None)])
    early = with_commands(true, **{n: getattr(true.commands, n) - 1900 for n in STAMPS})
    unwaited = replace(early, calls=true.calls.take([0]), wall_ns=4000)
    aligned = align(stamped(unwaited))
    assert aligned.commands.end[0] <= 4000
    assert durations(aligned).tolist() == [3000]


def test_a_markers_bad_stamps_are_dropped_without_a_note():
    raw = stamped(truth(STEADY[:2]))
    start = raw.commands.start * [1, 0]
    aligned = align(with_commands(raw, role=[Role.WORK, Role.MARKER], start=start))
    assert aligned.commands.start[1] == MISSING
    assert aligned.notes == ()


def test_workgroups_move_with_their_command_or_go_with_it():
    raw = stamped(truth(STEADY[:3]), drifting(-400))
    starts = raw.commands.start + 7
    groups = Workgroups(command=[0, 1, 2], start=starts, end=starts + 100)
    raw = with_commands(replace(raw, workgroups=groups), end=raw.commands.end * [1, 0, 1])
    aligned = align(raw)
    groups = aligned.workgroups
    assert groups.command.tolist() == [0, 2]
    assert (groups.start == aligned.commands.start[[0, 2]] + 7).all()
    assert (groups.end - groups.start == 100).all()
    assert "1 of the work-groups" in aligned.notes[0]


@given(steps, st.floats(0, 1), st.booleans())
@example([(0, 4000, 3000, 300_000, None)], 0.7, True)
def test_an_interrupt_shortens_no_command(steps, share, held):
    """Behind a user event, NVIDIA's `queued` stamps do not bound the clock from above."""
    true = truth(steps, "NVIDIA CUDA")
    calls, commands = true.calls.take(np.arange(len(true.calls) - 1)), true.commands
    wall_ns = int(calls.end[-1] + share * (true.wall_ns - calls.end[-1]))
    raw = stamped(replace(true, calls=calls, wall_ns=wall_ns))
    if held:
        user_event = Commands.from_rows([{"role": Role.USER_EVENT, "queue": MISSING}])
        awaits = replace(raw.awaits, command=raw.awaits.command + 1)
        raw = replace(raw, commands=Commands.joined([user_event, raw.commands]), awaits=awaits)
    aligned = align(raw)
    whole = aligned.commands.state[held:] == State.COMPLETE
    assert (durations(aligned)[held:] == durations(true))[whole].all()
    assert whole[commands.end <= wall_ns].all()
