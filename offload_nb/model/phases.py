"""The phases of the ledger, and the families they form."""

from enum import IntEnum


class Phase(IntEnum):
    """Where a nanosecond went. Tables list the phases in this order."""

    INIT = 0
    COMPILE = 1
    ALLOCATE = 2
    RELEASE = 3
    UPLOAD = 4
    DOWNLOAD = 5
    COPY = 6
    ARGUMENTS = 7
    LAUNCH = 8
    LATENCY = 9
    SYNC = 10
    KERNEL = 11
    HOST = 12
    OTHER = 13
    PROFILER = 14

    @property
    def label(self) -> str:
        """The name that users see."""
        return self.name.lower()

    @property
    def family(self) -> str:
        return next(name for name, phases in FAMILIES.items() if self in phases)


FAMILIES: dict[str, tuple[Phase, ...]] = {
    "setup": (Phase.INIT, Phase.COMPILE),
    "memory": (Phase.ALLOCATE, Phase.RELEASE),
    "transfer": (Phase.UPLOAD, Phase.DOWNLOAD, Phase.COPY),
    "dispatch": (Phase.ARGUMENTS, Phase.LAUNCH, Phase.LATENCY, Phase.SYNC),
    "kernel": (Phase.KERNEL,),
    "host": (Phase.HOST,),
    "other": (Phase.OTHER, Phase.PROFILER),
}
