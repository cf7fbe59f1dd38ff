"""Processes that are given the same output file."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import offload_nb as onb
from offload_nb.running import ranks
from tests.shells import python


@pytest.fixture(autouse=True)
def _no_launcher(monkeypatch):
    for name in (*ranks.RANK_VARIABLES, "LOCAL_RANK"):
        monkeypatch.delenv(name, raising=False)


def writing(text):
    return lambda path: path.write_text(text)


def contents(folder):
    return sorted(path.read_text() for path in folder.iterdir())


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        *[({name: "3", "SLURM_PROCID": "0"}, "3") for name in ("PMI_ID", "RANK", "PALS_RANKID")],
        ({"FLUX_TASK_RANK": "3"}, "3"),
        ({"MV2_COMM_WORLD_RANK": "3"}, "3"),
        ({"PMIX_RANK": "1", "RANK": "9", "LOCAL_RANK": "1"}, "9"),
        ({"PMIX_RANK": "1", "RANK": "9"}, "1"),
        ({"RANK": "../captain"}, None),
    ],
)
def test_the_innermost_launcher_gives_the_rank(monkeypatch, environment, expected):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert ranks.rank() == expected


def test_a_second_run_replaces_the_file_and_says_nothing(tmp_path, capsys):
    for text in ("first", "second"):
        ranks.Output(tmp_path / "t").write(writing(text))
    assert (contents(tmp_path), capsys.readouterr().err) == (["second"], "")


def test_runs_that_overlap_lose_nothing_though_they_know_no_rank(tmp_path, capsys):
    (tmp_path / "t").write_text("an earlier run")
    outputs = [ranks.Output(tmp_path / "t") for _ in range(3)]
    for output, text in zip(outputs, "abc", strict=True):
        output.write(writing(text))
    assert contents(tmp_path) == ["a", "b", "c"]
    said = capsys.readouterr().err
    assert all(str(path) in said for path in tmp_path.iterdir())


def test_a_file_that_is_being_written_is_taken(tmp_path):
    first, second = ranks.Output(tmp_path / "t"), ranks.Output(tmp_path / "t")
    first.write(lambda path: (second.write(writing("b")), path.write_text("a")))
    assert contents(tmp_path) == ["a", "b"]


def test_the_claim_of_a_killed_process_lapses(tmp_path):
    (tmp_path / ".t.claim").touch()
    os.utime(tmp_path / ".t.claim", (1, 1))
    ranks.Output(tmp_path / "t").write(writing("a"))
    assert [path.name for path in tmp_path.iterdir()] == ["t"]


def test_the_magic_spares_a_file_written_while_its_cell_ran(shell, tmp_path):
    path = tmp_path / "t.offload"
    shell.run_cell(f"%offload_time -q --save {path} open({str(path)!r}, 'w').write('theirs')")
    (ours,) = tmp_path.glob("t-*.offload")
    assert (path.read_text(), len(onb.load(ours).runs)) == ("theirs", 1)


def run(folder, *flags, **environment):
    return python("-m", "offload_nb", "run", *flags, folder / "main.py", **environment)


@pytest.mark.slow
def test_ranks_that_run_in_turn_keep_their_files_job_after_job(tmp_path):
    (tmp_path / "main.py").touch()
    flags = ("--save", tmp_path / "t.offload", "--html", tmp_path / "t.html")
    said = [run(tmp_path, *flags, PMI_ID=rank).stderr for rank in "0110"]
    assert ["t-rank1.offload" in text for text in said] == [False, True, True, False]
    labels = {path.name: onb.load(path).label for path in tmp_path.glob("*.offload")}
    assert labels == {"t.offload": "rank 0", "t-rank1.offload": "rank 1"}
    assert {path.name for path in tmp_path.glob("*.html")} == {"t.html", "t-rank1.html"}


@pytest.mark.slow
def test_ranks_of_an_unknown_launcher_each_get_a_file(tmp_path):
    (tmp_path / "main.py").write_text("""\
import os, pathlib, time
here = pathlib.Path(__file__).parent
(here / f"{os.getpid()}.ready").touch()
while len(list(here.glob("*.ready"))) < 3:
    time.sleep(0.01)
""")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: run(tmp_path, "--save", tmp_path / "t-{rank}.offload"), range(3)))
    assert len([onb.load(path) for path in tmp_path.glob("*.offload")]) == 3
