import pytest

from offload_nb.analysis.findings import detect
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Ceilings, Device, Flag, Queue
from tests.findings.script import Script

MB = 1_000_000


def data(address=4096, fingerprint=7, buffer=0):
    return {"bytes": MB, "host_address": address, "fingerprint": fingerprint, "buffer": buffer}


def through_host(down, up, host_us=0):
    s = Script()
    s.b.devices.append(Device("second"))
    s.b.queues.append(Queue(1))
    s.launch(100)
    s.download(500, line=2, **down)
    s.host(host_us)
    s.upload(400, line=3, **up)
    s.launch(100)
    s.finish()
    return s


def test_a_round_trip_saves_both_directions():
    s = through_host(data(), data())
    # The second launch's call is then hidden behind the first kernel, too.
    assert s.savings("round-trip") == [(3, 900 + 10)]
    assert "In[1]:2" in s.found("round-trip")[0].evidence
    assert s.found("round-trip")[0].fix.startswith("If the host does not change the data, ")


def test_a_host_that_had_time_to_read_it_keeps_the_download():
    # With no samples, the library is taken to have spent 20 µs on the upload.
    assert through_host(data(), data(), host_us=2000).savings("round-trip") == [(3, 400 + 20)]


@pytest.mark.parametrize(
    ("down", "up"),
    [
        (data(), data(fingerprint=8)),
        (data(), data(address=8192)),
        (data(), {**data(), "queue": 1}),
        (data(fingerprint=MISSING), data(fingerprint=MISSING)),
    ],
    ids=["changed", "other memory", "other device", "contents unknown"],
)
def test_what_is_no_round_trip(down, up):
    assert through_host(down, up).savings("round-trip") == []


def uploading(*uploads, kernel_us=100, **more):
    s = Script()
    for upload in uploads:
        s.upload(400, line=2, **upload, **more)
        s.launch(kernel_us)
        s.finish()
    return s


def test_repeated_uploads_save_all_but_the_first():
    s = uploading(*[data()] * 4)
    assert s.savings("repeated-upload") == [(2, 3 * 400)]
    assert list(s.found("repeated-upload")[0].commands) == [2, 4, 6]
    assert s.found("repeated-upload")[0].fix.startswith("If the data does not change, ")


def test_repeats_into_fresh_buffers_count_if_the_old_ones_are_freed():
    s = Script()
    for step in range(4):
        s.b.allocate(s.span(400), MB, host_data=True, host_address=4096, fingerprint=7, line=2)
        if step:
            s.b.free(step - 1, s.span(0))
        s.launch(100)
        s.finish()
    assert s.savings("repeated-upload") == [(2, 3 * 400)]


def test_repeats_through_a_pool_count():
    s = uploading(*[data(buffer=step % 2) for step in range(5)])
    assert s.savings("repeated-upload") == [(2, 3 * 400)]


@pytest.mark.parametrize(
    "uploads",
    [
        [data(fingerprint=step) for step in range(6)],
        [data(buffer=step) for step in range(6)],
        [data(address=4096 + step % 2 * MB) for step in range(6)],
        [data(fingerprint=MISSING)] * 6,
        [data()] * 2,
    ],
    ids=["changed", "several arrays", "chunks in turn", "contents unknown", "only twice"],
)
def test_what_is_no_repeated_upload(uploads):
    assert uploading(*uploads).savings("repeated-upload") == []


def test_resetting_a_buffer_that_a_kernel_overwrites_is_fine():
    s = Script()
    for _ in range(5):
        s.upload(400, **data())
        s.launch(100)
        s.download(400, **data(address=9 * MB, fingerprint=8))
    assert s.savings("repeated-upload") == []


def test_uploads_hidden_behind_a_kernel_save_nothing():
    s = Script()
    copier = s.b.queue()
    s.launch(5000)
    for _ in range(5):
        s.upload(400, queue=copier, **data())
    s.finish()
    assert s.savings("repeated-upload") == []


def test_small_transfers_save_their_calls_but_not_their_bytes():
    s = Script()
    for _ in range(21):
        s.download(20, bytes=5000, line=6)
    assert s.savings("small-transfers") == [(6, 20 * (20 - 1))]


def test_transfers_that_take_their_bytes_time_are_not_small():
    s = Script()
    for _ in range(21):
        s.upload(20, bytes=60_000)
    assert s.savings("small-transfers") == []


@pytest.mark.parametrize(("stride", "lines"), [(0, []), (5000, [2])])
def test_small_uploads_between_kernels_count_only_as_slices_of_one_array(stride, lines):
    slices = [{"bytes": 5000, "host_address": 4096 + i * stride} for i in range(20)]
    assert [line for line, _ in uploading(*slices).savings("small-transfers")] == lines


