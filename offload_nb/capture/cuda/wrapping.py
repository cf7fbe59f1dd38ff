"""Running code of ours around other packages' functions, for the length of a recording."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial, reduce, wraps
from typing import Any

from offload_nb.capture.after_import import AfterImport

Around = Callable[[], AbstractContextManager[object]]


def wrap(undo: ExitStack, target: str, around: Around) -> None:
    """Wrap `module:attribute` once its module is imported. A release that lacks it is left be."""
    module, _, path = target.partition(":")
    watch = AfterImport(module, partial(_wrap_now, undo, module, path, around))
    undo.callback(watch.cancel)
    watch.start()


def _wrap_now(undo: ExitStack, module: str, path: str, around: Around) -> None:
    *scopes, name = path.split(".")
    try:
        owner: Any = reduce(getattr, scopes, sys.modules[module])
        original = vars(owner)[name]
    except (AttributeError, KeyError):
        return

    @wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with around():
            return original(*args, **kwargs)

    def restore() -> None:
        if vars(owner).get(name) is wrapper:
            setattr(owner, name, original)

    setattr(owner, name, wrapper)
    undo.callback(restore)
