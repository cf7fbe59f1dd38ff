"""From a path or an open file to plain text, within a limit of size."""

import gzip
import io
import json
import os
import re
import zlib
from pathlib import Path
from typing import IO, Any

from offload_nb import storage
from offload_nb.errors import FileError, OptionError

MAX_BYTES = 512 << 20  # of a file, and of what it unpacks to

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-9;?]*+[ -/]*+[@-~]|\(B)")


def name_of(file: str | os.PathLike[str] | IO[Any]) -> str:
    if isinstance(file, str | os.PathLike):
        return str(file)
    if not hasattr(file, "read"):
        raise OptionError(f"read_log takes a path or an open file, not {type(file).__name__}.")
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name else "log"


def bytes_of(file: str | os.PathLike[str] | IO[Any], name: str) -> bytes:
    data = _contents(file, name)
    check_size(len(data), name)
    if isinstance(data, str):
        return data.encode(errors="replace")
    if storage.looks_saved(data):
        raise FileError(
            f"{name!r} is a zip file. Open a saved trace with load; unpack a log, or export a "
            "workbook as CSV, first."
        )
    return _unpack(data, name) if data.startswith(b"\x1f\x8b") else data


def decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def check_size(size: int, name: str, verb: str = "is") -> None:
    if size > MAX_BYTES:
        raise FileError(
            f"{name!r} {verb} over the limit of {MAX_BYTES >> 20} MiB for a log. "
            "Cut out the report, or profile a shorter run."
        )


def plain(text: str) -> str:
    """The text without what editors and terminals add to it."""
    text = text.replace("\ufeff", "").replace("\xa0", " ")
    return _TERMINAL_CODE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def _contents(file: str | os.PathLike[str] | IO[Any], name: str) -> str | bytes:
    try:
        if not isinstance(file, str | os.PathLike):
            data: str | bytes = file.read(MAX_BYTES + 1)
            return data
        if "\n" in name:
            raise OptionError("read_log takes a path, not the log's text: wrap it in io.StringIO.")
        path = Path(file).expanduser()
        check_size(path.stat().st_size, name)
        with path.open("rb") as opened:
            return opened.read(MAX_BYTES + 1)
    except OptionError:
        raise
    except UnicodeError as error:
        raise FileError(f"Cannot read {name!r} as text ({error}). Open it with 'rb'.") from None
    except (OSError, ValueError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise FileError(f"Cannot read {name!r}: {reason}. Check the path.") from None


def _unpack(data: bytes, name: str) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"{name!r} is cut short or damaged ({error}). Copy it again.") from None
    check_size(len(data), name, "unpacks to")
    return data
