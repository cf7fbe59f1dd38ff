import asyncio
import os

import pytest
from hypothesis import settings

pytest_plugins = ["tests.opencl", "tests.shells"]

# Child processes inherit this, so that no test measures ceilings or caches them unasked.
os.environ["OFFLOAD_NB_CEILINGS"] = "0"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_loop_of_playwrights(request):
    """Its event loop counts as running for as long as the shared browser is open."""
    loop = asyncio._get_running_loop()
    if loop is None or "browser" in request.fixturenames:
        yield
        return
    asyncio._set_running_loop(None)
    yield
    asyncio._set_running_loop(loop)
