import asyncio

import pytest
from hypothesis import settings

pytest_plugins = ["tests.opencl", "tests.shells"]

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
