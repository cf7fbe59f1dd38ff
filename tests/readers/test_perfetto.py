"""The Perfetto export: its lanes and flows, and reading it back."""

import itertools
import json
from decimal import Decimal

import pytest

import offload_nb as onb
from offload_nb.model import Run, TraceData
from offload_nb.model.tracks import pack
from tests.build import Builder
from tests.readers.fixtures import LOGS, busy_ms, trace_of
from tests.views import examples

NAME = 'a "kernel"\n</script>'


@pytest.fixture
def trace():
    """Three kernels that cross on an out-of-order queue, an upload, and an untimed command."""
    b = Builder()
    q = b.queue(in_order=False)
    b.upload(q, (0, 900), run=(100, 801), bytes=64, blocking=True, line=2)
    b.launch(q, (1000, 1100), run=(1200, 3000), name=NAME, line=3)
    b.launch(q, (1100, 1100), run=(2000, 4000), line=4)
    b.launch(q, (1100, 1300), run=(3000, 5001), line=4)
    b.launch(q, (1300, 1400), run=None, line=5)
    b.finish(q, (1400, 5200), line=6)
    return onb.Trace(TraceData((Run(b.recording(wall=6000)),), label="crossing"))


def export(trace, tmp_path):
    trace.to_perfetto(tmp_path / "trace.json")
    return json.loads((tmp_path / "trace.json").read_text(), parse_float=Decimal)


def tracks_of(document):
    events = document["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    return {
        name: [e for e in events if e["ph"] == "X" and e["tid"] == tid]
        for tid, name in names.items()
    }


def test_spans_that_overlap_get_named_tracks_of_their_own(trace, tmp_path):
    tracks = tracks_of(export(trace, tmp_path))
    assert [span["name"] for span in tracks["queue 0"]][1:] == [NAME, "k"]
    assert [(span["ts"], span["dur"]) for span in tracks["queue 0 (2)"]] == [(2, 2)]
    assert sum(span["dur"] for span in tracks["ledger"]) == 6
    for spans in tracks.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(spans))


def test_device_memory_is_a_counter(tmp_path):
    events = export(examples.trace_of(examples.allocating()), tmp_path)["traceEvents"]
    counts = [(e["ts"], e["args"]["bytes"] >> 20) for e in events if e["ph"] == "C"]
    assert counts == [(10_000, 32), (40_000, 128), (70_000, 96)]


def test_flows_lead_from_each_call_to_its_command(trace, tmp_path):
    events = export(trace, tmp_path)["traceEvents"]
    spans = {(e["tid"], e["ts"]): e for e in events if e["ph"] == "X"}
    ends = {(e["id"], e["ph"]): spans[e["tid"], e["ts"]] for e in events if e["ph"] in "sf"}
    flows = [(ends[flow, "s"], ends[flow, "f"]) for flow in sorted({flow for flow, _ in ends})]
    assert [(call["args"]["source"], command["ts"] * 1000) for call, command in flows] == [
        ("In[1]:2", 100),
        ("In[1]:3", 1200),
        ("In[1]:4", 2000),
        ("In[1]:4", 3000),
    ]


@pytest.mark.parametrize("log", [None, "h_time.txt", "chrome.json"])
def test_it_reads_back_with_the_same_tables(trace, log, tmp_path):
    trace = onb.read_log(LOGS / log) if log else trace
    assert tracks_of(export(trace, tmp_path))
    back = onb.read_log(tmp_path / "trace.json")
    assert (back.label, back.wall_ms, back.verdict) == (trace.label, trace.wall_ms, trace.verdict)
    for table in ("phases", "calls", "commands", "kernels", "lines", "regions", "timers"):
        assert getattr(back, table).equals(getattr(trace, table)), table


def test_its_events_alone_read_as_a_log(trace, tmp_path):
    trace.to_perfetto(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    back = trace_of(json.dumps(events))
    assert back.wall_ms is None
    assert busy_ms(back)["kernel"] == pytest.approx(0.005801)
    assert back.phases.bytes["upload"] == 64


def test_a_damaged_export_is_refused(trace, tmp_path):
    document = export(trace, tmp_path)
    for saved in (document["offload_nb_saved"][:400], "é"):
        with pytest.raises(onb.OffloadError, match="damaged"):
            trace_of(json.dumps({"offload_nb_saved": saved}, ensure_ascii=False))


def test_packing_takes_the_lowest_free_track():
    assert list(pack([(0, 10), (1, 3), (2, 20), (3, 4), (10, 11), (10, 12)])) == [0, 1, 2, 1, 0, 1]
