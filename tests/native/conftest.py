import pytest


@pytest.fixture(autouse=True)
def _native(monkeypatch):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", "native")
