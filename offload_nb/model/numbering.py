"""Positions for the things that a recording's tables refer to."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Numbering(Generic[T]):
    """`numbering[item]` is the item's position; a new item gets the next one."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._items = list(items)
        self._positions = {item: position for position, item in enumerate(self._items)}

    def __getitem__(self, item: T) -> int:
        position = self._positions.get(item)
        if position is None:
            position = self._positions[item] = len(self._items)
            self._items.append(item)
        return position

    def items(self) -> tuple[T, ...]:
        return tuple(self._items)
