import pytest

from offload_nb.model import Flag
from tests.build import US
from tests.findings.script import Script


@pytest.mark.parametrize(("host_us", "expected"), [(300, [(2, 300)]), (900, [(2, 500)]), (0, [])])
def test_a_hidden_wait_costs_what_the_host_could_have_done_meanwhile(host_us, expected):
    s = Script()
    s.wait(s.upload(500, blocking=False, line=2), flags=Flag.HIDDEN, line=7)
    s.host(host_us)
    s.finish()
    assert s.savings("hidden-wait") == expected


def test_the_dropped_event_of_a_blocking_copy_is_no_hidden_wait():
    s = Script()
    s.wait(s.upload(50), flags=Flag.HIDDEN, sync=20)
    s.host(100)
    assert s.savings("hidden-wait") == []


def test_unfinished_work_names_the_longest_command_in_flight():
    s = Script()
    s.launch(100, line=2)
    s.launch(900, line=3)
    s.finish(flags=Flag.FINAL, line=None)
    assert s.savings("unfinished-work") == [(3, 990)]
    assert "2 commands" in s.found("unfinished-work")[0].evidence


def test_unfinished_work_of_another_thread_is_not_blamed_on_the_code():
    s = Script()
    s.wait(s.launch(900, thread=1), flags=Flag.FINAL, line=None)
    (finding,) = s.found("unfinished-work")
    assert "1 command in flight that another thread enqueued" in finding.evidence
    assert "finish()" not in finding.fix


def test_a_final_wait_that_finds_the_queue_idle_is_no_warning():
    s = Script()
    s.launch(100)
    s.host(200)
    s.finish(flags=Flag.FINAL, sync=50, line=None)
    assert s.savings("unfinished-work") == []


def after_earlier_work(us, host_us=0, **finish):
    s = Script()
    s.b.earlier(s.queue, us * US)
    s.idle_at[s.queue] = us * US
    s.launch(100, line=2)
    s.host(host_us)
    s.finish(**finish)
    return s.savings("earlier-work")


def test_earlier_work_names_the_wait():
    assert after_earlier_work(5000, line=4) == [(4, 4990)]


def test_earlier_work_in_the_final_wait_names_the_first_use_of_the_queue():
    assert after_earlier_work(5000, flags=Flag.FINAL, line=None) == [(2, 4990)]


def test_earlier_work_that_was_brief_or_not_waited_for_is_no_warning():
    assert after_earlier_work(200) == []
    assert after_earlier_work(5000, host_us=6000) == []
