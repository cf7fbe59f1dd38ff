"""Our own Perfetto export, which carries the saved trace beside its events."""

import base64
import io
import re

from offload_nb import storage
from offload_nb.errors import FileError
from offload_nb.model import TraceData

_SAVED = re.compile(r'"offload_nb_saved"\s*+:\s*+"([^"]*+)"')


def find(text: str, name: str) -> TraceData | None:
    """The trace that `to_perfetto` wrote, if this is one such file."""
    found = _SAVED.findall(text)
    if len(found) != 1:
        return None
    try:
        saved = storage.read(io.BytesIO(base64.b64decode(found[0])), name)
    except ValueError as error:
        raise FileError(f"{name!r} is damaged ({error}). Export it again.") from None
    return saved if isinstance(saved, TraceData) else None
