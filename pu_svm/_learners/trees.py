"""A sum of decision trees, in LightGBM's format. LightGBM is imported only when trees are used.

Many rows are scored a feature at a time (QuickScorer; Lucchese et al. 2015). A tree's leaves are
the bits of a word, from left to right. A split that sends a row to the right clears the bits of its
left side, and the row's leaf is the lowest bit that stays. So each feature needs one look-up for
all the trees at once, and no branch. LightGBM's own scoring walks each tree for each row, which
takes two to three times as long, except for a forest on hundreds of columns, where it is used.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pu_svm._base.parallel import side_by_side
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._storage.kinds import check_same_width, saved_as

if TYPE_CHECKING:
    import lightgbm

ROWS_WORTH_MASKS = 8000  # Fewer rows are scored sooner than the masks are made.
ROWS_AT_ONCE = 20_000  # Rows are scored in parts, so that Ctrl-C is noticed.
_CELLS_AT_ONCE = 200_000  # This is rows times trees, whose words should stay in the cache.
_MOST_STEPPED = 64  # Each feature with several thresholds costs a look-up for every row and tree.
_PLAIN_SPLITS = {"0", "2"}  # These decision types have neither categories nor missing values.
_WORDS = (np.uint8, np.uint16, np.uint32, np.uint64)


@dataclass(frozen=True)
class LeafMasks:
    """Each table has a row for each outcome, with a word for each tree."""

    stepped: list[tuple[int, Floats, np.ndarray]]  # Each is a feature, its thresholds and table.
    # Features with one threshold are looked up eight at a time, by a byte of their outcomes.
    flag_features: Integers
    flag_thresholds: Floats
    flag_tables: list[np.ndarray]
    leaf_values: Floats  # This has a row for each tree, and a column for each bit.
    word: type

    def margins(self, X: np.ndarray) -> Floats:
        step = _CELLS_AT_ONCE // len(self.leaf_values) + 1
        return np.concatenate([self._sum(X[at : at + step]) for at in range(0, len(X), step)])

    def _sum(self, X: np.ndarray) -> Floats:
        n_trees, n_bits = self.leaf_values.shape
        left: np.ndarray = np.full((len(X), n_trees), np.iinfo(self.word).max, self.word)
        for feature, thresholds, table in self.stepped:
            left &= table.take(thresholds.searchsorted(X[:, feature]), axis=0)
        flags = X.take(self.flag_features, axis=1) > self.flag_thresholds
        outcomes = np.packbits(flags, axis=1, bitorder="little")
        for byte, table in zip(outcomes.T, self.flag_tables, strict=True):
            left &= table.take(byte, axis=0)
        # The lowest bit alone is a power of two, and as a float it shows its place in the exponent.
        lowest = (left & (~left + self.word(1))).astype(np.float32).view(np.int32)
        leaves = (lowest >> 23) + (np.arange(n_trees, dtype=np.int32) * n_bits - 127)
        return self.leaf_values.take(leaves).sum(axis=1)


def _fields(text: str) -> dict[str, list[str]]:
    """One tree's lines, each of which is a name, "=" and a list of values."""
    lines = (line.partition("=") for line in text.splitlines())
    return {name: values.split() for name, _, values in lines}


def _splits(tree: dict[str, list[str]], values: list[float]) -> Iterator[tuple[int, float, int]]:
    """Each split's feature, threshold and left leaves. Fills `values`, from left to right."""

    def walk(node: int) -> Iterator[tuple[int, float, int]]:
        if node < 0:
            values.append(float(tree["leaf_value"][~node]))
            return
        first = len(values)
        yield from walk(int(tree["left_child"][node]))
        left_leaves = (1 << len(values)) - (1 << first)
        yield int(tree["split_feature"][node]), float(tree["threshold"][node]), left_leaves
        yield from walk(int(tree["right_child"][node]))

    return walk(0 if len(tree["leaf_value"]) > 1 else -1)


def _flag_table(masks: list[np.ndarray]) -> np.ndarray:
    """For each byte, the leaves that stay if its bits say which of these splits go right."""
    table = np.full_like(masks[0], np.iinfo(masks[0].dtype).max)[None]
    for mask in masks:
        table = np.vstack([table, table & mask])
    return table


def leaf_masks(text: str) -> LeafMasks | None:
    """From LightGBM's model text. None if the trees are too large or wide, or of another kind."""
    parts = text.partition("end of trees")[0].split("\nTree=")[1:]
    trees = [_fields(part) for part in parts]
    n_leaves = max((len(tree["leaf_value"]) for tree in trees), default=0)
    word = next((word for word in _WORDS if np.iinfo(word).bits >= n_leaves), None)
    kinds = {kind for tree in trees for kind in tree.get("decision_type", ())}
    if word is None or not trees or kinds - _PLAIN_SPLITS or "is_linear=1" in text:
        return None

    everything = np.iinfo(word).max
    leaf_values = np.zeros((len(trees), n_leaves))
    masks: dict[int, dict[float, np.ndarray]] = defaultdict(
        lambda: defaultdict(lambda: np.full(len(trees), everything, word))
    )
    for number, tree in enumerate(trees):
        values: list[float] = []
        for feature, threshold, left_leaves in _splits(tree, values):
            masks[feature][threshold][number] &= word(everything - left_leaves)
        leaf_values[number, : len(values)] = values

    if sum(len(own) > 1 for own in masks.values()) > _MOST_STEPPED:
        return None
    stepped, flag_features, flag_thresholds, flag_masks = [], [], [], []
    for feature, by_threshold in masks.items():
        thresholds = sorted(by_threshold)
        rows = [by_threshold[threshold] for threshold in thresholds]
        if len(thresholds) == 1:
            flag_features.append(feature)
            flag_thresholds += thresholds
            flag_masks += rows
        else:
            # A value passes all the thresholds below it, so their masks add up.
            table = np.array([np.full(len(trees), everything, word), *rows])
            stepped.append((feature, np.array(thresholds), np.bitwise_and.accumulate(table)))
    tables = [_flag_table(flag_masks[at : at + 8]) for at in range(0, len(flag_masks), 8)]
    return LeafMasks(
        stepped=stepped,
        flag_features=np.array(flag_features, int),
        flag_thresholds=np.array(flag_thresholds),
        flag_tables=tables,
        leaf_values=leaf_values,
        word=word,
    )


@saved_as("trees")
@dataclass(frozen=True)
class TreeModel:
    text: str  # This is LightGBM's own model format.

    @cached_property
    def estimator(self) -> "lightgbm.Booster":
        import lightgbm

        try:
            return lightgbm.Booster(model_str=self.text)
        except lightgbm.basic.LightGBMError as error:
            raise ValueError(f"its trees cannot be read: {error}") from None

    @cached_property
    def _masks(self) -> LeafMasks | None:
        return leaf_masks(self.text)

    def margins(self, X: Matrix, n_threads: int | None = None) -> Floats:
        booster = self.estimator

        def score(start: int) -> Floats:
            rows = X[start : start + ROWS_AT_ONCE]
            if len(rows) >= ROWS_WORTH_MASKS and self._masks and not np.isnan(rows).any():
                return self._masks.margins(rows)
            return np.asarray(booster.predict(rows, raw_score=True, num_threads=1))

        starts = range(0, len(X), ROWS_AT_ONCE)
        return np.concatenate([np.empty(0), *side_by_side(score, starts, n_threads)])

    def check_width(self, width: int) -> None:
        check_same_width(self.estimator.num_feature(), width)
