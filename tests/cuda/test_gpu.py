"""Real frameworks on an NVIDIA GPU. CUPTI's state lasts, so each case has a process of its own."""

import os
import subprocess
import sys

import pytest

from offload_nb.capture.cuda import driver
from tests.cuda.gpu_cases import CASES

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not driver.is_installed(), reason="needs an NVIDIA GPU"),
]


@pytest.mark.parametrize("case", CASES)
def test_on_a_gpu(case, tmp_path):
    caches = ("CUPY_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")
    environment = dict.fromkeys(caches, str(tmp_path)) | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-m", "tests.cuda.gpu_cases", case],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=170,
    )
    assert done.returncode == 0, done.stdout + done.stderr
