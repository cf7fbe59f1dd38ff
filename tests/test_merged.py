import pytest

import offload_nb as onb
from tests.synthetic import MS, trace


def test_straggler_is_named_with_the_phase_that_makes_it_late():
    # The host is the largest phase everywhere; the kernel is what differs.
    ranks = {f"rank{i}": trace(ms, host_ms=50) for i, ms in enumerate([10, 11, 30, 9])}
    merged = onb.merge(ranks)
    assert list(merged.table.straggler) == [False, False, True, False]
    assert merged.verdict.startswith("rank2 is the straggler: it takes 20")
    assert "kernel is why" in merged.verdict
    assert [t.wall_ms for t in merged.traces] == list(merged.table.wall_ms) == [60, 61, 80, 59]


def test_straggler_is_found_behind_a_barrier():
    merged = onb.merge([trace(10, host_ms=21), trace(30, host_ms=1)])
    assert merged.verdict.startswith("process 1 is the likely straggler")


def test_level_processes_have_no_straggler():
    merged = onb.merge([trace(10), trace(10.3)])
    assert not merged.table.straggler.any()
    assert "No straggler" in str(merged)


def test_starts_come_from_the_wall_clock_exactly_and_a_note_says_so():
    epoch = 1_800_000_000 * 10**9
    merged = onb.merge(
        [trace(1, started_unix_ns=epoch + 5 * MS + 1), trace(1, started_unix_ns=epoch), trace(1)]
    )
    assert list(merged.table.start_ns.fillna(-1)) == [5 * MS + 1, 0, -1]
    assert merged.table.clock_error_ns.isna().all()
    assert "wall-clock starts" in merged.notes[0]


def test_nothing_to_merge():
    with pytest.raises(onb.OffloadError, match="at least one"):
        onb.merge({})
