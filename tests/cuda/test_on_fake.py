"""The fake libraries would stay in this process for good, so their tests run in another."""

from pathlib import Path

from tests.shells import python


def test_the_recorder_on_a_fake_cupti():
    tests = Path(__file__).with_name("on_fake.py")
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", tests, cwd=tests.parents[2])
    assert done.returncode == 0, done.stdout + done.stderr
