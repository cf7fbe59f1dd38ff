import pytest

pytest.register_assert_rewrite("tests.capture.support")


@pytest.fixture(params=["queue", "profiling_queue"])
def any_queue(request):
    return request.getfixturevalue(request.param)
