import os
import signal

from hypothesis import settings
from xdist.scheduler import LoadFileScheduling

pytest_plugins = ["tests.opencl", "tests.shells"]

# Child processes inherit this, so that no test measures ceilings or caches them unasked.
os.environ["OFFLOAD_NB_CEILINGS"] = "0"

# A script's background job starts with SIGINT ignored, and would hand that down to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class _Scheduling(LoadFileScheduling):
    """The browser's tests go to one worker, so that Chromium and JupyterLab start only once."""

    def _split_scope(self, nodeid):
        return "browser" if nodeid.startswith("tests/browser/") else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return _Scheduling(config, log) if config.getvalue("dist") == "loadfile" else None
