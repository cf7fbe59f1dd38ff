"""The raw stacks of a compiled program, with what its files say of their addresses."""

import subprocess
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from offload_nb.capture.children.symbols import binutils
from offload_nb.capture.children.symbols.binutils import Place
from offload_nb.capture.children.symbols.modules import Module, package_of_source
from offload_nb.capture.stacks import Frame, RawStacks

_NO_BINUTILS = (
    "Its calls have no source lines, because addr2line or nm could not be run. Install binutils."
)
_REPLACED = (
    "Calls from {} have no source lines, because that file was rebuilt or deleted before the "
    "recording ended. Give each build a name of its own, and keep it until then."
)
_EDITED = "The text of {} is not shown, because it is newer than {}. Compile it again."


class CompiledStacks(RawStacks):
    """A frame's `file` describes a `Module`, and its `line` is an address in that."""

    def __init__(self, rows: bytes, functions: Sequence[tuple[str, str, int]]) -> None:
        super().__init__(rows, functions)
        self.modules = {file: Module.parse(file) for file, _, _ in functions}
        self.sources: dict[str, str] = {}  # empty where the text cannot be trusted
        self.notes: list[str] = []
        self._places: dict[Module, dict[int, list[Place]]] = {}
        addresses = defaultdict(set)
        for _, function, address in self._rows.tolist():
            addresses[self.modules[functions[function][0]]].add(address)
        for module, wanted in addresses.items():
            if not module.is_plumbing:
                self._look_up(module, wanted)

    def places(self, frame: Frame) -> list[Place]:
        """One for each function that is inlined there, outermost first."""
        return self._places.get(self.modules[frame.file], {}).get(frame.line, [])

    def _look_up(self, module: Module, addresses: set[int]) -> None:
        try:
            places = _places_in(module, addresses)
        except (OSError, subprocess.SubprocessError):
            self.notes.append(_NO_BINUTILS)
            return
        if places is None:
            self.notes += [] if module.is_installed else [_REPLACED.format(module.name)]
            return
        self._places[module] = places
        for file in {place.file for at in addresses for place in places[at] if place.file}:
            if not package_of_source(file):
                self.sources[file] = self._text(Path(file), module)

    def _text(self, source: Path, module: Module) -> str:
        with suppress(OSError):
            if source.is_absolute() and source.is_file():
                if source.stat().st_mtime_ns <= module.modified_ns:
                    return source.read_text("utf-8-sig", "replace")
                self.notes.append(_EDITED.format(source.name, module.name))
        return ""


@lru_cache(maxsize=32)
def _known_places(module: Module) -> dict[int, list[Place]]:
    """Kept for later runs of the same file."""
    return {}


def _places_in(module: Module, addresses: set[int]) -> dict[int, list[Place]] | None:
    """None if the file is not the one that ran."""
    known = _known_places(module)
    if new := addresses - known.keys():
        if not module.is_unchanged():
            return None
        lines = {} if module.is_installed else binutils.source_places(module.path, new)
        rest = new - lines.keys()
        names = binutils.function_names(module.path, rest) if rest else {}
        if not module.is_unchanged():
            return None
        known |= lines | {at: [Place(names.get(at))] for at in rest}
    return known
