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
from offload_nb.storage import versions
from offload_nb.storage.codec import Decoder, Encoder, read_member
from offload_nb.storage.limits import BYTES, Usage
from offload_nb.storage.versions import NewerFileError

Saved = TraceData | ComparisonData | MergedData

FORMAT = "offload_nb"
MANIFEST = "manifest.json"
PADDING = "padding"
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
    ArithmeticError,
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
    usage = Usage()
    with zipfile.ZipFile(file, "w") as archive:
        manifest = {"format": FORMAT, "version": versions.VERSION, "kind": kind}
        text = json.dumps({**manifest, "data": Encoder(archive, usage).encode(data)})
        archive.writestr(MANIFEST, text, zipfile.ZIP_DEFLATED)
        usage.add(BYTES, len(text))
        usage.add_json(text)
        # What packs so well that `read` would refuse it is padded, so that every file opens.
        lacking = usage.size_needed - sum(info.compress_size for info in archive.filelist)
        if lacking > 0:
            archive.writestr(PADDING, bytes(lacking))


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
        usage = Usage(file.seek(0, os.SEEK_END))
        with zipfile.ZipFile(file) as archive:
            manifest = _manifest(archive, usage, name)
            decoder = Decoder(archive, usage, manifest["version"])
            data: Saved = decoder.decode(manifest["data"], _KINDS[manifest["kind"]])
            return data
    except NewerFileError as error:
        raise FileError(
            f"{name!r} holds {error}, which this offload_nb does not know: a newer one saved it. "
            "Upgrade offload_nb to open it."
        ) from None
    except _DAMAGE as error:
        cause = ascii(str(error)[:200])[1:-1]  # it can quote the file
        raise FileError(
            f"{name!r} is cut short or damaged ({cause}). Copy or save it again."
        ) from None


def _manifest(archive: zipfile.ZipFile, usage: Usage, name: str) -> dict[str, Any]:
    manifest = None
    if MANIFEST in archive.namelist():
        text = read_member(archive, MANIFEST, usage).decode("utf-8-sig")
        usage.add_json(text)
        manifest = json.loads(text)
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise FileError(
            f"{name!r} is a zip file, but not a saved trace. If it holds one, unpack it first."
        )
    version, kind = manifest["version"], manifest.get("kind")
    if type(version) is not int or version < 1:
        raise ValueError("it states no version")
    if version > versions.VERSION:
        raise FileError(
            f"{name!r} has format version {version}, and this offload_nb reads up to "
            f"{versions.VERSION}. Upgrade offload_nb to open it."
        )
    if isinstance(kind, str) and kind not in _KINDS:
        raise NewerFileError(f"a result of the kind {kind[:40]!r}")
    return manifest
