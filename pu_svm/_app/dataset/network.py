"""A network, and a vector for each node such that nodes of one neighbourhood have similar ones.

Let S be the adjacency matrix with a self-link at each node, divided on both sides by the roots of
the degrees. Row i of S^t says where a walk of t steps from node i ends. Those rows are as long as
the network is large, so they are projected on the space that S shrinks least, which a few products
with random directions find (Halko, Martinsson and Tropp 2011). A node's vector is the sum of its
rows for a short and a long walk, each of length 1.

No label has a part in this, so nothing leaks across folds, and all classes can share the vectors.
Unlike the leading eigenvectors, they need no care for components, each of which has an eigenvalue
of 1, and they still tell communities apart where there are more of those than directions.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._base.parallel import one_blas_thread
from pu_svm._base.progress import task
from pu_svm._base.types import Floats, Integers

WALK_LENGTHS = (4, 16)
_STEPS_TO_FIND_DIRECTIONS = 4
_MOST_DIRECTIONS = 512
_FEWEST_DIRECTIONS = 16
_MOST_CELLS = 2**26  # A large network gets fewer directions, so that its vectors fill no more.
_LARGEST_BYTE = 127


@dataclass(frozen=True, eq=False)
class Network:
    ids: pa.Array  # These are in order, so the order of the links makes no difference.
    weights: sparse.csr_array  # It is symmetric, and its diagonal is empty.

    @classmethod
    def of(cls, sources: pa.Array, targets: pa.Array, weights: Floats) -> Self:
        """Links have no direction, and a repeated one has its largest weight."""
        ends = pa.concat_arrays([sources, targets])
        ids = ends.unique().sort()
        ids = ids.filter(pc.not_equal(ids, ""))
        pairs = pc.index_in(ends, ids).fill_null(-1).to_numpy().reshape(2, -1)
        low, high = np.sort(pairs, axis=0)
        links = np.flatnonzero((low >= 0) & (low < high) & (weights > 0))
        links = links[np.argsort(-weights[links])]
        _, firsts = np.unique(low[links].astype(np.int64) * len(ids) + high[links], True)
        links = links[firsts]
        half = sparse.csr_array((weights[links], (low[links], high[links])), (len(ids),) * 2)
        return cls(ids, half + half.T)

    @property
    def degrees(self) -> Integers:
        return np.diff(self.weights.indptr)

    def has(self, ids: pa.Array) -> pa.Array:
        return pc.is_in(ids.cast(self.ids.type), self.ids)

    @cached_property
    def vectors(self) -> np.ndarray:
        """Nodes by directions, in bytes. Only the angles count. A node with no link has zeros."""
        n_steps = _STEPS_TO_FIND_DIRECTIONS + WALK_LENGTHS[-1]
        with task("walking the network", n_steps, "steps") as advance, one_blas_thread():
            step, stationary = self._step()
            walked = self._random_directions(stationary)
            for _ in range(_STEPS_TO_FIND_DIRECTIONS):
                walked = step @ walked
                advance()
            walked = _orthonormal(walked)
            total = np.zeros_like(walked)
            for length in range(1, WALK_LENGTHS[-1] + 1):
                walked = step @ walked
                if length in WALK_LENGTHS:
                    total += unit_rows(walked)
                advance()
        total[self.degrees == 0] = 0
        total *= _LARGEST_BYTE / np.abs(total).max(axis=1, keepdims=True).clip(1e-30)
        return total.round().astype(np.int8)

    def _step(self) -> tuple[sparse.csr_array, Floats]:
        """S, and the direction in which every long walk ends, which tells no nodes apart."""
        relative = self.weights / np.median(self.weights.data)
        with_self = relative + sparse.identity(len(self.ids), format="csr")
        roots = np.sqrt(np.ravel(with_self.sum(axis=1)))
        scaling = sparse.diags(1 / roots)
        step = sparse.csr_array(scaling @ with_self @ scaling, dtype=np.float32)
        return step, (roots / np.linalg.norm(roots)).astype(np.float32)

    def _random_directions(self, stationary: Floats) -> np.ndarray:
        n_nodes = len(self.ids)
        width = np.clip(_MOST_CELLS // n_nodes, _FEWEST_DIRECTIONS, _MOST_DIRECTIONS)
        directions = np.random.default_rng(0).standard_normal((n_nodes, width), np.float32)
        directions -= np.outer(stationary, stationary @ directions)
        directions[self.degrees == 0] = 0
        return directions


def _orthonormal(columns: Floats) -> Floats:
    """A basis of the space that the columns span, less any direction that is only rounding."""
    values, vectors = np.linalg.eigh((columns.T @ columns).astype(float))
    is_real = values > len(values) * np.finfo(np.float32).eps * values[-1]
    return columns @ (vectors[:, is_real] / np.sqrt(values[is_real])).astype(np.float32)


def unit_rows(vectors: np.ndarray) -> Floats:
    """In single precision. A row of zeros stays one."""
    vectors = vectors.astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-30)[:, None]
    return vectors
