"""Damaged and hostile input: a note, or a clear error, and never anything else."""

import gzip
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import offload_nb as onb
from offload_nb import storage
from offload_nb.analysis.trace import TABLES
from offload_nb.readers import source
from offload_nb.readers.formats import FORMATS
from tests.readers.fixtures import EXPECTED, LOGS, recording_of, text_of, trace_of

SPLINTERS = [
    *'\n\t ,;:"[]{}()<>-.e%|#\\\0\ud800\u0663',
    *("9" * 18, "9" * 5000, "1e999", "-1", "nan", "null", "true", "0", "...", "\\ud800"),
]


def outcome(text):
    """The totals and what was said about them."""
    try:
        recording = recording_of(text)
    except onb.OffloadError as error:
        return None, str(error)
    return recording.totals, " ".join(recording.notes)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_spoilt_figure_is_reported_with_its_line(name):
    lines, (totals, _) = text_of(name).split("\n"), outcome(text_of(name))
    spoilt = 0
    for at, line in enumerate(lines):
        figures = list(re.finditer(r"(?<![\w.\[])[0-9][0-9.]*", line))
        for figure in {*figures[:3], *figures[-1:]}:
            changed = f"{line[: figure.start()]}?{line[figure.start() + 1 :]}"
            found, said = outcome("\n".join([*lines[:at], changed, *lines[at + 1 :]]))
            if found is None or found.phases != totals.phases:
                assert f"line {at + 1}" in said, changed
                spoilt += 1
    assert spoilt


@pytest.mark.parametrize(
    ("name", "header"), [("nsys_summary.txt", "Instances     Avg"), ("intercept.txt", "Function")]
)
def test_rows_that_lost_their_header_are_reported(name, header):
    lines = text_of(name).split("\n")
    at = max(n for n, line in enumerate(lines) if header in line)
    lines[at] = ""
    assert re.search(rf"line ({at + 2}|{at + 3}),", outcome("\n".join(lines))[1])


def test_many_unreadable_rows_make_few_notes():
    recording = recording_of(text_of("nsys_kernels.csv") + "1.0,?,1,1,1,1,1,1,k\n" * 500)
    assert "Also unreadable and left out: line 9 to 503." in recording.notes


def test_a_cut_chrome_trace_gives_what_it_has():
    text = text_of("chrome.json")
    totals, said = outcome(text[: text.index("gpu_user_annotation")])
    assert totals.kernels[0].total_ns == 40_125
    assert "Could not read line 10" in said


def test_a_broken_event_costs_only_itself():
    text = text_of("chrome.json").replace("aten::mul", 'a"b').replace('"bytes": 8', '"rate": inf')
    recording = recording_of(text)
    assert len(recording.commands) == 3
    assert recording.notes[0].startswith("Could not read line 4,")


@pytest.mark.parametrize("text", ["", "hello\n", '{"a": 1}', "Total (MB)"])
def test_an_unknown_format_lists_the_known_ones(text):
    with pytest.raises(onb.OffloadError) as error:
        trace_of(text)
    assert all(format.title in str(error.value) for format in FORMATS)


def test_what_is_not_a_log_file(tmp_path):
    onb.read_log(LOGS / "gfx.txt").save(tmp_path / "saved")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(text_of("gfx.txt").encode())[:-20])
    (tmp_path / "utf16").write_bytes(text_of("gfx.txt").encode("utf-16"))
    with (tmp_path / "utf16").open(encoding="utf-8") as wrongly_opened:
        for file, advice in [
            (tmp_path / "absent", "Check the path"),
            (tmp_path, "Check the path"),
            (tmp_path / "saved", "with load"),
            (tmp_path / "cut.gz", "cut short"),
            (wrongly_opened, "'rb'"),
            (text_of("gfx.txt"), "StringIO"),
            (3, "a path or an open file"),
        ]:
            with pytest.raises(onb.OffloadError, match=advice):
                onb.read_log(file)


def test_limits_of_size(monkeypatch, tmp_path):
    monkeypatch.setattr(source, "MAX_BYTES", 1 << 20)
    large = b" " * (2 << 20)
    (tmp_path / "large").write_bytes(large)
    for file in (tmp_path / "large", io.BytesIO(large), io.BytesIO(gzip.compress(large))):
        with pytest.raises(onb.OffloadError, match="over the limit of 1 MiB"):
            onb.read_log(file)


def test_limit_of_nesting():
    with pytest.raises(onb.OffloadError, match="nested too deeply"):
        trace_of('{"traceEvents": [' + "[" * 200_000 + "]" * 200_000 + "]}")


def test_sums_too_large_for_the_tables():
    with pytest.raises(onb.OffloadError, match="more than can be true"):
        trace_of("Name,Calls,TotalDurationNs\n" + f"k,1,{1 << 61}\n" * 4)


@st.composite
def mutants(draw):
    text = text_of(draw(st.sampled_from(list(EXPECTED))))
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 4)):
        pieces = re.split(random.choice([r"(\n)", r"([0-9.]+)", r"(\W)"]), text)
        at = random.randrange(len(pieces))
        other = random.choice([*random.choices(SPLINTERS, k=2), random.choice(pieces), ""])
        pieces[at] = random.choice([other, pieces[at] + other])
        text = "".join(pieces[: at + 1] if random.random() < 0.05 else pieces)
    return text


@settings(max_examples=200)
@given(mutants())
def test_a_mutant_is_read_or_refused(text):
    totals, said = outcome(text)
    assert said if totals is None else all((timer.ns or 0) >= 0 for timer in totals.timers)


@settings(max_examples=20)
@given(mutants())
def test_a_mutant_that_is_read_has_its_tables_and_report_and_saves(text):
    try:
        trace = trace_of(text)
    except onb.OffloadError:
        return
    assert all(trace._analysis.table(name) is not None for name in TABLES)
    assert trace.verdict.split()[0] in str(trace)
    saved = io.BytesIO()
    storage.write(trace._data, saved)
    saved.seek(0)
    assert storage.read(saved, "saved").runs[0].recording.totals == recording_of(text).totals
