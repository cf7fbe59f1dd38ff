"""Writing files so that a failure loses nothing."""

import hashlib
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from offload_nb.errors import FileError

_ACL = "system.posix_acl_access"


def cache_folder() -> Path:
    """Where the user's downloads and self-tests are kept. Raises RuntimeError without a home."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "offload_nb").absolute()


def recall(kind: str, facts: object) -> str | None:
    """What `remember` kept under the same facts, in any process."""
    with suppress(OSError, RuntimeError, ValueError):
        return _cache_file(kind, facts).read_text("utf-8")
    return None


def remember(kind: str, facts: object, text: str) -> None:
    """Cache a result that depends on these facts, if the cache can be written."""
    with suppress(OSError, RuntimeError, FileError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        with replacing(_cache_file(kind, facts)) as file:
            file.write(text.encode())


def _cache_file(kind: str, facts: object) -> Path:
    return cache_folder() / f"{kind}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:24]}"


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
    """A file that takes the place of `path` only once it is written whole.

    It has the permissions of the file that it replaces, and is at no time more open.
    """
    target = check_writable(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or device cannot be replaced
            with target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        draft = target.with_name(f".offload-{secrets.token_hex(6)}.tmp")
        try:
            with _create_like(target, draft) as file:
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


@contextmanager
def _create_like(target: Path, draft: Path) -> Iterator[BinaryIO]:
    old = target.stat() if target.exists() else None
    mode = 0o666 if old is None else old.st_mode & 0o600
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if old is not None and hasattr(os, "fchown"):
            _copy_access(target, old, file.fileno())
        yield file


def _copy_access(target: Path, old: os.stat_result, descriptor: int) -> None:
    mode = stat.S_IMODE(old.st_mode)
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):  # only members may choose the group, and only root the owner
            os.fchown(descriptor, owner, group)
    if os.fstat(descriptor).st_gid != old.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # our group gets what anyone had
    elif hasattr(os, "setxattr"):
        with suppress(OSError):  # what the folder hands down, if anything
            os.removexattr(descriptor, _ACL)
        with suppress(OSError):
            os.setxattr(descriptor, _ACL, os.getxattr(target, _ACL))
    with suppress(OSError):  # some file systems have no permissions
        os.fchmod(descriptor, mode)
