"""The host's functions, lines and inferred waits in the views."""

import base64
import json
import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from offload_nb.model import MISSING, Process, Recording, Samples
from offload_nb.views.flame import Flames
from offload_nb.views.trace.page import TracePage
from offload_nb.views.trace.timeline import Timeline
from tests.build import MS, Builder, analysis_of
from tests.views.examples import pooled, serial, trace_of


def flame_of(recording, thread=0, levels=8):
    """(level, name, start in ms, end in ms, line) of each span."""
    flames = Flames(recording, levels)
    spans = dict(flames.by_thread())[thread]
    columns = zip(spans.level, spans.name, spans.start, spans.end, spans.site, strict=True)
    return [
        (level, flames.names[name], start // MS, end // MS, recording.sites[site].line)
        for level, name, start, end, site in columns
    ]


def column(page, table, title, **state):
    answer = page.table(table, state, None, 0, 20)
    position = [each["title"] for each in answer["columns"]].index(title)
    return [row["cells"][position] for row in answer["rows"]]


def test_a_cell_is_drawn_by_line_and_a_function_as_one_span_with_its_costliest_line():
    assert flame_of(pooled()) == [
        (0, "data = load()", 0, 30, 2),
        (1, "load", 0, 30, 7),
        (2, "parse", 10, 30, 7),
        (0, "pool.submit(work, data).result()", 30, 80, 3),
        (1, "Future.result", 30, 80, 3),
        (0, "time.sleep(0.02)", 80, 100, 4),
    ]
    assert flame_of(pooled(), thread=1) == [(0, "work", 30, 80, 9), (1, "Event.wait", 30, 80, 9)]


@given(st.lists(st.tuples(st.booleans(), st.text("fg", min_size=1, max_size=5)), min_size=1))
def test_every_sampled_instant_lies_under_its_own_stack(stretches):
    b, now, stacks = Builder(), 0, {}
    for after_gap, names in stretches:
        now += 5 * after_gap
        b.sample((now * MS, (now + 5) * MS), *((name, 1) for name in names))
        stacks[now] = names if len(names) <= 3 else names[:2] + names[-1]
        now += 5
    spans = sorted(flame_of(b.recording(wall=now * MS), levels=3))
    for ms in range(0, now, 5):
        drawn = "".join(name for _, name, start, end, _ in spans if start <= ms < end)
        assert drawn == stacks.get(ms, "")


def test_a_frame_of_many_samples_is_small_and_keeps_their_time():
    b, start = Builder(), np.arange(100_000) * MS
    stack = np.tile([b.stack(1, (name, 5)) for name in "fg"], len(start) // 2)
    fields = {"samples": Samples(start, start + MS, stack=stack)}
    timeline = Timeline(analysis_of(b.recording(wall=len(start) * MS, **fields)).run)
    flame = timeline.frame((0, timeline.end_ns), 100)["lanes"][1]
    assert len(flame["start"]) < 300
    assert np.bincount(flame["level"], flame["busy"]).tolist() == [timeline.end_ns] * 2


def test_a_window_keeps_the_lines_and_functions_whose_host_time_it_overlaps():
    page = TracePage(analysis_of(pooled()))
    window = [12 * MS, 20 * MS]
    assert column(page, "lines", "source", window=window) == ["return parse(text)", "data = load()"]
    assert column(page, "lines", "inclusive", window=window) == ["20.0 ms", "30.0 ms"]
    assert column(page, "lines", "blocked", window=[85 * MS, 90 * MS]) == ["20.0 ms"]
    assert column(page, "functions", "name", window=window) == ["<module>", "load", "parse"]
    unsampled = TracePage(analysis_of(serial()))
    assert column(unsampled, "lines", "source", window=[76 * MS, 79 * MS]) == [
        "between lines 6 and 7"
    ]


def test_a_function_opens_its_costliest_line_and_a_librarys_the_calling_one():
    page = TracePage(analysis_of(pooled()))
    sites = page.summary()["sites"]
    rows = page.table("functions", {}, None, 0, 12)["rows"]
    opens = {row["cells"][0]: sites[row["facts"]["opens"]] for row in rows}
    lines = {name: int(opens[name].split(":")[1]) for name in ("<module>", "load", "parse")}
    assert lines == {"<module>": 3, "load": 7, "parse": 7}
    assert column(page, "functions", "line", window=[12 * MS, 20 * MS])[2] == opens["parse"]


def test_a_cell_without_device_work_gets_the_view_unless_it_is_trivial():
    def page(ms):
        b = Builder()
        b.sample((0, ms * MS), 2)
        return TracePage(analysis_of(b.recording(wall=ms * MS)))

    assert [page(ms).interactive for ms in (3, 300)] == [False, True]
    assert not TracePage(analysis_of(Recording(wall_ns=300 * MS))).interactive
    assert page(300).summary()["breakdown"]["host"]["running"] == 1


def test_an_inferred_wait_is_a_span_that_names_the_work_it_followed():
    page = TracePage(analysis_of(pooled()))
    summary = page.summary()
    host = [lane["kind"] for lane in summary["lanes"]].index("thread")
    (wait,) = summary["frame"]["lanes"][host]["wait"]
    detail = page.detail(MISSING, MISSING, wait)
    assert (detail["call"]["name"], detail["call"]["lane"]) == ("waiting for worker 1", host)
    assert (detail["awaited"][0]["name"], detail["awaited"][0]["charged"]) == ("square", 49 * MS)
    assert (detail["awaited"][1]["call"], detail["awaited"][1]["charged"]) == (0, MS)
    picked = page.selection({"pick": {"call": MISSING, "command": MISSING, "wait": wait}})
    assert list(picked["name"]) == ["square"]


def test_a_childs_lanes_are_named_for_its_process():
    b = Builder()
    b.launch(b.queue(), (0, 5), (5, 50), thread=1, process=1)
    recording = b.recording(wall=60, processes=(Process(), Process(4711, "/opt/solver -n 3")))
    labels = [lane.label for lane in Timeline(analysis_of(recording).run).lanes]
    assert {"solver 4711", "solver 4711: queue 0"} <= set(labels)


def test_the_static_output_and_perfetto_show_the_functions(tmp_path):
    trace = trace_of(pooled())
    picture = base64.b64decode(re.search(r"base64,([^\"]+)", trace._repr_html_())[1]).decode()
    assert all(f">{text}<" in picture for text in ("host ≈", "data = load()", "parse", "work"))
    trace.to_perfetto(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    drawn = {e["name"]: e for e in events if e.get("cat") == "offload.function"}
    assert (drawn["parse"]["ts"], drawn["parse"]["dur"]) == (10_000, 20_000)
    assert drawn["parse"]["tid"] == drawn["load"]["tid"] != drawn["work"]["tid"]
