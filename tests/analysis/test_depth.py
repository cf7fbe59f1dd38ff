"""The array methods that keep deep regions quick, beside the plain loops that they stand for."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from offload_nb.analysis.arrays import range_max
from offload_nb.analysis.tables.nesting import inside_own_group
from offload_nb.model import MISSING


@given(st.lists(st.integers(0, 99), max_size=40))
def test_the_largest_of_every_range(values):
    first, last = np.triu_indices(len(values) + 1)
    expected = [max(values[a:b], default=MISSING) for a, b in zip(first, last, strict=True)]
    assert range_max(np.array(values, np.int64), first, last).tolist() == expected


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 5)), max_size=40))
def test_a_row_is_inside_its_group_if_any_ancestor_shares_it(drawn):
    parent = [max(row - back, MISSING) for row, (back, _) in enumerate(drawn)]
    group = [own for _, own in drawn]
    above = []
    for up in parent:
        above.append(set() if up == MISSING else above[up] | {group[up]})
    found = inside_own_group(np.array(parent, np.int64), np.array(group, np.int64))
    assert found.tolist() == [own in groups for own, groups in zip(group, above, strict=True)]
