"""Each check against the table of answers. `ANSWER_REPEATS=20` grades each that many times."""

import os
import re

import numpy as np
import pytest

from offload_nb import workshop
from tests.workshop.answers import RIGHT, UNTOUCHED, WRONG
from tests.workshop.lessons import answer, cell, grade

REPEATS = int(os.environ.get("ANSWER_REPEATS", "1"))


def rows(table):
    return [
        pytest.param(exercise, row, id=f"{exercise}: {style}")
        for exercise, styles in table.items()
        for style, row in styles.items()
    ]


def assert_passes(exercise, value):
    assert grade(exercise, value).startswith("Passed: ")


def assert_refused(exercise, value, pattern):
    told = grade(exercise, value)
    assert re.fullmatch("Not yet: .+\nHint: .+", told)
    assert re.search(pattern, told, re.DOTALL)


@pytest.mark.parametrize(
    "recorder", ["native", pytest.param("portable", marks=pytest.mark.slow)], indirect=True
)
@pytest.mark.parametrize(("exercise", "pattern"), UNTOUCHED.items(), ids=UNTOUCHED)
def test_the_exercise_fails_and_its_solution_passes(exercise, pattern, recorder):
    for _ in range(REPEATS):
        assert_refused(exercise, answer(exercise, cell(exercise, "exercise")), pattern)
        assert_passes(exercise, answer(exercise, {}))


@pytest.mark.slow
@pytest.mark.parametrize(("exercise", "code"), rows(RIGHT))
def test_a_right_answer_passes(exercise, code):
    for _ in range(REPEATS):
        assert_passes(exercise, answer(exercise, code))


@pytest.mark.slow
@pytest.mark.parametrize(("exercise", "row"), rows(WRONG))
def test_a_wrong_answer_is_told_what_is_wrong(exercise, row):
    code, pattern = row
    for _ in range(REPEATS):
        assert_refused(exercise, answer(exercise, code), pattern)


def test_work_that_an_earlier_cell_left_running_is_not_the_answers():
    simulate = answer("wait-once", {})
    names = simulate.__globals__
    names["advance"](names["queue"], (64,), (64,), names["states"].data, 500_000)
    assert_passes("wait-once", simulate)


@pytest.mark.parametrize("exercise", ["read-a-wait", "read-a-log"])
def test_naming_a_phase(exercise):
    for right in ("upload", " Upload", "uploads", "upload_ms"):
        assert_passes(exercise, right)
    for wrong in ("kernel", "latency", "download"):
        assert_refused(exercise, wrong, wrong)
    for unknown in ("transfers", "copyin", "?", 3, None, np.zeros(2)):
        assert_refused(exercise, unknown, "Hint: .*upload, download")


def test_the_best_case():
    light = workshop.recorded("light")
    best = light.what_if({"kernel": 0})
    by_hand = 1 / (1 - light.kernels.total_ms.sum() / light.wall_ms)
    for right in (best.speedup, np.float32(best.speedup), round(by_hand, 3), 1):
        assert_passes("best-case", right)
    for wrong, pattern in [
        (0.99, "slower"),
        (True, "not a number"),
        (None, "not a number"),
        (float("nan"), "not a number"),
        (np.zeros(2), "not a number"),
        (best, "take its .speedup"),
        (float("inf"), "not the most"),
        (1.01, "not the most"),
        (light.what_if({"transfer": 0}).speedup, "not the most"),
    ]:
        assert_refused("best-case", wrong, pattern)


def test_a_function_that_was_called_too_soon():
    assert_refused("one-batch", np.zeros(3), "without calling it")
