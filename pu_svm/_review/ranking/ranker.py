"""The ranking that learns from verdicts. The same rows and verdicts always give the same one.

Known and confirmed rows are its positives. Its negatives are the rejected rows, and a random
background of unread rows, most of which are negative. The list of the first fit, if there was
one, gives way to it as verdicts come in.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

from pu_svm._dataset.verdicts import NO, YES, is_decided
from pu_svm._review.ranking.learners import Scorer, fit_ridge, fit_similarity, fit_trees

MOST_FEATURES_FOR_TREES = 500  # a wider matrix holds word counts or the like
MOST_KNOWN = 3000  # more are sampled, to keep a refit quick
BACKGROUND_PER_POSITIVE, MOST_BACKGROUND = 2, 10_000
TEXT_BACKGROUND, TEXT_BACKGROUND_WEIGHT = 500, 0.8
TABLE_BACKGROUND, TABLE_REJECTION_WEIGHT = 1500, 4.0
LEAST_VERDICTS_TO_EQUAL_FIRST_LIST = 25
POSITIVES_TO_EQUAL_SIMILARITY = 20  # trees need more positives than likeness does
SHORTLIST = 20_000  # in a table, only this many unread rows from the first list are scored again


@dataclass(frozen=True)
class Part:
    """One model of the blend. `source` names what it scores: "words", "features" or "first"."""

    source: str
    score: Scorer
    weight: float


@dataclass(frozen=True)
class Ranking:
    scores: np.ndarray
    parts: list[Part]

    def best(self, rows: np.ndarray, n: int) -> np.ndarray:
        """The first `n` of `rows`, which are in rising order. Ties go to the earlier row."""
        scores = self.scores[rows]
        if n < len(rows):
            rows = rows[scores >= np.partition(scores, -n)[-n]]
        return rows[np.argsort(-self.scores[rows], kind="stable")[:n]]

    def ranks(self, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The place of each of `rows` in the ranking of `among`, which includes them."""
        above = among[self.scores[among] >= self.scores[rows].min()]
        order = np.argsort(-self.scores[above], kind="stable")
        return np.argsort(order)[above.searchsorted(rows)]


@dataclass(frozen=True)
class _Examples:
    rows: np.ndarray
    positive: np.ndarray
    weights: np.ndarray
    background: np.ndarray


class Ranker:
    def __init__(
        self, known: np.ndarray, words: Any, features: Any, first: np.ndarray | None, seed: int
    ) -> None:
        self._known = known
        self._shuffled = np.random.default_rng(seed).permutation(len(known))
        self._known_rows = self._shuffled[known[self._shuffled]][:MOST_KNOWN]
        given = {"words": words, "features": features if features.shape[1] else None}
        self._data = {name: X for name, X in (given | {"first": first}).items() if X is not None}
        is_wide = sparse.issparse(features) and features.shape[1] > MOST_FEATURES_FOR_TREES
        self._is_table = "features" in self._data and not is_wide

    def rank(self, codes: np.ndarray) -> Ranking:
        is_open = ~self._known & ~is_decided(codes)
        n_verdicts = int(is_decided(codes).sum())
        first = self._data.get("first")
        if not is_open.any():
            return Ranking(np.zeros(len(codes)), [])
        if first is not None and not n_verdicts:
            return Ranking(first, [Part("first", np.asarray, 1 / _spread(first))])
        parts = self.learn(codes)
        if first is None:
            return Ranking(self._blend(parts), parts)
        # It takes about as many verdicts as the first fit had labels to know as much.
        even_at = max(LEAST_VERDICTS_TO_EQUAL_FIRST_LIST, len(self._known_rows))
        parts.append(Part("first", np.asarray, even_at / n_verdicts / _spread(first[~self._known])))
        if not self._is_table or is_open.sum() <= SHORTLIST:
            return Ranking(self._blend(parts), parts)
        shortlist = Ranking(first, []).best(np.flatnonzero(is_open), SHORTLIST)
        blended = self._blend(parts, shortlist)
        scores = first - first[shortlist].min() + blended.min() - 1
        scores[shortlist] = blended
        return Ranking(scores, parts)

    def _blend(self, parts: list[Part], rows: np.ndarray | None = None) -> np.ndarray:
        data = {name: X if rows is None else X[rows] for name, X in self._data.items()}
        return np.sum([part.weight * part.score(data[part.source]) for part in parts], axis=0)

    def _examples(self, codes: np.ndarray, is_open: np.ndarray, for_table: bool) -> _Examples:
        positives = np.append(self._known_rows, np.flatnonzero(codes == YES))
        least = TABLE_BACKGROUND if for_table else TEXT_BACKGROUND
        size = np.clip(BACKGROUND_PER_POSITIVE * len(positives), least, MOST_BACKGROUND)
        background = self._shuffled[is_open[self._shuffled]][:size]
        groups = [positives, np.flatnonzero(codes == NO), background]
        weights = (1, TABLE_REJECTION_WEIGHT, 1) if for_table else (1, 1, TEXT_BACKGROUND_WEIGHT)
        sizes = list(map(len, groups))
        positive = np.repeat([True, False, False], sizes)
        return _Examples(np.concatenate(groups), positive, np.repeat(weights, sizes), background)

    def learn(self, codes: np.ndarray) -> list[Part]:
        """Parts whose scores over the background have a spread of about 1 together."""
        if not (is_open := ~self._known & ~is_decided(codes)).any():
            return []
        models: list[tuple[str, Callable[..., Scorer], float]] = []
        if "words" in self._data:
            models.append(("words", fit_ridge, 1.0))
        if self._is_table:
            n_positive = len(self._known_rows) + np.count_nonzero(codes == YES)
            trees = n_positive / (n_positive + POSITIVES_TO_EQUAL_SIMILARITY)
            models += [("features", fit_trees, trees), ("features", fit_similarity, 1 - trees)]
        elif "features" in self._data:
            models.append(("features", fit_ridge, 1.0))

        parts, total = [], 0.0
        is_mixed = "words" in self._data and "features" in self._data
        for source, fit, share in models:
            X, examples = self._data[source], self._examples(codes, is_open, fit is not fit_ridge)
            rows = X[examples.rows]
            share *= _skill(fit, rows, examples, source) if is_mixed else 1
            score = fit(rows, examples.positive, examples.weights)
            spread = _spread(score(rows[-len(examples.background) :]))
            parts.append(Part(source, score, share / spread))
            total += share
        return [Part(part.source, part.score, part.weight / total) for part in parts]


def _spread(scores: np.ndarray) -> float:
    return float(scores.std()) or 1.0


def _skill(fit: Callable[..., Scorer], X: Any, examples: _Examples, source: str) -> float:
    """How well each half of the examples predicts the other, so that idle columns do no harm."""
    positive, weights = examples.positive, examples.weights
    if min(positive.sum(), (~positive).sum()) < 6:
        return 1.0 if source == "words" else 0.5  # too few to tell, and text usually says more
    areas = []
    for half in (0, 1):
        held = np.arange(len(positive)) % 2 == half
        score = fit(X[~held], positive[~held], weights[~held])
        areas.append(roc_auc_score(positive[held], score(X[held])))
    return max(float(np.mean(areas)) - 0.5, 0.01) ** 2
