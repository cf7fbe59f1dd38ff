"""Act when the program imports a package, without importing it for the program."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class AfterImport:
    """Calls `act` once, as soon as `package` has been imported, unless it is cancelled first."""

    def __init__(self, package: str, act: Callable[[], None]) -> None:
        self._package = package
        self._act: Callable[[], None] | None = act
        self._finding = False

    def start(self) -> None:
        if sys.modules.get(self._package):
            self._imported()
        else:
            sys.meta_path.insert(0, self)

    def cancel(self) -> None:
        self._act = None
        with suppress(ValueError):
            sys.meta_path.remove(self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._package or self._finding:
            return None
        self._finding = True
        try:
            spec = find_spec(name)
        finally:
            self._finding = False
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self._imported)  # type: ignore[assignment]
        return spec

    def _imported(self) -> None:
        if act := self._act:
            self.cancel()
            act()


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: Any, then: Callable[[], None]) -> None:
        self._loader, self._then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then()