def test_a_residual_read_after_each_step_is_fine():
    s = Script()
    for step in range(50):
        s.launch(5)
        s.download(20, bytes=4, host_address=4096 + 4 * step)
    assert s.savings("small-transfers") == []


def large(us, device=None, **more):
    s = Script(device) if device else Script()
    s.upload(us, bytes=80 * MB, line=2, **more)
    return s


def test_pageable_memory_is_assumed_to_take_twice_as_long():
    assert large(10_000).savings("slow-transfer") == [(2, 5000)]


def test_pinned_transfers_in_the_recording_are_the_yardstick():
    s = large(5000)
    s.upload(2000, bytes=80 * MB, flags=Flag.PINNED, line=3)
    assert s.savings("slow-transfer") == [(2, 3000)]


def test_what_is_no_slow_transfer():
    modest = Script()
    modest.upload(2000, bytes=8 * MB)
    assert modest.savings("slow-transfer") == []
    assert large(10_000, flags=Flag.PINNED).savings("slow-transfer") == []
    assert large(4000).savings("slow-transfer") == []
    assert large(10_000, Device("CPU", discrete=False)).savings("slow-transfer") == []
    assert large(10_000, Device("unknown")).savings("slow-transfer") == []


def test_a_round_trip_has_words_for_a_partial_change():
    assert "move only that part" in through_host(data(), data()).found("round-trip")[0].fix


def downloading(*steps):
    """Each step is a download's columns, or None for a launch."""
    s = Script()
    for step in steps:
        s.download(400, line=2, **step) if step else s.launch(100)
    return s


def test_downloads_of_what_nothing_wrote_can_go():
    s = downloading(None, data(), data(), data())
    assert s.savings("repeated-download") == [(2, 800)]
    assert "nothing has written it" in s.found("repeated-download")[0].evidence


def test_so_can_those_that_the_kernels_passed_over():
    new = [data(fingerprint=step, buffer=step % 2) for step in range(5)]
    s = downloading(*(each for step in range(1, 5) for each in (None, new[step], new[step - 1])))
    assert s.savings("repeated-download") == [(2, 3 * 400)]


@pytest.mark.parametrize(
    "steps",
    [
        [None, data()] * 5,
        [data(fingerprint=step) for step in range(5)],
        [data(buffer=step) for step in range(5)],
        [{**data(), "offset": step * MB} for step in range(5)],
        [data(fingerprint=MISSING)] * 5,
    ],
    ids=["computed again", "changed", "several buffers", "several parts", "contents unknown"],
)
def test_what_is_no_repeated_download(steps):
    assert downloading(*steps).savings("repeated-download") == []


def sampled_uploads(*frames):
    """Before each upload, line 2 spends 300 µs in each of these; the last makes the call."""
    s = Script()
    for _ in range(21):
        for frame in frames:
            s.b.sample(s.span(300), 2, *frame)
        s.upload(20, bytes=5, line=2, stack=s.b.stack(2, *frames[-1]))
    return s.savings("small-transfers")[0][1] / 20 - 20


def test_a_transfer_takes_its_librarys_time_on_that_line_with_it_but_not_numpys():
    assert sampled_uploads(["Array.__getitem__"], ["Array.set"]) == pytest.approx(600, rel=0.05)
    assert sampled_uploads([], ["Array.set"]) == pytest.approx(300, rel=0.05)
    assert sampled_uploads([]) == pytest.approx(100, rel=0.05)  # the most for compiled code


def test_an_upload_that_the_driver_put_off_is_saved_from_the_launch():
    s = Script()
    for _ in range(4):
        buffer = s.b.allocate(s.span(400), MB, host_data=True, host_address=64, fingerprint=7)
        s.launch(100, call=310, line=2)
        s.finish(line=2)
        s.b.free(buffer, s.span(0))
    assert s.savings("repeated-upload") == [(1, pytest.approx(3 * (400 + 300)))]


def test_not_moving_the_data_comes_before_moving_it_faster():
    s = Script()
    for _ in range(3):
        s.upload(10_000, **{**data(), "bytes": 80 * MB})
    ceilings = Ceilings(0, upload_gb_per_s=8, pinned_upload_gb_per_s=50)
    first, second = detect(RunAnalysis(s.b.recording(ceilings=(ceilings,))))
    assert (first.rule, second.rule) == ("repeated-upload", "slow-transfer")
    assert first.ns < second.ns
