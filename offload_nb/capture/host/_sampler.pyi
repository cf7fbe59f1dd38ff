STRETCH_SIZE: int

def start() -> int:
    """Begin to sample, and return the instant. It raises `OSError` if the system forbids it."""

def stop(since: int, /) -> tuple[bytes, tuple[bytes, tuple[tuple[str, str, int], ...]], int, int]:
    """The stretches since that `start`, their stacks, the interval, and whether memory is full."""

def awaiting(tid: int, row: int, /) -> None:
    """One of `awaits.listeners`."""

def hurry(on: bool, /) -> None:
    """For stress tests: sample without a rest."""

def before_fork() -> None:
    """End the sampler's thread, if it is all that would make Python warn about forking."""

def after_fork() -> None: ...
