"""The id of a node, as its place in a network and its number of links."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.network import unit_rows
from pu_svm._app.features.checks.drift import Differences, number_histograms
from pu_svm._app.features.encoders.numeric import positions_in
from pu_svm._app.features.encoders.protocol import Encoder, Histograms, TrainingColumn
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import to_dense
from pu_svm._base.messages import count_of
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._storage.kinds import require, saved_as

LINKS = "links"  # Reasons and importances call the network so.
# This is the deviation of the degree's feature, beside a vector of length 1. With more, it blurs
# the neighbourhoods; with less, a class of hubs goes unnoticed.
_DEGREE_WEIGHT = 0.1


@saved_as("nodes")
@dataclass
class Nodes(Encoder):
    """It holds every node's vector, since a new one cannot be placed without the links."""

    name: str
    ids: list[str]
    vectors: np.ndarray
    degrees: np.ndarray

    kind = "vector"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Floats] | None:
        network = column.network
        if column.role != "node" or network is None:
            return None
        encoder = cls(column.name, network.ids.to_pylist(), network.vectors, network.degrees)
        ids = [rows.id_array(column.name).cast(pa.large_string()) for rows in column.chunks]
        return encoder, encoder._features(positions_in(encoder._ids, pa.concat_arrays(ids)))

    def check_saved(self) -> None:
        vectors, degrees = self.vectors, self.degrees
        fit = vectors.ndim == 2 and degrees.shape == (len(vectors),) == (len(self.ids),)
        are_whole = vectors.dtype.kind == degrees.dtype.kind == "i" and (degrees >= 0).all()
        require(self.ids and fit and are_whole, "the nodes and their vectors disagree")

    @cached_property
    def _ids(self) -> pa.Array:
        return pa.array(self.ids, pa.large_string())

    def _features(self, nodes: Integers) -> Floats:
        """`nodes` are places among the ids, or -1."""
        is_known = nodes >= 0
        logs = np.log1p(self.degrees)
        scores = (logs[nodes] * is_known - logs.mean()) / (logs.std() or 1)
        vectors = unit_rows(self.vectors[nodes] * is_known[:, None])
        return np.column_stack([vectors, (_DEGREE_WEIGHT * scores).astype(np.float32)])

    def transform(self, rows: Batch, differences: Differences) -> Floats:
        nodes = positions_in(self._ids, rows.id_array(self.name))
        cause = "an id that is unknown to the network, which counts as a node without links"
        differences.add(cause, nodes < 0, [self.name])
        return self._features(nodes)

    @property
    def width(self) -> int:
        return self.vectors.shape[1] + 1

    def feature_names(self) -> list[str]:
        return [*(f"{LINKS}[{j}]" for j in range(self.width - 1)), f"{LINKS}: degree"]

    def column_names(self) -> list[str]:
        return [LINKS] * self.width

    def histograms(self, features: Matrix) -> Histograms:
        return Histograms([LINKS], number_histograms(to_dense(features[:, -1:]) / _DEGREE_WEIGHT))

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        return [None] * len(which)

    def describe(self) -> str:
        nodes, links = count_of(len(self.ids), "node"), count_of(self.degrees.sum() // 2, "link")
        return f"{self.name}: each node's degree and place in a network of {nodes} and {links}"
