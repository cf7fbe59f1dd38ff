import pyopencl as cl
import pytest

from tests.workgroups.workloads import Workloads


@pytest.fixture(autouse=True)
def native_recorder(monkeypatch):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", "native")


@pytest.fixture(scope="session")
def work(context):
    return Workloads(cl.CommandQueue(context))
