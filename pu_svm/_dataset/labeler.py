"""Telling the labeled rows of any chunk from the unlabeled ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pu_svm._dataset import labels
from pu_svm._dataset.id_lists import IdList
from pu_svm._dataset.names import align
from pu_svm._io.batch import Batch


@dataclass(frozen=True)
class Labeler:
    names: list[str]
    named: bool
    positive_files: frozenset[int] = frozenset()
    column: str | None = None  # the labels, unless whole files are positive or unlabeled
    positive_values: Sequence[str] = ()
    rejected_values: Sequence[str] = ()
    id_list: IdList | None = None  # the positives, if they were given by their ids
    group: str | None = None  # the column that the user gave as the group
    aligner: Callable[[Batch], Batch] | None = None  # a model's, if the names are those it learnt

    def align(self, rows: Batch) -> Batch:
        return self.aligner(rows) if self.aligner else align(rows, [self.names], self.named)

    def is_labeled(self, rows: Batch) -> np.ndarray:
        if self.id_list is not None:
            return self.id_list.holds(rows)
        if self.column is None:
            return np.full(len(rows), rows.file_index in self.positive_files)
        return labels.has_value(rows, self.column, self.positive_values)

    def is_rejected(self, rows: Batch) -> np.ndarray:
        if self.column is None or not self.rejected_values:
            return np.zeros(len(rows), bool)
        return labels.has_value(rows, self.column, self.rejected_values)
