"""`offload-nb demo`."""

import argparse

from offload_nb import demo


def main(options: argparse.Namespace) -> int:
    print(demo.profile())
    return 0
