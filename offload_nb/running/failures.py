"""Where the code of a sweep's point or of an engine failed, as text that can be saved."""

import traceback
from collections.abc import Iterable
from typing import NamedTuple

from offload_nb.capture import sites
from offload_nb.capture.ownership import is_user_file
from offload_nb.errors import describe_error
from offload_nb.tracebacks import users_frames

_MOST_FRAMES = 30


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    source: str
    is_users: bool = False


class Failure(NamedTuple):
    error: str
    frames: tuple[Frame, ...] = ()  # outermost first

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        raw = traceback.extract_tb(users_frames(error.__traceback__), -_MOST_FRAMES)
        frames = (Frame(f.filename, f.lineno or 0, f.name, f.line or "") for f in raw)
        return cls(describe_error(error), _as_shown(frames))

    def received(self) -> "Failure":
        """An engine lacks the text of the cells whose functions it was sent."""
        return self._replace(frames=_as_shown(self.frames))

    @property
    def fields(self) -> dict[str, str | None]:
        """Those of `Variant` and `MergedProcess`."""
        own = [f"{frame.file}:{frame.line}" for frame in self.frames if frame.is_users]
        lines = [f"{f.file}:{f.line} in {f.function}: {f.source}".rstrip(": ") for f in self.frames]
        return {
            "error": self.error,
            "error_at": own[-1] if own else None,
            "traceback": "\n".join(lines) or None,
        }


def _as_shown(frames: Iterable[Frame]) -> tuple[Frame, ...]:
    def shown(frame: Frame) -> Frame:
        if (frame.is_users and frame.source) or not is_user_file(frame.file):
            return frame
        site, source = sites.shown_line((frame.file, frame.line))
        return Frame(site.file, site.line, frame.function, source or frame.source, True)

    return tuple(map(shown, frames))
