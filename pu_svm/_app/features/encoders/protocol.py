"""What every encoder is given, and what it must be able to do.

An encoder turns one kind of column into features. It is a dataclass that `saved_as` enters in the
file format, and it is listed in table.py.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pu_svm._app.dataset.network import Network
from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.columns import as_shown
from pu_svm._base.types import Integers, Mask, Matrix
from pu_svm._learners.spans import Span, SpanKind


@dataclass(frozen=True, kw_only=True)
class TrainingColumn:
    """One column of the training rows. For the role "feature" it is a `NumberBlock`."""

    name: str
    role: str
    chunks: Sequence[Batch]
    labeled: Mask  # It marks the known positives, if any, in the order of the chunks.
    title: str = ""  # For a paper's abstract or keywords, this is the column of its title.
    network: Network | None = None
    n_threads: int | None = None


class Histograms(NamedTuple):
    """Histograms that have the same number of bins."""

    columns: list[str]  # Each histogram describes one of the user's columns.
    counts: Integers  # This is histograms by bins.


class Encoder(ABC):
    """The methods that are not abstract suit a column that a reason names as a whole."""

    @classmethod
    @abstractmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, Matrix] | None:
        """The encoder and the training rows' features, or None if the column is of another kind."""

    @abstractmethod
    def transform(self, rows: Batch, differences: Differences) -> Matrix:
        """The features of `rows`. Rows unlike the training rows are noted in `differences`."""

    @property
    @abstractmethod
    def kind(self) -> SpanKind:
        """What the learners are told about the features."""

    @abstractmethod
    def feature_names(self) -> list[str]: ...

    @abstractmethod
    def column_names(self) -> list[str]:
        """For each feature, the user's column that it came from."""

    @abstractmethod
    def describe(self) -> str:
        """One line that tells the user what was done with the column."""

    @abstractmethod
    def check_saved(self) -> None:
        """Raises ValueError if the fields that a file gave do not fit together."""

    @property
    def width(self) -> int:
        return len(self.column_names())

    def spans(self) -> list[Span]:
        """The features that the learners should take together, numbered from 0."""
        return [Span(self.column_names()[0], self.kind, np.arange(self.width))]

    def histograms(self, features: Matrix) -> Histograms | None:
        """The counts by which drift is noticed, or None if this kind has none."""
        return None

    def reason_of_features(self) -> Integers:
        """For each feature, the first of the features that make one reason together with it."""
        return np.arange(self.width) if self.reasons_are_words else np.zeros(self.width, np.intp)

    def inner_features(self) -> list[tuple[int, int]]:
        """Pairs of a feature and another that it lies within, whose reason takes its effect."""
        return []

    def reason_values(self, rows: Batch, which: Integers, feature: int) -> Sequence[str | None]:
        """What the reason that begins at `feature` shows for each of the rows `which`."""
        return as_written(rows, self.column_names()[feature], which)

    @property
    def reasons_are_words(self) -> bool:
        """Whether a reason shows a part of a cell, such as a word, and not the cell's value."""
        return False

    def level_of(self, text: str) -> str:
        """The form in which two cells count as the same value."""
        return cells.to_key(text)

    def ranges(self) -> dict[str, tuple[float, float]]:
        """The lowest and the highest training value of each numeric column."""
        return {}

    @property
    def takes_matrix(self) -> bool:
        """Whether it reads a matrix, and not the columns of a table."""
        return False


def as_written(rows: Batch, name: str, which: Integers) -> list[str]:
    """Some cells of a column, as the user would know them. A gap is the empty string."""
    return as_shown(rows.arrow(name).take(which))
