"""A column of categories as one 0/1 feature for each level, with the rare levels pooled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from pu_svm._app.features.checks.drift import Differences
from pu_svm._app.features.encoders.protocol import Encoder, Histograms, TrainingColumn
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch, text_codes
from pu_svm._base.messages import count_of
from pu_svm._base.types import Integers, Mask, Matrix
from pu_svm._base.words import NO_WORDS, YES_WORDS
from pu_svm._storage.kinds import require, saved_as

_RARE_SHARE = 0.01  # A level with a smaller share of the rows is rare.
_FEWEST_RARE_LEVELS = 10  # Fewer rare levels do no harm, and are not pooled.
_FEWEST_ROWS = 3  # A level with fewer rows never has a feature of its own beside a pool.
_MOST_LEVELS = 2000
_FEWEST_LABELS = 30  # With fewer known positives, a level cannot be shown to be useless.
_P_VALUE = 0.001  # This is the chance that any rare level is kept by accident.
_Z_SCORE = 3.0  # Label rates differ if they pass this.
_FEWEST_NAMES = 100  # A column with this many rare levels is more like names than a category.
# In such a column, even the common levels are kept only if their label rates differ by this much.
_LENIENT_Z_SCORE = 2.0
# A spelling is common if, in one file, it has this share of its level's rows and this many rows.
_COMMON_SPELLING_SHARE = 0.05
_COMMON_SPELLING_ROWS = 10


def _rates_differ(
    n_rows: Integers, n_labeled: Integers, rate: float, z_score: float = _Z_SCORE
) -> bool:
    """Whether levels are labeled at rates further from `rate` than chance explains.

    This is Pearson's statistic with its exact variance, since most levels have few rows.
    """
    if not len(n_rows) or not 0 < rate < 1:
        return False
    variances = n_rows * rate * (1 - rate)
    excess = (np.square(n_labeled - n_rows * rate) / variances - 1).sum()
    deviation = np.sqrt(np.abs(2 + (1 - 6 * rate * (1 - rate)) / variances).sum())
    return bool(excess > z_score * deviation)


def _is_symbol(spellings: Sequence[str], key: str) -> bool:
    """Whether case is likely to carry meaning: in `Aa` or `AaBb`, but not in `No` or `Red`."""
    if key in YES_WORDS or key in NO_WORDS:
        return False
    are_ordinary = all(text.islower() or text.isupper() or text.istitle() for text in spellings)
    return len(key) == 2 or not are_ordinary


def _common_in_one_file(variants: list[int], codes: Integers, files: Integers) -> Integers:
    """The spellings of one level that are common in the file that has the most such spellings."""
    n_files = files.max() + 1
    counts = np.array([np.bincount(files[codes == code], minlength=n_files) for code in variants])
    least = np.maximum(_COMMON_SPELLING_SHARE * counts.sum(axis=0), _COMMON_SPELLING_ROWS)
    is_common = counts >= least  # This is spellings by files.
    file = is_common.sum(axis=0).argmax()
    return np.array(variants)[is_common[:, file]]


def _distinct_spellings(
    texts: list[str], keys: list[str], codes: Integers, files: Integers, labeled: Mask
) -> list[str]:
    """Texts that differ only in case and yet are different levels, such as the genotypes AA, Aa.

    Each must be common in one and the same file, since two files often spell one level two ways.
    """
    n_rows = np.bincount(codes, minlength=len(texts))
    variants = defaultdict(list)
    for code in np.flatnonzero(n_rows >= _COMMON_SPELLING_ROWS).tolist():
        variants[keys[code]].append(code)
    distinct = []
    for key, group in variants.items():
        if len(group) < 2 or cells.is_missing(key):
            continue
        common = _common_in_one_file(group, codes, files)
        spellings = [texts[code] for code in common]
        if len(common) < 2 or len({text.casefold() for text in spellings}) > 1:
            continue
        n_labeled = np.bincount(codes[labeled], minlength=len(texts))[common]
        rate = n_labeled.sum() / n_rows[common].sum()
        # If the labeled rows have one spelling only, that is how their source wrote it.
        matters = (n_labeled > 0).sum() > 1 and _rates_differ(n_rows[common], n_labeled, rate)
        if matters or _is_symbol(spellings, key):
            distinct += spellings
    return sorted(distinct)


def _levels_to_keep(n_rows: Integers, n_labeled: Integers) -> Mask:
    """The common levels; and the rare ones, unless the labels show that they say nothing."""
    rare = n_rows < max(_RARE_SHARE * n_rows.sum(), _FEWEST_ROWS)
    if rare.sum() < _FEWEST_RARE_LEVELS:
        return np.ones(len(n_rows), bool)
    rate = n_labeled[rare].sum() / n_rows[rare].sum()
    usable = rare & (n_rows >= _FEWEST_ROWS)
    usable[np.argsort(-n_rows, kind="stable")[_MOST_LEVELS:]] = False
    if n_labeled.sum() < _FEWEST_LABELS or _rates_differ(n_rows[usable], n_labeled[usable], rate):
        return ~rare | usable
    is_favoured = bdtrc(n_labeled - 1, n_rows, rate) < _P_VALUE / rare.sum()
    kept = ~rare | (usable & is_favoured)
    if rare.sum() < _FEWEST_NAMES:
        return kept
    # In a column of names, the common ones too need some sign of a signal.
    rate = n_labeled.sum() / n_rows.sum()
    if _rates_differ(n_rows[kept], n_labeled[kept], rate, _LENIENT_Z_SCORE):
        return kept
    return np.zeros(len(n_rows), bool)


@saved_as("categories")
@dataclass
class Categories(Encoder):
    name: str
    levels: list[str]
    pooled: bool = False  # If so, a last feature stands for every other level.
    spellings: list[str] = field(default_factory=list)  # The case of these levels matters.

    kind = "category"

    @classmethod
    def learn(cls, column: TrainingColumn) -> tuple[Self, sparse.csr_matrix] | None:
        if column.role != "category":
            return None
        chunks, labeled = column.chunks, column.labeled
        codes, texts = text_codes(chunks, column.name)
        keys = [cells.to_key(text) for text in texts]
        files = np.repeat([rows.file_index for rows in chunks], [len(rows) for rows in chunks])
        spellings = _distinct_spellings(texts, keys, codes, files, labeled)
        exact = set(spellings)
        names = [text if text in exact else key for text, key in zip(texts, keys, strict=True)]

        # The chunks may list texts that none of their rows has. Those make no level.
        occurs = np.bincount(codes, minlength=len(texts)) > 0
        level_of_code = np.zeros(len(texts), np.intp)
        levels, level_of_code[occurs] = np.unique(
            np.array(names, object)[occurs], return_inverse=True
        )
        level_of_row = level_of_code[codes]
        n_rows = np.bincount(level_of_row, minlength=len(levels))
        n_labeled = np.bincount(level_of_row[labeled], minlength=len(levels))
        kept = _levels_to_keep(n_rows, n_labeled)
        encoder = cls(column.name, levels[kept].tolist(), not kept.all(), spellings)
        feature_of_level = np.where(kept, np.cumsum(kept) - 1, kept.sum())
        return encoder, encoder._indicators(feature_of_level[level_of_row])

    def check_saved(self) -> None:
        require(self.width, "a category has no levels")

    @property
    def width(self) -> int:
        return len(self.levels) + 1 if self.pooled else len(self.levels)

    def column_names(self) -> list[str]:
        return [self.name] * self.width

    def feature_names(self) -> list[str]:
        levels = [*self.levels, "(other)"] if self.pooled else self.levels
        return [f"{self.name} = {level or '(blank)'}" for level in levels]

    @cached_property
    def _positions(self) -> dict[str, int]:
        # Format 1 saved a few levels, such as "true", in a form that is no longer their key.
        as_saved = {level: position for position, level in enumerate(self.levels)}
        return {cells.to_key(level): position for level, position in as_saved.items()} | as_saved

    def level_of(self, text: str) -> str:
        return text if text in self.spellings else cells.to_key(text)

    def _indicators(self, positions: Integers) -> sparse.csr_matrix:
        """A row for each position, with a 1 there. The position -1 gives a row of zeros."""
        known = positions >= 0
        starts = np.zeros(len(positions) + 1, np.int32)
        np.cumsum(known, out=starts[1:])
        arrays = (np.ones(starts[-1], np.float32), positions[known], starts)
        return sparse.csr_matrix(arrays, shape=(len(positions), self.width))

    def transform(self, rows: Batch, differences: Differences) -> sparse.csr_matrix:
        codes, texts = rows.text_codes(self.name)
        other = len(self.levels) if self.pooled else -1
        own = [self._positions.get(self.level_of(text), other) for text in texts]
        positions = np.array(own, np.int32)[codes]
        differences.add("a category that training did not see", positions < 0, [self.name])
        return self._indicators(positions)

    def histograms(self, features: Matrix) -> Histograms:
        """The last bin is for the levels that training did not see."""
        counts = features.getnnz(axis=0)
        return Histograms([self.name], np.append(counts, features.shape[0] - counts.sum())[None])

    def describe(self) -> str:
        if not self.pooled:
            return f"{self.name}: one feature for each of its {count_of(self.width, 'value')}"
        if not self.levels:
            return f"{self.name}: every value is rare, so all share one feature"
        kept = count_of(len(self.levels), "value")
        return f"{self.name}: one feature for each of {kept}, and one for the rare rest"
