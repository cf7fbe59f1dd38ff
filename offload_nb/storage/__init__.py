"""Saved results: a zip of one JSON manifest and Parquet tables. See docs/file-format.md."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from offload_nb.errors import FileError
from offload_nb.files import replacing
from offload_nb.model import ComparisonData, MergedData, TraceData
from offload_nb.storage.codec import Decoder, Encoder, UnknownFieldError

Saved = TraceData | ComparisonData | MergedData

FORMAT = "offload_nb"
VERSION = 1
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 1 << 30
_KINDS: dict[str, type[Saved]] = {
    "trace": TraceData,
    "comparison": ComparisonData,
    "merged": MergedData,
}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pa.ArrowException,
    EOFError,
    OSError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,  # zipfile's answer to a flipped encryption or method bit; also recursion
)


def save(data: Saved, path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        write(data, file)


def write(data: Saved, file: BinaryIO) -> None:
    kind = next(name for name, model in _KINDS.items() if isinstance(data, model))
    with zipfile.ZipFile(file, "w") as archive:
        manifest = {"format": FORMAT, "version": VERSION, "kind": kind}
        manifest["data"] = Encoder(archive).encode(data)
        archive.writestr(MANIFEST, json.dumps(manifest), zipfile.ZIP_DEFLATED)


def load(path: str | os.PathLike[str]) -> Saved:
    try:
        with Path(path).expanduser().open("rb") as file:
            return read(file, str(path))
    except OSError as error:
        raise FileError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path.") from None


def looks_saved(head: bytes) -> bool:
    """Whether a file that begins so is meant for `read`, rather than for a log reader."""
    return head.startswith(b"PK\x03\x04")


def read(file: BinaryIO, name: str) -> Saved:
    if not looks_saved(file.read(4)):
        raise FileError(
            f"{name!r} is not a saved trace. If it is another tool's report, use read_log."
        )
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = _manifest(archive, name)
            data: Saved = Decoder(archive).decode(manifest["data"], _KINDS[manifest["kind"]])
            return data
    except UnknownFieldError as error:
        raise FileError(
            f"{name!r} holds {error}, which this offload_nb does not know: a newer one saved it. "
            "Upgrade offload_nb to open it."
        ) from None
    except _DAMAGE as error:
        raise FileError(
            f"{name!r} is cut short or damaged ({error}). Copy or save it again."
        ) from None


def _manifest(archive: zipfile.ZipFile, name: str) -> dict[str, Any]:
    manifest = None
    if MANIFEST in archive.namelist():
        if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
            raise ValueError(f"its manifest is over {MAX_MANIFEST_BYTES:,} bytes")
        manifest = json.loads(archive.read(MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise FileError(
            f"{name!r} is a zip file, but not a saved trace. If it holds one, unpack it first."
        )
    if manifest["version"] > VERSION:
        raise FileError(
            f"{name!r} has format version {manifest['version']}, and this offload_nb reads up to "
            f"{VERSION}. Upgrade offload_nb to open it."
        )
    return manifest
