"""Preparations of formats 1 and 2, and the pickles of their releases.

They held blocks, each of a source and a scaling. The classes here receive those saved fields, and
`upgrade_preparation` turns each block into the encoder that gives the same features.
"""

from dataclasses import dataclass

import numpy as np

from pu_svm._app.features.encoders.categories import Categories
from pu_svm._app.features.encoders.numeric import (
    AsGiven,
    Entries,
    MatrixIndices,
    NumberColumns,
    check_arrays,
)
from pu_svm._app.features.encoders.protocol import Encoder
from pu_svm._app.features.encoders.scaled import Numbers, QuantileCurves, Scaling, Vector
from pu_svm._app.features.encoders.text import Text, WordCounts
from pu_svm._base.messages import count_of
from pu_svm._base.types import Floats, Mask
from pu_svm._storage.kinds import State, saved_as

_LARGEST_SCORE = 1e12


@saved_as("standardize")
@dataclass
class Standardize(Scaling):
    """The scaling of format 1: fill in gaps, take the log of long tails, centre and divide."""

    median: np.ndarray
    has_gaps: np.ndarray
    logged: np.ndarray
    center: np.ndarray
    scale: np.ndarray

    precision = np.float64

    def check_saved(self) -> None:
        check_arrays(len(self.has_gaps), "f", self.median, self.center)
        check_arrays(len(self.has_gaps), "f", self.scale, above=0)
        check_arrays(len(self.has_gaps), "b", self.logged)

    def apply(self, columns: Floats, which: slice) -> tuple[Floats, Mask]:
        gaps = np.isnan(columns)
        values = np.where(gaps, self.median[which, None], columns)
        tails = values[self.logged[which]]
        values[self.logged[which]] = np.sign(tails) * np.log1p(np.abs(tails))
        with np.errstate(over="ignore"):  # An absurd value still gets a score, and a warning.
            scores = (values - self.center[which, None]) / self.scale[which, None]
        return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE), gaps

    def describe(self) -> str:
        text = super().describe()
        if self.logged.any():
            text += f"; log taken of {count_of(self.logged.sum(), 'long-tailed column')}"
        return text


@saved_as("quantiles")
@dataclass
class QuantileScaling:
    knots: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    junk_below: np.ndarray
    junk_above: np.ndarray
    has_gaps: np.ndarray
    is_vector: bool


@saved_as("divide")
@dataclass
class DivideByLargest:
    largest: np.ndarray
    limited: bool = False


@saved_as("tfidf")
@dataclass
class TfIdf:
    idf: np.ndarray


@saved_as("words")
@dataclass
class Vocabulary:
    name: str
    vocabulary: list[str]
    pairs: bool = False  # No release ever set it.


@saved_as("block")
@dataclass
class Block:
    source: NumberColumns | MatrixIndices | Categories | Vocabulary
    scaling: QuantileScaling | Standardize | DivideByLargest | TfIdf | None = None
    low: np.ndarray | None = None
    high: np.ndarray | None = None


def _encoder_for(block: Block) -> Encoder:
    low, high = block.low, block.high
    match block.source, block.scaling:
        case Categories() as old, None:
            spellings = getattr(old, "spellings", [])  # The oldest pickles lack this field.
            return Categories(old.name, old.levels, old.pooled, spellings)
        case Vocabulary(name, vocabulary), TfIdf(idf):
            return Text(name, vocabulary, idf)
        case NumberColumns() | MatrixIndices() as source, TfIdf(idf):
            return WordCounts(source, idf)
        case NumberColumns() | MatrixIndices() as source, Standardize() as scaling:
            return Numbers(source, low, high, scaling)
        case NumberColumns() | MatrixIndices() as source, QuantileScaling() as old:
            curves = QuantileCurves(
                knots=old.knots,
                scores=old.scores,
                junk_below=old.junk_below,
                junk_above=old.junk_above,
                has_gaps=old.has_gaps,
            )
            curves.check_saved()
            if old.is_vector:
                return Vector(source, low, high, curves, old.weights)
            return Numbers(source, low, high, curves)
        case MatrixIndices() as source, DivideByLargest(largest, limited):
            return Entries(source, low, high, largest, limited)
        case MatrixIndices() as source, None if low is None or low.size == 1:
            return Entries(source, low, high)
        case NumberColumns() | MatrixIndices() as source, None:
            return AsGiven(source, low, high)
    raise ValueError("a block of the preparation has a scaling that does not suit it")


def upgrade_preparation(state: State, version: int = 2) -> State:
    """The fields of a preparation as they are today. A pickle also held a cache of its spans."""
    if "blocks" not in state:
        return state
    encoders = [_encoder_for(block) for block in state["blocks"]]
    for encoder in encoders:
        encoder.check_saved()
    kept = {name: value for name, value in state.items() if name not in ("blocks", "spans")}
    return {"missing": [], **kept, "encoders": encoders}
