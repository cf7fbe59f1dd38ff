"""Writing files so that a failure loses nothing."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from offload_nb.errors import FileError


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse a hopeless path, before the work whose result should go there."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise FileError(f"Cannot write {str(path)!r}: it is a folder. Name a file in it.")
    if not target.parent.is_dir():
        raise FileError(
            f"Cannot write {str(path)!r}: there is no folder {str(target.parent)!r}. "
            "Create it, or choose another path."
        )
    return target


def check_distinct(outputs: Iterable[str | Path | None], *, inputs: Iterable[str]) -> None:
    """Refuse to write over what is being read, or twice to one file."""
    taken = {Path(name).resolve() for name in inputs}
    for output in filter(None, outputs):
        target = Path(output).expanduser().resolve()
        if target in taken:
            raise FileError(
                f"{str(output)!r} is named twice, and would be lost. Choose another name."
            )
        taken.add(target)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is written whole."""
    target = check_writable(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or device cannot be replaced
            with target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        draft = target.with_name(f".offload-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write {str(path)!r}: {error.strerror or error}. Choose another path."
        ) from None
