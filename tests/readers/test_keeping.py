"""A log as people really keep it reads the same."""

import csv
import gzip
import io
import re
import textwrap

import pytest

from offload_nb import readers
from offload_nb.readers.parsing import quantities
from tests.readers.fixtures import EXPECTED, complaints, figures, recording_of, text_of

TABLES = [name for name in EXPECTED if name.endswith(".csv")]
PRINTED = [name for name in EXPECTED if name.endswith(".txt")]


def each_line(change):
    return lambda text: "\n".join(change(n, line) for n, line in enumerate(text.splitlines()))


CHANGES = {
    "program output": lambda text: f"step 1, loss 0.5\n1 2 3 4\n{text}\ndone in 3.2 s\n",
    "mpirun": each_line(lambda n, line: f"[1,0]<stdout>:{line}"),
    "srun": each_line(lambda n, line: f" 3: {line}"),
    "logger": each_line(lambda n, line: f"2031-05-06 10:00:{n % 60:02},{n:03} INFO [job] {line}"),
    "elapsed": each_line(lambda n, line: f"[{n * 1.5:9.3f}] {line}"),
    "line numbers": each_line(lambda n, line: f"{n:6}\t{line}"),
    "comment": each_line(lambda n, line: f"# {line}".rstrip()),
    "colour": each_line(lambda n, line: f"\x1b[1;32m{line}\x1b[0m"),
    "collapsed": each_line(lambda n, line: " ".join(line.split())),
    "tabs": lambda text: re.sub("  +", "\t", text),
    "only tabs": lambda text: re.sub(" +", "\t", text),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "unbreakable spaces": lambda text: text.replace(" ", "\xa0"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changes_of_form_change_nothing(change):
    for name in EXPECTED:
        recording = recording_of(CHANGES[change](text_of(name)))
        assert recording.totals == recording_of(text_of(name)).totals, name
        assert not complaints(recording), name


@pytest.mark.parametrize("name", PRINTED)
def test_wrapped_lines(name):
    cut = each_line(lambda n, line: "\n".join(re.findall(".{1,80}", line)))
    folded = each_line(
        lambda n, line: textwrap.fill(line, 100, break_long_words=False, break_on_hyphens=False)
    )
    for wrap in (cut, folded):
        assert figures(recording_of(wrap(text_of(name)))) == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_several_reports_add_up(name):
    format, *values = EXPECTED[name]
    doubled = (format, *(value and 2 * value for value in values))
    ranks = each_line(lambda n, line: f"10:00:{n % 60:02} [0] {line}\n10:01:{n % 60:02} [1] {line}")
    for text in (text_of(name) * 2, ranks(text_of(name))):
        assert figures(recording_of(text)) == doubled


# Neither of these marks where a run begins, so several read as one long run.
@pytest.mark.parametrize(
    "name", sorted(set(EXPECTED) - {"h_trace.txt", "offload_report_1_old.txt"})
)
def test_the_number_of_reports_is_noted(name):
    def counted(text):
        return [note for note in recording_of(text).notes if "added up" in note]

    assert not counted(text_of(name))
    assert counted(text_of(name) * 3) == ["The file holds 3 reports, which are added up."]


def test_a_second_tool_is_named_and_not_added():
    recording = recording_of(text_of("gfx.txt") + text_of("nvprof_summary.txt"))
    assert figures(recording) == EXPECTED["gfx.txt"]
    assert "The nvprof report at line 20 is left out" in complaints(recording)[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "latin-1"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(encoding, pack):
    for name in ("gfx.txt", "chrome.json"):
        data = pack(f"durée: 3\n{text_of(name)}".encode(encoding))
        assert figures(readers.read(io.BytesIO(data)).runs[0].recording) == EXPECTED[name]


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), ("\t", "."), (",", ",")])
def test_saved_again_by_a_spreadsheet(delimiter, mark):
    for name in [*TABLES, "intercept.txt", "cl_tracer.txt"]:
        rows = list(csv.reader(io.StringIO(text_of(name))))
        width, saved = max(map(len, rows)) + 1, io.StringIO()
        for row in rows:
            cells = [c.replace(".", mark) if quantities.is_number(c.strip()) else c for c in row]
            csv.writer(saved, delimiter=delimiter).writerow(cells + [""] * (width - len(row)))
        recording = recording_of(saved.getvalue())
        assert figures(recording) == EXPECTED[name], name
        assert not complaints(recording), name


def test_columns_are_found_by_name():
    text = "calls,Remark,TOTALDURATIONNS,name\n2,slow,500,relax\n1,,250,advance\n3,,750,Total\n"
    assert [(k.name, k.total_ns, k.count) for k in recording_of(text).totals.kernels] == [
        ("relax", 500, 2),
        ("advance", 250, 1),
    ]


def test_columns_in_reverse():
    rows = csv.reader(io.StringIO(text_of("nvprof_summary.csv")))
    saved = io.StringIO()
    csv.writer(saved).writerows(row[::-1] for row in rows)
    assert figures(recording_of(saved.getvalue())) == EXPECTED["nvprof_summary.csv"]


def test_a_locale_that_swaps_points_and_commas():
    swap = str.maketrans(".,", ",.")
    text = re.sub(r"\d[\d.,]*\d", lambda m: m[0].translate(swap), text_of("nsys_summary.txt"))
    assert figures(recording_of(text)) == EXPECTED["nsys_summary.txt"]


def test_timestamps_that_a_spreadsheet_rounded_give_no_timeline():
    recording = recording_of(re.sub(r"91\d{14}", "9.1E+15", text_of("rocprof_v1.csv")))
    assert figures(recording) == EXPECTED["rocprof_v1.csv"]
    assert len(recording.commands) == 0
    assert any("spreadsheet" in note for note in recording.notes)


@pytest.mark.parametrize(
    ("text", "mark", "ns"),
    [
        ("1,234", ".", 1_234_000),
        ("1,234", ",", 1234),
        ("0,234", ".", 234),
        ("1.234.567", ".", 1_234_567_000),
        ("1 234,5", ".", 1_234_500),
        ("12,34,567", ".", 1_234_567_000),
        ("2.5e+03", ".", 2_500_000),
        ("1.5ms", ".", 1_500_000),
        ("1700000000000000.001", ".", 1_700_000_000_000_000_001),
    ],
)
def test_numbers(text, mark, ns):
    assert quantities.nanoseconds(text, "us", mark) == ns


@pytest.mark.parametrize("text", ["", "-1", "nan", "1,2,3", "1..2", "1e999", "5KB", "9" * 30])
def test_what_is_no_time(text):
    with pytest.raises(ValueError, match=r"^"):
        quantities.nanoseconds(text, "us")
