"""Sets of rows that belong together: forming them from links, and choosing a row for each."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pu_svm._base.types import Integers


def linked_sets(n_items: int, first: Integers, second: Integers) -> Integers:
    """A number for each item, from 0. Items that a chain of links joins have the same number."""
    graph = sparse.csr_matrix((np.ones(len(first), bool), (first, second)), (n_items, n_items))
    return connected_components(graph, directed=False)[1]


def first_in_each(sets: np.ndarray, *preferences: np.ndarray) -> Integers:
    """For each item, the first of its set: by the lowest `preferences`, then by its position."""
    if not preferences:
        _, firsts, own = np.unique(sets, return_index=True, return_inverse=True)
        return firsts[own]
    order = np.lexsort(preferences[::-1])
    chosen = np.empty_like(order)
    chosen[order] = order[first_in_each(sets[order])]
    return chosen
