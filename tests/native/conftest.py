import pytest


@pytest.fixture(autouse=True)
def _native(monkeypatch):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", "native")


@pytest.fixture(params=["queue", "profiling_queue"])
def any_queue(request):
    return request.getfixturevalue(request.param)
