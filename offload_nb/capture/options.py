"""What to record."""

from dataclasses import dataclass

from offload_nb.errors import OptionError, require_count

MAX_CALLS = 10_000_000
MAX_WORKGROUPS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Options:
    sync: bool = False
    workgroups: bool | str = False  # a string is a glob over kernel names
    max_calls: int = MAX_CALLS
    max_workgroups: int = MAX_WORKGROUPS

    def __post_init__(self) -> None:
        if not isinstance(self.workgroups, bool | str):
            raise OptionError(
                f"workgroups must be True, False or a glob of kernels, not {self.workgroups!r}."
            )
        require_count("max_calls", self.max_calls, least=1)
        require_count("max_workgroups", self.max_workgroups, least=1)
