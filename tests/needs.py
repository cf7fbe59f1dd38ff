"""Tests that need more than Python and gcc skip on a machine without it, but never in CI."""

import os

import pytest


def require(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
