"""Put the hooks into pyopencl when the first recording opens, and take them out after the last.

Functions and methods are replaced; classes never are, so objects keep their true types.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, wraps
from types import ModuleType
from typing import Any

from offload_nb.capture.opencl.portable import enqueues, objects, progress, queues
from offload_nb.capture.opencl.portable.hook_state import Hook, HookState
from offload_nb.capture.opencl.portable.journal import Journal, this_thread
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.capture.recorder import now

_STATIC_METHODS = ("_Program.link",)
_WORD = ctypes.sizeof(ctypes.c_void_p)

_lock = threading.RLock()
_attached: list[Journal] = []
_undo = ExitStack()


def attach(journal: Journal) -> None:
    with _lock:
        if HookState.current is None:
            _patch()
            HookState.current = HookState()
        _attached.append(journal)
        HookState.current.journals += (journal,)


def detach(journal: Journal) -> None:
    with _lock:
        assert HookState.current is not None
        HookState.current.forget(journal)
        HookState.current.frames.find_owners()
        _attached.remove(journal)
        if not _attached:
            state, HookState.current = HookState.current, None
            _undo.close()
            queues.keep_shadow_queues_hidden()
            state.close()
    journal.unfinished = set(progress.unfinished(journal.commands()))
    progress.harvest_all()


def _hooked(function: Callable[..., Any], hook: Hook) -> Callable[..., Any]:
    """A reference to this that the user keeps stays valid: it finds the current state, if any."""

    @wraps(function)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        state = HookState.current
        if state is None or not state.journals:
            return function(*args, **kwargs)
        began = now()
        try:
            return hook(state, function, args, kwargs)
        finally:
            this_thread().cost_ns += now() - began

    return hooked


@cache
def _replacements() -> list[tuple[Any, str, Any, Any]]:
    """Owner, name, original and replacement of each hook that this build of pyopencl can take."""
    found = []
    for path, hook in {**objects.HOOKS, **enqueues.HOOKS}.items():
        class_name, _, name = path.rpartition(".")
        owner = getattr(cl, class_name, None) if class_name else cl
        if owner is not None and name in vars(owner):
            original = vars(owner)[name]
            function = queues.event_info if path == "Event.get_info" else original
            hooked: Any = _hooked(getattr(function, "fget", function), hook)
            if isinstance(original, property):
                hooked = property(hooked)
            elif path in _STATIC_METHODS:
                hooked = staticmethod(hooked)
            found.append((owner, name, original, hooked))
    return found


def _patch() -> None:
    functions = {}
    for owner, name, original, hooked in _replacements():
        setattr(owner, name, hooked)
        _undo.callback(setattr, owner, name, original)
        if name == "__init__" and (shortcut := _constructor_shortcut(owner)):
            _undo.callback(setattr, shortcut, "value", shortcut.value)
            shortcut.value = None
        if owner is cl and not name.startswith("_"):
            functions[name] = (original, hooked)
    _rebind(functions)
    _undo.callback(_rebind, {name: (new, old) for name, (old, new) in functions.items()})


def _rebind(functions: dict[str, tuple[Any, Any]]) -> None:
    """Replace functions in the modules that have imported them by name."""
    names = functions.keys()
    for module in tuple(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            namespace = object.__getattribute__(module, "__dict__")  # a lazy module stays asleep
            for name in namespace.keys() & names:
                old, new = functions[name]
                if namespace[name] is old:
                    namespace[name] = new


@cache
def _constructor_shortcut(cls: type) -> ctypes.c_void_p | None:
    """The pointer through which Python calls this class without looking up `__init__`.

    nanobind sets it, and Python takes the ordinary path while it is null. Its place comes from
    the metaclass's `tp_vectorcall_offset`, and counts only if Python's own API confirms it.
    """
    address = _vectorcall(cls)
    if not address:
        return None
    offset = ctypes.c_ssize_t.from_address(id(type(cls)) + object.__basicsize__ + 5 * _WORD).value
    if not 0 < offset < type(cls).__basicsize__:
        return None
    pointer = ctypes.c_void_p.from_address(id(cls) + offset)
    return pointer if pointer.value == address else None


def _vectorcall(cls: type) -> int | None:
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)
    try:
        address: int | None = signature(("PyVectorcall_Function", ctypes.pythonapi))(cls)
    except AttributeError:  # not CPython
        return -1
    return address


def sees_constructors() -> bool:
    return _constructor_shortcut(cl.Buffer) is not None or not _vectorcall(cl.Buffer)


def _stop_in_child() -> None:
    """Keep the state itself: to release what it holds would call a driver that has no threads."""
    global _lock
    _lock = threading.RLock()
    if HookState.current:
        HookState.current.journals = ()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stop_in_child)
