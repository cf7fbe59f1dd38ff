"""`offload-nb doctor`."""

import argparse

from offload_nb.capture.doctor import checks


def main(options: argparse.Namespace) -> int:
    failed = False
    for check in checks():
        print(f"{'ok' if check.ok else 'FAIL':<5}{check.name:<12}{check.detail}", flush=True)
        if not check.ok:
            print(f"{'':<5}{'fix':<12}{check.fix}")
            failed = True
    return int(failed)
