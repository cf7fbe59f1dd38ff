from collections.abc import Callable
from typing import Any

def open(token: str) -> tuple[int, int]:
    """Make the page of shared memory and the pipe. Returns the descriptors that children open."""

def is_open() -> bool:
    """Whether those descriptors are still ours."""

def start(folder: bytes, on_event: Callable[[str, tuple[Any, ...]], None]) -> None:
    """Begin a generation, and start the watcher. `on_event` gets some audit events."""

def configure(max_calls: int, sync: bool) -> None:
    """Tell the children what to record. With no calls allowed, none joins."""

def stop() -> None:
    """End the generation, and the watcher."""

def joins() -> int:
    """How many times a child has joined, or tried to."""

def look(closely: bool) -> bytes:
    """The rows of src/watcher.h, brought up to date."""

def noting(waitpid: Callable[[int, int], tuple[int, int]]) -> Any:
    """The same function, which also tells the watcher the status that it returns."""

def pause() -> None:
    """Before a fork: end the watcher's thread, so that Python does not warn of it."""

def resume() -> None: ...
def after_fork() -> None:
    """Let go of the parent's page and pipe. `on_event` stays."""
