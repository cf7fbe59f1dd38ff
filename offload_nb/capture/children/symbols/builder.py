"""From a compiled program's raw stacks to a recording's `stacks`, `functions` and `sites`."""

from dataclasses import replace

from offload_nb.capture.children.symbols.binutils import Place
from offload_nb.capture.children.symbols.modules import Module, package_of_source
from offload_nb.capture.children.symbols.stacks import CompiledStacks
from offload_nb.capture.stacks import Frame, Kept, StackBuilder
from offload_nb.model import MISSING, Function, Recording, Site

_NO_LINES = (
    "Calls from {} have no source lines, because no debugging information was found for them. "
    "Compile it with -g (with clang, -gdwarf-4), which does not slow it down, and do not strip it."
)


class CompiledStackBuilder(StackBuilder):
    def __init__(self, raw: CompiledStacks) -> None:
        super().__init__()
        self._raw = raw
        self._without_lines: dict[str, None] = {}

    def site(self, frame: Frame | None) -> int:
        kept = self._keep(frame)
        if kept.without_lines and kept.site == MISSING:
            self._without_lines[kept.without_lines] = None
        return kept.site

    def annotate(self, recording: Recording) -> Recording:
        """Add the sources' text and the notes, once every stack has been asked for."""
        notes = (*recording.notes, *self._raw.notes, *map(_NO_LINES.format, self._without_lines))
        return replace(recording, sources=self._raw.sources, notes=notes)

    def _with(self, outer: Kept, frame: Frame) -> Kept:
        for place in self._raw.places(frame):
            outer = self._with_place(outer, self._raw.modules[frame.file], place)
        return outer

    def _with_place(self, outer: Kept, module: Module, place: Place) -> Kept:
        name, package = place.function or module.name, _package(module, place)
        if package and outer.ends_with_users:
            row = self._rows[outer.stack, self._functions[Function(name, package=package)], MISSING]
            return outer._replace(stack=row, ends_with_users=False)
        if package and not module.is_shared_library:  # the user's frame may be missing
            return outer._replace(without_lines=module.name)
        if package or name == "_start" or (outer.ends_with_users and not place.function):
            return outer
        site = self.sites[Site(place.file, place.line)] if place.file and place.line else MISSING
        row = self._rows[outer.stack, self._functions[Function(name, place.file)], site]
        innermost = outer.site if site == MISSING else site
        return Kept(row, innermost, True, None if place.file else module.name)


def _package(module: Module, place: Place) -> str | None:
    """None for the user's code. A shared library without lines is taken for someone else's."""
    if place.file:
        return package_of_source(place.file)
    if module.is_shared_library:
        return module.name.partition(".")[0]
    namespace = (place.function or "").partition("::")[0]
    return namespace if namespace in ("cl", "std") else None
