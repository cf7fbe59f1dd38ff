import pytest

from tests.build import Builder


@pytest.fixture
def b():
    return Builder()
