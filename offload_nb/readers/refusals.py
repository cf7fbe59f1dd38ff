"""The formats that are recognised but not read, and the way from each to one that is."""

import re

_HEAD = 4096  # bytes, in which a binary file shows what it is

_BINARY = (
    (
        rb"\ANVIDIA Tegra Profiler Report",
        "is a binary Nsight Systems report. Convert it with `nsys export --type sqlite FILE` for "
        "the whole ledger, or read what `nsys stats FILE` prints.",
    ),
    (
        rb"(?s)\ASQLite format 3\0.*?rocpd_",
        "is a rocpd database. Convert it with `rocpd convert -i FILE --output-format csv`, or "
        "read what `rocpd summary -i FILE` prints.",
    ),
    (
        rb"(?s)\ASQLite format 3\0.*?CUPTI_ACTIVITY",
        "is nvprof's binary profile. Read what `nvprof -i FILE --print-gpu-trace "
        "--print-api-trace --csv` prints.",
    ),
    (
        rb"(?s)\A\n.{1,8}?\x12[\x01-\x40](?:/device:|/host:)",
        "is an XPlane, the binary profile of JAX and TensorFlow. Read the .trace.json.gz that JAX "
        "writes beside it, as with `jax.profiler.trace(FOLDER, create_perfetto_trace=True)`.",
    ),
)
_TEXT = (
    (
        r'"rocprofiler-sdk-tool"',
        "is rocprofv3's JSON output. Run `rocprofv3 --sys-trace --output-format csv`, and read "
        "the files that it writes.",
    ),
    (
        r"Self CPU %\s++Self CPU",
        "is a key_averages table of PyTorch's profiler, whose operators repeat their kernels' "
        'times. Read the file that `prof.export_chrome_trace("trace.json")` writes.',
    ),
)


def of_bytes(data: bytes) -> str | None:
    return next((advice for mark, advice in _BINARY if re.match(mark, data)), None)


def of_text(text: str) -> str | None:
    """For a text in which no reader found a row."""
    if "\0" in text[:_HEAD]:
        return "is a binary file. Export it from its tool as text, CSV or a Chrome trace."
    return next((advice for mark, advice in _TEXT if re.search(mark, text)), None)
