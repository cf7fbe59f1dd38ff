"""`offload-nb demo`."""

import argparse

from offload_nb import demo
from offload_nb.cli.install_cpu import ensure_device


def main(options: argparse.Namespace) -> int:
    ensure_device()
    print(demo.profile())
    return 0
