import pytest
from hypothesis import given
from hypothesis import strategies as st

from offload_nb.model import Flag
from tests.findings.script import Script

RULE = "allocation-in-loop"


def churn(sizes, **allocation):
    s = Script()
    for size in sizes:
        buffer = s.b.allocate(s.span(100), size, line=2, **allocation)
        s.launch(50)
        s.finish()
        s.b.free(buffer, s.span(30), line=5)
    return s


def test_all_but_the_first_allocation_and_release_can_go():
    assert churn([64] * 5).savings(RULE) == [(2, 4 * 130)]


def test_an_allocation_that_uploads_saves_only_its_release():
    assert churn([64] * 5, host_data=True).savings(RULE) == [(2, 4 * 30)]


def test_an_allocation_that_the_driver_put_off_is_saved_from_the_launch():
    s = Script()
    for _ in range(5):
        buffer = s.b.allocate(s.span(2), 64, line=2)
        s.launch(50, call=200)
        s.finish()
        s.b.free(buffer, s.span(100))
    assert s.savings(RULE) == [(2, pytest.approx(4 * (100 + 100)))]


def test_other_sizes_and_sub_buffers_are_fine():
    assert churn([64, 128, 256, 512, 1024]).savings(RULE) == []
    assert churn([64] * 5, flags=Flag.ALIAS).savings(RULE) == []


def test_buffers_that_live_together_are_fine():
    s = Script()
    for buffer in [s.b.allocate(s.span(100), 64) for _ in range(8)]:
        s.b.free(buffer, s.span(30))
    assert s.savings(RULE) == []


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([64, 128])), min_size=1, max_size=40))
def test_it_blames_exactly_what_a_pool_would_have_served(steps):
    s, live, pool, served = Script(), {64: [], 128: []}, {64: 0, 128: 0}, []
    for frees, size in steps:
        if frees and live[size]:
            s.b.free(live[size].pop(0), s.span(100))
            pool[size] += 1
        else:
            served += [len(s.b.calls)] * (pool[size] > 0)
            pool[size] = max(pool[size] - 1, 0)
            live[size].append(s.b.allocate(s.span(100), size))
    blamed = [
        row for finding in s.found(RULE) for row in finding.calls if "bytes" in s.b.calls[row]
    ]
    assert blamed == (served if len(served) >= 3 else [])


def growing(steps=10, *, kept=100, launch_line=3, more_steps=0):
    s = Script()
    for step in range(steps):
        s.b.allocate(s.span(10), 4 << 20, line=2)
        if step >= kept:
            s.b.free(step - kept, s.span(10))
        s.launch(100, line=launch_line)
    for _ in range(more_steps):
        s.launch(100, line=launch_line)
    s.finish()
    return s.found("memory-growth")


def test_memory_that_grows_with_each_step_is_a_warning():
    (finding,) = growing()
    assert finding.warning
    assert "4 MiB in each of 10 steps, to 40 MiB, and 40 MiB is still held" in finding.evidence


def test_what_is_no_growth():
    assert growing(7) == []
    assert growing(20, kept=3) == []
    assert growing(more_steps=30) == []  # a pool that has filled
    assert growing(launch_line=2) == []  # arrays that are made and filled


def resizing(sizes_mib, *, overlapping):
    s = Script()
    for step, mib in enumerate(sizes_mib):
        s.b.allocate(s.span(10), mib << 20, line=2)
        s.launch(100, line=3)
        if step >= overlapping:
            s.b.free(step - overlapping, s.span(10))
    s.finish()
    return s.found("memory-growth")


def test_a_loop_over_rising_sizes_is_no_growth_but_a_buffer_that_is_extended_is():
    assert resizing(range(4, 52, 4), overlapping=0) == []
    assert resizing([2**power for power in range(12)], overlapping=1) == []
    assert len(resizing(range(4, 52, 4), overlapping=1)) == 1
