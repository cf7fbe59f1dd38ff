import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from offload_nb.analysis import findings
from offload_nb.analysis.ledger import warmup
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import Flag, Recording, Totals
from tests.findings.script import Script

COLUMNS = ["rule", "message", "saving_ms", "file", "line"]
PAGE = (Path(__file__).parents[2] / "docs" / "findings.md").read_text()


@pytest.fixture
def run():
    s = Script()
    for _ in range(4):
        s.upload(2000, host_address=64, fingerprint=1, buffer=0, line=2)
        s.b.build(s.span(1000), line=None)
    s.launch(9000, line=4)
    s.finish(flags=Flag.FINAL, line=None)
    return s.analysis()


def test_the_largest_saving_is_first_and_warnings_are_last(run):
    table = findings.table(run, findings.detect(run))
    assert list(table.columns) == COLUMNS
    assert list(table.rule) == ["repeated-upload", "rebuilt-program", "unfinished-work"]
    assert table.saving_ms[:2].tolist() == [6, 3]
    assert pd.isna(table.saving_ms[2])
    assert table.line.tolist() == [2, pd.NA, 4]
    assert "3 builds" in table.message[1]
    assert "cl.Program" in table.message[1]


def test_ignored_rules_are_left_out(run):
    table = findings.table(run, findings.detect(run, ignore=["repeated-upload", "unfinished-work"]))
    assert list(table.rule) == ["rebuilt-program"]


@pytest.mark.parametrize(("us", "shown"), [(199, 0), (200, 1)])
def test_savings_under_two_percent_are_not_shown(us, shown):
    s = Script()
    s.b.build(s.span(10_000 - us))
    s.b.build(s.span(us))
    assert len(s.found("rebuilt-program")) == shown


@pytest.mark.parametrize(
    "recording", [Recording(), Recording(wall_ns=100), Recording(wall_ns=100, totals=Totals())]
)
def test_logs_and_empty_recordings_have_an_empty_table(recording):
    run = RunAnalysis(recording)
    table = findings.table(run, findings.detect(run))
    assert (len(table), list(table.columns), table.line.dtype) == (0, COLUMNS, "Int64")


def moved(kind):
    return {"bytes": 8 << kind * 10, "host_address": 64, "fingerprint": kind // 2, "buffer": kind}


STEPS = [
    lambda s, us, kind: s.host(us),
    lambda s, us, kind: s.b.build(s.span(us), line=kind),
    lambda s, us, kind: s.b.create_kernel(s.span(us), line=kind),
    lambda s, us, kind: s.b.free(s.b.allocate(s.span(us), 64), s.span(us)),
    lambda s, us, kind: s.launch(us, latency=kind, line=kind),
    lambda s, us, kind: s.upload(us, blocking=kind > 0, **moved(kind)),
    lambda s, us, kind: s.download(us, blocking=kind > 0, **moved(kind)),
    lambda s, us, kind: s.finish(sync=us, flags=Flag.HIDDEN * (kind == 2), line=kind),
]
BODIES = st.lists(
    st.tuples(st.sampled_from(STEPS), st.integers(1, 2000), st.integers(0, 2)), max_size=6
)


@settings(max_examples=60)
@given(BODIES, st.sampled_from([1, 4, 35]))
def test_no_saving_eats_into_the_kernels_own_time(body, repeats):
    s = Script()
    for step, us, kind in body * repeats:
        step(s, us, kind)
    s.finish(sync=1)
    run = s.analysis()
    for finding in findings.detect(run):
        assert 0 < finding.ns <= run.wall_ns - run.device_ns[run.launched].sum()
        assert set(finding.calls) <= set(range(len(s.b.calls)))
        assert set(finding.commands) <= set(range(len(s.b.commands)))


def test_the_page_has_a_section_for_each_rule_and_a_row_for_each_column():
    assert sorted(re.findall(r"^### `(.+)`$", PAGE, re.MULTILINE)) == sorted(findings.RULES)
    assert all(f"`{column}`" in PAGE for column in COLUMNS)
    assert f"must save {findings.REWRITE_SHARE:.0%}" in PAGE


@pytest.mark.parametrize(
    ("rule", "phrase"),
    [
        ("recreated-kernel", f"at least {findings.building.MIN_RECREATIONS} times"),
        ("first-launch", f"{warmup.LEAST_ON_CPU_NS // 10**6} ms on a CPU"),
        ("allocation-in-loop", f"at least {findings.allocations.MIN_REALLOCATIONS} buffers"),
        ("repeated-upload", f"at least {findings.resending.MIN_REPEATS} times"),
        ("small-transfers", f"at least {findings.transfer_rates.MIN_BATCH} transfers"),
        ("small-transfers", f"{findings.transfer_rates.SMALL_BYTES >> 10} KiB"),
        ("slow-transfer", f"{findings.transfer_rates.LARGE_BYTES >> 20} MiB"),
        ("slow-transfer", f"{findings.transfer_rates.MIN_SLOW_BYTES >> 20} MiB or more"),
        ("slow-transfer", f"below {findings.transfer_rates.PINNED_BYTES_PER_NS} GB/s"),
        ("tiny-kernels", f"at least {findings.launching.MIN_TINY_LAUNCHES} kernels"),
        ("wait-in-loop", f"at least {findings.launching.MIN_WAITS} times"),
        ("untyped-scalars", f"at least {findings.launching.MIN_UNTYPED_LAUNCHES} launches"),
        ("readback-in-loop", f"at least {findings.readbacks.MIN_READS} times"),
        ("could-overlap", f"at least {findings.overlap.MIN_STEPS} steps"),
        ("memory-growth", f"at least {findings.allocations.MIN_GROWING_STEPS} steps"),
        ("memory-growth", f"{findings.allocations.MIN_GROWTH_BYTES >> 20} MiB or more"),
        ("earlier-work", f"{findings.waiting.MIN_EARLIER_NS // 10**6} ms or more"),
    ],
)
def test_the_page_states_the_thresholds_of_the_code(rule, phrase):
    section = PAGE.split(f"### `{rule}`")[1].split("\n#")[0]
    assert phrase in " ".join(section.split())
