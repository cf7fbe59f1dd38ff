"""What both OpenCL recorders say, in the same words, about what they could not measure."""

from collections.abc import Iterable

_NAMES_SHOWN = 5

USE_PROFILING = "Create it with properties=cl.command_queue_properties.PROFILING_ENABLE."
WORKGROUPS_NEED_NATIVE = (
    "Work-groups need the native recorder, and the portable one is in use. "
    "`offload-nb doctor` says why."
)
HELD_BY_USER_EVENT = (
    "Some commands were waiting for a user event that had not been set when the code ended, so "
    "they were not waited for."
)


def held_by_earlier_work(seconds: float) -> str:
    return (
        f"Work from outside the recording was still holding a queue {seconds:g} s after the code "
        "ended, so the commands behind it were not waited for. It may be waiting for a user event."
    )


def unsynced(commands: int) -> str:
    return (
        f"Despite sync, {commands:,} of the commands could not be finished at once: a user event "
        "was unset or earlier work was stuck, and finishing might have hung."
    )


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
