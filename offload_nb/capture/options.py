"""What to record."""

from dataclasses import dataclass

from offload_nb.errors import OptionError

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
        for name in ("max_calls", "max_workgroups"):
            value = getattr(self, name)
            if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
                raise OptionError(f"{name} must be a whole number of 1 or more, not {value!r}.")
