from threading import Thread

ARGUMENT_GAP_NS: int
EARLIER_PATIENCE_NS: int

def attach() -> bool:
    """Attach to the drivers that are loaded, starting none. Tells whether any table was new."""

def listen(layer: bytes) -> bool:
    """Attach whenever a loader opens the layer at this path. Tells whether that library loads."""

def is_in_loader(function: int) -> bool:
    """Whether the function at this address is an ICD loader's."""

def platforms() -> bytes:
    """Those found, as rows of `platforms.FACTS`."""

def find_parents() -> None:
    """In a fork: from now on, record whenever a process that the environment names does."""

def open(running: dict[int, Thread], kept: dict[int, Thread]) -> None:
    """Open the journal and install the hooks. `kept` receives each calling thread by its row."""

def unhook() -> None:
    """Collect what has ended, fence the shadow queues and remove the hooks."""

def close() -> None:
    """Forget the journal, and release what it holds."""

def configure(limit: int, sync: bool) -> None:
    """Set how many calls the journal may hold, and whether to finish after each command."""

def new_epoch() -> None:
    """Have the next use of each queue look for earlier work."""

def trace_workgroups(api: object | None) -> None:
    """Lend the hooks to a tracer; or take them back, and wait until none is inside it."""

def now() -> int: ...
def mark() -> tuple[int, int, int, int, int, int, int, int, int, int, int]:
    """The fields of a `journal.Mark`."""

def read(table: str, first: int, stop: int = ...) -> bytearray: ...
def stacks() -> tuple[bytes, tuple[tuple[str, str, int], ...]]:
    """The arguments of `RawStacks`, whose rows the calls refer to."""

def collect() -> None:
    """Read the timestamps of all commands that have ended."""

def flush() -> None:
    """Flush every queue in the journal, or else mark it as unflushed."""

def mark_queues() -> None:
    """Add a command to each queue that ends when all in it has, recorded or not."""

def plainly_ended() -> bool:
    """True only if no command is in flight. Quick, but may be False all the same."""

def wait(command: int, patience_ns: int) -> bool:
    """Poll a command, and tell whether it ended in that time."""

def record_final_wait(start: int, commands: bytes) -> None:
    """Add a call that lasted from `start` until now, and awaited these int32 commands."""

def function_names() -> tuple[str, ...]:
    """By a call's `function`."""

def row_sizes() -> dict[str, int]: ...
