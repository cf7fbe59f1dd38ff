"""`offload-nb doctor`."""

import argparse

from offload_nb.capture.opencl.doctor import checks


def main(options: argparse.Namespace) -> int:
    failed = False
    for check in checks():
        print(f"{'ok' if check.ok else 'FAIL':<5}{check.name:<12}{check.detail}", flush=True)
        failed |= not check.ok
        if check.fix:
            print(f"{'':<5}{'fix':<12}{check.fix}")
    return int(failed)
