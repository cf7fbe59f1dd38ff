"""Finding drivers without starting them, what was fetched from them before, and their habits."""

import subprocess
from pathlib import Path

import pyopencl as cl
import pytest

from tests.capture.support import run_python
from tests.needs import require

HERE = Path(__file__).parent


def check(name, *arguments, **environment):
    assert run_python("-m", "tests.native.fresh", name, *arguments, **environment) == "passed\n"


@pytest.fixture(scope="module")
def fake(tmp_path_factory):
    """A folder with the fake driver, its ICD file, and a loader without layers."""
    folder = tmp_path_factory.mktemp("fake")
    sources = {"libfake.so": "../capture/fake_driver.c", "libOpenCL.so.1": "plain_loader.c"}
    for library, source in sources.items():
        command = ["gcc", "-shared", "-fPIC", HERE / source, "-o", folder / library, "-ldl"]
        subprocess.run(command, check=True)
    (folder / "fake.icd").write_text(f"{folder / 'libfake.so'}\n")
    return folder


@pytest.fixture
def wheel():
    require(any(Path(cl.__file__).parent.glob(".libs/libpocl*")), "the cpu extra")


@pytest.mark.parametrize(
    "name",
    [
        "a_recording_starts_no_driver",
        "a_driver_that_the_code_starts_is_recorded",
        "a_driver_that_starts_unseen_is_noted",
        "a_second_loader_is_recorded_too",
        "objects_made_before_another_loader_started_are_recorded",
    ],
)
def test_starting(name, tmp_path):
    check(name, tmp_path)


@pytest.mark.usefixtures("wheel")
def test_a_driver_that_is_only_loaded_stays_unstarted():
    check("a_driver_that_is_only_loaded_stays_unstarted")


def test_a_loader_without_layers_is_recorded(fake):
    check(
        "a_loader_without_layers_is_recorded",
        fake / "libOpenCL.so.1",
        OCL_ICD_VENDORS=str(fake),
        OCL_ICD_FILENAMES="",
        PLAIN_LOADER_DRIVER=str(fake / "libfake.so"),
    )


@pytest.mark.usefixtures("wheel")
def test_an_old_platform_is_left_out_with_a_note(fake):
    check(
        "an_old_platform_is_left_out_with_a_note",
        OCL_ICD_VENDORS=str(fake),
        FAKE_DRIVER_FAULT="old",
        PYOPENCL_CTX="portable",
    )


@pytest.mark.parametrize(
    "name",
    [
        "an_extension_function_held_as_a_pointer_keeps_its_place",
        "an_extension_function_held_as_an_integer_keeps_its_place",
        "an_extension_function_that_nobody_holds_costs_nothing",
    ],
)
def test_extension_functions(name, fake):
    check(name, OCL_ICD_VENDORS=str(fake), PYOPENCL_NO_CACHE="1")


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ("dropped context", "a_dropped_context_is_named"),
        ("unqueued markers", "earlier_work_is_not_dispatch"),
    ],
)
def test_the_habits_of_intels_driver(fault, name, fake):
    check(name, OCL_ICD_VENDORS=str(fake), FAKE_DRIVER_FAULT=fault, PYOPENCL_NO_CACHE="1")
