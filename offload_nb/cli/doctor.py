"""`offload-nb doctor`."""

import argparse

from offload_nb.capture.survey import checks


def main(options: argparse.Namespace) -> int:
    failed = False
    for check in checks():
        status = "FAIL" if check.fails else "ok" if check.ok else "warn"
        print(f"{status:<5}{check.name:<12}{check.detail}", flush=True)
        failed |= check.fails
        if check.fix:
            print(f"{'':<5}{'fix':<12}{check.fix}")
    return int(failed)
