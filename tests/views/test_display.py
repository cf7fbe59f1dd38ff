import json
from unittest.mock import Mock

import numpy as np
import pytest

import offload_nb as onb
from offload_nb.analysis import formatting
from offload_nb.views import static
from offload_nb.views.notebook import open_widgets
from offload_nb.views.trace.page import TracePage
from tests.build import MS, analysis_of
from tests.views.examples import HOSTILE, crowded, hostile, many, serial, trace_of

LONG = "'語" * 50_000


@pytest.fixture
def widget():
    made = trace_of(serial()).widget()
    yield made
    made.close()


def test_outside_a_kernel_show_prints_the_report(capsys):
    trace = trace_of(serial())
    trace.show()
    assert capsys.readouterr().out == f"{trace}\n"


def test_the_static_output_carries_the_report_and_the_notes():
    analysis = analysis_of(serial(notes=("Releases were not seen.",)))
    output = static.output(TracePage(analysis))
    assert output["text/plain"] == TracePage(analysis).text()
    for expected in (analysis.verdict, formatting.millis(40), "Releases were not seen.", "<img"):
        assert expected in output["text/html"]


def test_the_text_of_a_very_long_trace_stops_after_the_ledger():
    analysis = analysis_of(many(250_000))
    lines = TracePage(analysis).static_text().splitlines()
    assert analysis.verdict in lines[0]
    assert any(line.startswith("kernel") and "250,000" in line for line in lines)
    assert lines[-1] == static.CUT_SHORT


@pytest.mark.parametrize(
    "recording",
    [
        many(100_000),
        crowded(200),
        serial(name=LONG, file=LONG, notes=tuple(LONG[i:] for i in range(9))),
    ],
    ids=["many commands", "many queues", "long text"],
)
def test_an_output_stays_under_60_kb_with_its_widget(recording):
    trace = trace_of(recording, label=LONG)
    output, widget = static.output(TracePage(analysis_of(recording, label=LONG))), trace.widget()
    saved = json.dumps([output, widget.get_state(), widget.layout.get_state()], ensure_ascii=False)
    widget.close()
    assert len(output["text/html"].encode()) <= static.MAX_BYTES
    assert len(saved.encode()) < 57_000


def test_an_exported_file_holds_users_text_only_as_text(tmp_path):
    hostile().to_html(tmp_path / "view.html")
    html = (tmp_path / "view.html").read_text()
    assert "&lt;img src=x" in html
    assert HOSTILE[:10] not in html
    assert html.count("</script>") == 2


def test_exporting_to_a_missing_folder_names_it(tmp_path):
    with pytest.raises(onb.OffloadError, match="no folder"):
        trace_of(serial()).to_html(tmp_path / "absent" / "view.html")


def test_phase_and_window_narrow_the_selection_and_can_be_observed(widget):
    seen = []
    widget.observe(lambda change: seen.append(change["new"]), ["phase", "window"])
    assert len(widget.selection) == 4
    widget.phase = "kernel"
    widget.window = np.array([55e6, 80e6])
    assert seen == ["kernel", (55 * MS, 80 * MS)]
    assert list(widget.selection["name"]) == ["total"]


def test_a_change_from_the_browser_keeps_the_command_clicked_with_it(widget):
    widget.set_state({"_state": {"pick": {"call": 0, "command": 0}}, "phase": "download"})
    assert list(widget.selection["phase"]) == ["upload"]


def test_setting_a_trait_lets_go_of_the_clicked_command(widget):
    widget.set_state({"_state": {"pick": {"call": 0, "command": 0}}})
    assert list(widget.selection["phase"]) == ["upload"]
    widget.phase = "download"
    assert list(widget.selection["phase"]) == ["download"]


@pytest.mark.parametrize(
    ("trait", "value"),
    [("phase", "kernal"), ("phase", 3)]
    + [("window", w) for w in (5, "ab", (1,), (2, 1), (-1, 5), (0, np.nan), (0, None))],
)
def test_a_value_that_selects_nothing_is_refused(widget, trait, value):
    with pytest.raises(onb.OffloadError, match="or None"):
        setattr(widget, trait, value)
    assert getattr(widget, trait) is None


def request(number, cell=None, deleted=()):
    return {"header": {"msg_id": number}, "metadata": {"cellId": cell, "deletedCells": deleted}}


def test_widgets_are_closed_when_their_cell_is_run_again_or_deleted():
    kept, widgets = open_widgets.OpenWidgets(), [Mock() for _ in range(5)]
    requests = [request(1, "a"), request(1, "a"), request(2, "b"), request(3, "a")]
    for widget, each in zip(widgets, requests, strict=False):
        kept.add(widget, each)
    assert not any(widget.close.called for widget in widgets)
    widgets[3].when_restored.call_args.args[0]()
    assert [widget.close.called for widget in widgets] == [True, True, False, False, False]
    kept.add(widgets[4], request(4, "c", deleted=["b"]))
    widgets[4].when_restored.call_args.args[0]()
    assert [widget.close.called for widget in widgets] == [True, True, True, False, False]


def test_without_cell_ids_the_oldest_widgets_are_closed():
    kept, widgets = open_widgets.OpenWidgets(), [Mock() for _ in range(open_widgets.CAPACITY + 3)]
    for number, widget in enumerate(widgets):
        kept.add(widget, request(number))
    assert [widget.close.called for widget in widgets] == [True] * 3 + [
        False
    ] * open_widgets.CAPACITY


def test_without_word_from_the_browser_outdated_widgets_are_the_first_to_close():
    kept, widgets = open_widgets.OpenWidgets(), [Mock() for _ in range(open_widgets.CAPACITY + 2)]
    for number, widget in enumerate(widgets):
        kept.add(widget, request(number, "rerun" if number else "kept"))
    assert [i for i, widget in enumerate(widgets) if widget.close.called] == [1, 2]


def test_names_are_cut_anywhere_but_where_they_differ():
    names = [f"gpu-partition-node{i}.example.org" for i in (17, 18)]
    assert static.cut_names(names, 14) == ["gpu-pa…node17…", "gpu-pa…node18…"]


def test_backticks_in_a_note_become_code_and_nothing_else_does():
    assert static.prose("Use `<b>` <i>") == "Use <code>&lt;b&gt;</code> &lt;i&gt;"
