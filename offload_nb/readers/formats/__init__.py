"""One module per format. To add one, write its `FORMAT` and list it here."""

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
