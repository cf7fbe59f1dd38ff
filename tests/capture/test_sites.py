import json
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

import offload_nb
from offload_nb.capture import ownership, sites
from offload_nb.model import MISSING, Calls, Recording, Site
from tests.capture.support import run_python

PACKAGE = Path(offload_nb.__file__).parent


@pytest.mark.parametrize(
    "filename",
    [__file__, "script.py", "<ipython-input-3-abc>", "<stdin>", str(PACKAGE / "demo.py")],
    ids=lambda filename: Path(filename).name,
)
def test_the_users_own_code(filename):
    assert ownership.is_user_file(filename)


@pytest.mark.parametrize(
    "filename",
    [
        np.__file__,
        cl.__file__,
        json.__file__,
        sites.__file__,
        f"{sysconfig.get_path('scripts')}/jupyter",
        "/usr/lib/python3/dist-packages/library.py",
        "<frozen importlib._bootstrap>",
        "<pyopencl invoker for 'add'>",
    ],
    ids=lambda filename: Path(filename).name,
)
def test_other_peoples_code(filename):
    assert not ownership.is_user_file(filename)


def test_two_compilations_of_one_cell_share_their_sites():
    assert not ownership.is_user_file("<first>")
    for filename in ("<first>", "<second>"):
        sites.name_cell(filename, "In[7]", "%%offload_time\nwork()")
    raw = Recording(
        calls=Calls(site=[1, MISSING, 0]), sites=(Site("<first>", 2), Site("<second>", 2))
    )
    recording = sites.resolve(raw)
    assert ownership.is_user_file("<first>")
    assert recording.sites == (Site("In[7]", 2),)
    assert recording.calls.site.tolist() == [0, MISSING, 0]
    assert recording.sources == {"In[7]": "%%offload_time\nwork()"}


def test_an_ordinary_cell_is_named_and_counted_as_the_editor_shows_it():
    script = r"""
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in (
    "import offload_nb as onb",
    "\n\ndef work():\n    with onb.region('step'): pass",
    "with onb.record() as recording: work()",
    "print(*recording.trace.regions[['file', 'line']].iloc[0])",
):
    shell.run_cell(cell, store_history=True).raise_error()
"""
    assert run_python("-c", script) == "In[2] 4\n"


def test_lines_of_a_long_code_are_pythons_own():
    seen = []

    def look():
        frame = sys._getframe(1)
        seen.append((sites.user_place(frame), ("long.py", frame.f_lineno)))

    for first in ("", "\n\n"):  # the second code may be given the address of the first
        exec(compile(first + "look()\nx = [1,\n  look()]\n" * 500, "long.py", "exec"), locals())
    assert len(seen) == 2000
    assert all(found == true for found, true in seen)
