"""What to record."""

from collections.abc import Iterable
from dataclasses import dataclass

from offload_nb.errors import OptionError, require_count

MAX_CALLS = 10_000_000
MAX_WORKGROUPS = 2_000_000
RUNTIMES = ("opencl", "cuda")


@dataclass(frozen=True, kw_only=True)
class Options:
    sync: bool = False
    workgroups: bool | str = False  # a string is a glob over kernel names
    sample: bool = True
    children: bool = True
    runtimes: Iterable[str] | None = None  # None for those in use; ask `records`
    max_calls: int = MAX_CALLS
    max_workgroups: int = MAX_WORKGROUPS

    def __post_init__(self) -> None:
        if not isinstance(self.workgroups, bool | str):
            raise OptionError(
                f"workgroups must be True, False or a glob of kernels, not {self.workgroups!r}."
            )
        require_count("max_calls", self.max_calls, least=1)
        require_count("max_workgroups", self.max_workgroups, least=1)
        for name in ("sample", "children"):
            if getattr(self, name) not in (True, False):
                raise OptionError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if self.runtimes is not None:
            object.__setattr__(self, "runtimes", _runtime_names(self.runtimes))

    def records(self, runtime: str) -> bool:
        return self.runtimes is None or runtime in self.runtimes


def _runtime_names(given: object) -> tuple[str, ...]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in names:
        if not isinstance(name, str) or name.lower() not in RUNTIMES:
            raise OptionError(f"There is no runtime {name!r}. Choose from {', '.join(RUNTIMES)}.")
    return tuple(str(name).lower() for name in names)
