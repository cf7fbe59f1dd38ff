"""The longest path through a graph whose nodes are numbered in the order of its edges."""

from offload_nb.model.columns import Column


def longest_path(source: Column, target: Column, weight: Column, last: int) -> float:
    """From node 0 to node `last`. Edges are sorted by target, and lead to higher numbers."""
    length = [0.0] * (int(target[-1]) + 1)
    for start, end, step in zip(source.data, target.data, weight.data, strict=True):
        reached = length[start] + step
        if reached > length[end]:
            length[end] = reached
    return length[last]
