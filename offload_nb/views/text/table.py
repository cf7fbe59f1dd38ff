"""Aligned columns for a terminal."""

from collections.abc import Collection, Iterable, Sequence

from wcwidth import wcswidth

from offload_nb.analysis.formatting import plain


def render(
    header: Sequence[str], rows: Iterable[Sequence[str]], left: Collection[int] = (0,)
) -> list[str]:
    """A line for the header and each row. Columns are set right, but for those in `left`."""
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(wcswidth, column)) for column in zip(*cells, strict=True)]

    def pad(cell: str, column: int) -> str:
        padding = " " * (widths[column] - wcswidth(cell))
        return cell + padding if column in left else padding + cell

    return ["  ".join(pad(cell, i) for i, cell in enumerate(row)).rstrip() for row in cells]
