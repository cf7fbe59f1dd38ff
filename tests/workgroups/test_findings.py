"""`imbalance` and `too-few-groups`: by hand for exact savings, and on a device with their fixes."""

import pytest

from tests.build import MS, analysis_of
from tests.needs import require
from tests.workgroups.build import recording_of
from tests.workgroups.test_results import traced

RULES = ["imbalance", "too-few-groups"]


def ours(findings):
    return findings[findings.rule.isin(RULES)].set_index("rule")


def found_in(*launches, **options):
    scaled = [[(unit, start * MS, end * MS) for unit, start, end in groups] for groups in launches]
    return ours(analysis_of(recording_of(*scaled, **options)).table("findings"))


def test_imbalance_saves_the_difference_from_a_perfect_balance():
    found = found_in([(0, 0, 10), (1, 0, 10), (2, 0, 10), (3, 0, 90)])
    assert found.saving_ms.to_dict() == {"imbalance": pytest.approx(90 - 120 / 4)}
    assert found.line["imbalance"] == 10


def test_too_few_groups_saves_the_idle_units_share():
    found = found_in([(0, 0, 100)])
    assert found.saving_ms.to_dict() == {"too-few-groups": pytest.approx(75)}
    assert "1 work-group on a device with 4 compute units" in found.message.iloc[0]


@pytest.mark.parametrize(
    "groups",
    [
        pytest.param([(u, 0, 10) for u in range(4)] + [(0, 10, 20)], id="a last, thin wave"),
        pytest.param(
            [(u, 0, 40) for u in range(2)] + [(2 + t % 2, t // 2, t // 2 + 1) for t in range(80)],
            id="uneven groups that the scheduler evens out",
        ),
    ],
)
def test_no_false_alarm(groups):
    assert found_in(groups).empty


def test_one_held_up_launch_among_many_is_not_imbalance():
    even = [[(unit, t, t + 10) for unit in range(4)] for t in range(0, 300, 10)]
    assert found_in(*even, [(0, 300, 310), (1, 300, 310), (2, 300, 310), (3, 300, 900)]).empty


def test_a_launch_cut_short_by_the_cap_is_not_judged():
    assert found_in([(0, 0, 10), (1, 0, 90)], sizes=[3]).empty


def found_on_device(work, *arguments, **options):
    require(work.units > 1, "a device with several compute units")
    traced(lambda: work.uneven(1, 1))
    trace, _ = traced(lambda: [work.uneven(*arguments, **options) for _ in range(6)])
    return ours(trace.findings).index.tolist()


def test_one_costly_group_and_the_same_work_dealt_out(work):
    groups = 8 * work.units
    # Long enough for all of a CPU device's threads to get a core, on a busy machine too.
    assert found_on_device(work, groups, 250_000, every=groups, factor=40) == ["imbalance"]
    assert found_on_device(work, 64 * groups, 1500) == []


def test_one_group_and_the_same_work_in_many(work):
    assert found_on_device(work, 1, 500_000) == ["too-few-groups"]
    assert found_on_device(work, 256 * work.units, 1500) == []
