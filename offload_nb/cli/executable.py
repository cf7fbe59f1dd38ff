"""For `offload-nb run`: finding and running a program that is not for this Python to run."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType

from offload_nb.errors import OptionError

_FROM_TERMINAL = ("SIGINT", "SIGQUIT")  # which sends them to the program as well as to us
_PASSED_ON = (*_FROM_TERMINAL, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu")


def find(name: str) -> str | None:
    """The path of the executable that this names, here or on PATH. None for Python's programs."""
    path = Path(name).absolute()
    if not os.access(path, os.F_OK) or not path.is_file():
        return None if os.access(path / "__main__.py", os.F_OK) else shutil.which(name)
    if path.suffix in _SOURCE_SUFFIXES:
        raise OptionError(f"{name!r} is source code. Compile it with -g, and run the result.")
    if path.suffix == ".py" or not _is_for_another_runtime(path):
        return None
    if not os.access(path, os.X_OK):
        raise OptionError(f"{name!r} is not executable. Make it so with chmod +x.")
    return str(path)


def _is_for_another_runtime(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.readline(256)
    except OSError:
        return os.access(path, os.X_OK)
    return b"python" not in start if start.startswith(b"#!") else b"\0" in start


def run(path: str, command: list[str]) -> int:
    """Wait for it, passing signals on. Returns its exit status, or minus the signal."""
    program: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: FrameType | None) -> None:
        if program is None:
            early.append(number)
        elif signal.Signals(number).name not in _FROM_TERMINAL or not _is_in_foreground():
            program.send_signal(number)

    with ExitStack() as restore:
        for number in (getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)):
            if (
                signal.getsignal(number) != signal.SIG_IGN
            ):  # as under nohup: the program inherits it
                restore.callback(signal.signal, number, signal.signal(number, pass_on))
        try:
            # An MPI launcher may have left it a socket.
            program = subprocess.Popen(command, executable=path, close_fds=False)
        except OSError as error:
            raise OptionError(
                f"Cannot start {command[0]!r}: {error.strerror}. Check that it was built for this "
                "machine, and that the interpreter in its #! line exists."
            ) from None
        for number in early:
            program.send_signal(number)
        return program.wait() if sys.platform == "win32" else _wait(program)


def _wait(program: subprocess.Popen[bytes]) -> int:
    """`program.wait()`, but waking for every signal, so that its handler runs.

    Any thread may take a signal, such as one of NumPy's, and that would not interrupt our
    `waitpid` (https://github.com/python/cpython/issues/85300).
    """
    signals, wakeup = socket.socketpair()
    with signals, wakeup, ExitStack() as restore:
        wakeup.setblocking(False)
        restore.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(wakeup.fileno()))
        handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        restore.callback(signal.signal, signal.SIGCHLD, handler)
        blocked = signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        while True:
            with suppress(subprocess.TimeoutExpired):
                return program.wait(0)  # `poll` would hide the exit status from the recorder
            signals.recv(1)


def _is_in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def exit_as(status: int) -> int:
    """Die of the signal that killed the program, if one did, so that a shell or mpirun says so."""
    if status < 0:
        import resource  # which Windows lacks, where no status is negative

        sys.stderr.flush()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the program's
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return status if status >= 0 else 128 - status
