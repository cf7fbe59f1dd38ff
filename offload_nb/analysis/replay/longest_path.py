"""The longest path through a graph whose nodes are numbered in the order of its edges.

In general that takes a step for each edge. But programs are mostly chains, in which each node
leads to the next, and a chain can be summed at array speed and replaced by a single edge.
"""

from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import following, shifted
from offload_nb.model.columns import Column


class Graph(NamedTuple):
    """Edges are sorted by target. Node 0 reaches every other by a path that is not negative."""

    source: Column
    target: Column
    weight: Column
    goal: int


def longest_path(graph: Graph) -> float:
    """From node 0 to the goal."""
    while len(graph.weight) > 1:
        edges, graph = len(graph.weight), _contract_chains(graph)
        if len(graph.weight) > 0.7 * edges:
            break
    length = [0.0] * (int(graph.target[-1]) + 1)
    edge_by_edge = zip(graph.source.data, graph.target.data, graph.weight.data, strict=True)
    for source, target, weight in edge_by_edge:
        reached = length[source] + weight
        if reached > length[target]:
            length[target] = reached
    return length[graph.goal]


def _contract_chains(graph: Graph) -> Graph:
    """Remove the nodes whose only useful edge leads to the next node."""
    source, target, weight, goal = graph
    is_link = target - source == 1
    links, leaps = np.flatnonzero(is_link), np.flatnonzero(~is_link)
    link = np.full(target[-1] + 1, -np.inf)
    np.maximum.at(link, target[links], weight[links])
    heads = link == -np.inf
    link[heads] = 0
    chain, along = np.cumsum(heads), np.cumsum(link)

    # A leap within a chain is of use only if it is longer than the chain's own way.
    source, target, weight = source[leaps], target[leaps], weight[leaps]
    weight -= along[target]
    useful = np.flatnonzero((chain[source] != chain[target]) | (weight + along[source] > 0))
    source, target, weight = source[useful], target[useful], weight[useful]

    kept = following(heads, True)
    kept[source] = kept[[0, goal]] = True
    nodes = np.flatnonzero(kept)
    number = np.cumsum(kept) - kept  # of the node, or else of the first kept one after it
    source, target = number[source], number[target]
    distinct = np.flatnonzero((source != shifted(source, -1)) | (target != shifted(target, -1)))
    source, target = source[distinct], target[distinct]
    weight = np.maximum.reduceat(weight, distinct) + along[nodes[target]]

    linked = np.flatnonzero(np.diff(chain[nodes]) == 0)
    source, target = np.append(linked, source), np.append(linked + 1, target)
    weight = np.append(np.diff(along[nodes])[linked], weight)
    order = np.argsort(target, kind="stable")
    return Graph(source[order], target[order], weight[order], int(number[goal]))
