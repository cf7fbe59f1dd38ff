import json
from dataclasses import replace

import pytest

import offload_nb as onb
from offload_nb.model import MISSING, Op, Phase, Recording, Totals
from offload_nb.views import wire
from offload_nb.views.trace.page import TracePage
from tests.build import MS, Builder, analysis_of
from tests.views.examples import crowded, log, many, pooled, serial


def untimed():
    b = Builder()
    q = b.queue()
    b.earlier(q, 5)
    b.launch(q, (0, 10), None, line=None)
    b.allocate((10, 12), 64, host_data=True)
    b.marker(q, (12, 13))
    b.finish(q, (13, 50))
    return b.recording()


RECORDINGS = {
    "serial": serial(),
    "crowded": crowded(),
    "pooled": pooled(),
    "binned": many(3_000),
    "untimed": untimed(),
    "host only": Recording(wall_ns=5),
    "no time at all": Recording(wall_ns=0),
    "log of sums": log(),
    "empty log": Recording(totals=Totals()),
    "log with events": replace(serial(), wall_ns=None, totals=log().totals),
    "undecodable name": serial(name="k\udcff", file="\udcff.py"),
}


def names(page, table, sort=None, **state):
    return [row["cells"][0] for row in page.table(table, state, sort, 0, 10)["rows"]]


@pytest.mark.parametrize("recording", RECORDINGS.values(), ids=RECORDINGS)
def test_every_answer_is_strict_json(recording):
    page = TracePage(analysis_of(recording, recording))
    summary = page.summary()
    state = {"phase": "kernel", "window": [0, 30], "site": 0, "kernel": 0}
    answers = [summary, page.prepare(0.01), page.frame([0, 40], 10, state), page.static_html()]
    answers += [page.breakdown([0, 40], metric) for metric in ("wall", "busy")]
    for name in [*summary["tables"], "runs"]:
        table = page.table(name, {}, None, 0, 10)
        assert table["rows"], f"the {name} panel would be empty"
        sorts = [[column["name"], True] for column in table["columns"] if column["sortable"]]
        answers += [page.table(name, state, sort, 0, 10) for sort in sorts]
    assert json.dumps(wire.pack(answers)[0], allow_nan=False, ensure_ascii=False).encode()


def test_tables_are_filtered_sorted_and_paged():
    page = TracePage(analysis_of(serial()))
    assert names(page, "commands", phase="kernel") == ["square", "total"]
    assert names(page, "commands", ["device_ms", False], phase="kernel") == ["total", "square"]
    assert names(page, "commands", window=[55 * MS, 61 * MS]) == ["clEnqueueReadBuffer", "total"]
    assert names(page, "kernels", window=[55 * MS, 61 * MS]) == ["total"]
    assert names(page, "waits", phase="kernel") == ["clFinish"]
    assert names(page, "lines", phase="upload") == ["In[1]:2"]
    last = page.table("commands", {}, None, 99, 3)
    assert (last["first"], last["total"], len(last["rows"])) == (3, 4, 1)


def test_a_table_is_not_filtered_by_what_its_own_rows_select():
    page = TracePage(analysis_of(serial()))
    kernel = page.table("kernels", {}, None, 0, 10)["rows"][1]["facts"]["kernel"]
    assert names(page, "kernels", kernel=kernel) == ["square", "total"]
    assert names(page, "commands", kernel=kernel) == ["total"]


def test_picking_a_wait_selects_the_commands_that_held_it_up():
    page = TracePage(analysis_of(serial()))
    wait = page.detail(MISSING, 1)["wait"]
    picked = page.selection({"pick": {"call": wait["row"], "command": MISSING}})
    assert (wait["name"], list(picked["name"])) == ("clFinish", ["square", "total"])


def test_a_long_file_is_listed_around_the_lines_that_made_calls():
    page = TracePage(analysis_of(serial(source="\n".join(["code"] * 500))))
    lines = page.source()["files"][0]["lines"]
    assert [line["number"] for line in lines] == list(range(1, 11))
    assert sum(lines[2]["split"]) == 30 * MS


def test_the_browser_can_ask_only_the_declared_questions():
    with pytest.raises(onb.OffloadError, match="cannot answer 'text'"):
        TracePage(analysis_of(serial())).answer([], "text", {})


def test_percentages_and_predictions_leave_out_the_profiler():
    b = Builder()
    b.launch(q := b.queue(), (0, 0), (0, 6 * MS))
    b.finish(q, (0, 6 * MS))
    b.call("fence", Op.OTHER, Phase.PROFILER, (10 * MS, 13 * MS), line=None)
    page = TracePage(analysis_of(b.recording()))
    summary = page.summary()
    assert "(60%)" in summary["verdict"]
    assert "6.00 ms (60%)" in page.static_html()
    assert (summary["costliest"]["line"]["share"], summary["runs"][0]["wall"]) == (0.6, 10 * MS)
    assert page.what_if({"kernel": 0.5})["ns"] == 7 * MS
    assert "half the kernel time, 7.00 ms (1.43×)" in page.text()


def test_a_card_charges_a_wait_with_no_more_than_its_own_time():
    b = Builder()
    kernel = b.launch(b.queue(), (0, 0), (0, 30 * MS))
    b.wait([kernel], (0, MS), error=-5)
    b.wait([kernel], (2 * MS, 30 * MS))
    detail = TracePage(analysis_of(b.recording())).detail(MISSING, kernel)
    command, wait = detail["command"], detail["wait"]
    assert (wait["start"], command["charged"], command["elsewhere"]) == (2 * MS, 28 * MS, MS)


def test_stepping_visits_every_command_in_order_of_start():
    page = TracePage(analysis_of(crowded()))
    for direction, instant in ((1, 0), (-1, 100 * MS)):
        visited = [MISSING]
        while step := page.neighbor(visited[-1], instant, direction):
            visited.append(step["command"])
        assert visited[1:] == [0, 3, 4, 1, 2][::direction]


def test_the_launch_of_a_graph_stands_for_all_its_commands():
    b = Builder()
    queue, call = b.queue(), b.call("graph", Op.ENQUEUE, Phase.LAUNCH, (0, 5))
    for i, ns in enumerate((10, 40, 20, 30)):
        b.command(queue, Phase.KERNEL, (50 * i + 5, 50 * i + 5 + ns), call=call, name=f"k{i}")
    b.kernels[1] = replace(b.kernels[1], full_name="void k1<float>(float*)")
    page = TracePage(analysis_of(b.recording(wall=200)))
    assert list(page.summary()["frame"]["lanes"][1]["command"]) == [MISSING]
    enqueued = page.detail(call, MISSING)["enqueued"]
    assert (enqueued["count"], [each["row"] for each in enqueued["longest"]]) == (4, [1, 3, 2])
    assert enqueued["longest"][0]["fullName"] == "void k1<float>(float*)"
