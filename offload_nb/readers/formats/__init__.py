"""One module per format. To add one:

1. Write a module that ends in `FORMAT = Format(name, title, signature, read)`, and list it here.
2. `read(lines, report)` gets numbered lines, already without prefixes. It calls `report.add` with
   a `Row` for each timer, and `report.unreadable` for each line that should have been one. For
   tables, subclass `TableReader`, as `intercept.py` does. Give a row an `Event` to put it on the
   timeline. Another tool's Chrome trace needs only a reader in `chrome/`.
3. Put a made-up log in `tests/readers/logs/`, and its figures in `tests/readers/fixtures.py`. The
   tests of prefixes, damage and mutation then cover it.
"""

from offload_nb.readers.formats import (
    chrome,
    gfx,
    h_time,
    h_trace,
    intercept,
    nsys,
    nv_acc_time,
    nvprof,
    offload_report,
    omptarget,
    rocprof,
    unitrace,
)

FORMATS = (
    gfx.FORMAT,
    h_time.FORMAT,
    h_trace.FORMAT,
    offload_report.FORMAT,
    nv_acc_time.FORMAT,
    omptarget.FORMAT,
    intercept.FORMAT,
    unitrace.FORMAT,
    nvprof.FORMAT,
    nsys.FORMAT,
    rocprof.FORMAT,
    chrome.FORMAT,
)
