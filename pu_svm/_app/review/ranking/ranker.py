"""The ranking that learns from verdicts. The same rows and verdicts always give the same one.

Known and confirmed rows are its positives, and so is the query if there is one. Its negatives are
the rejected rows, and a random background of unread rows, most of which are negative. The list of
the first fit, if there was one, gives way to it as verdicts come in.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from pu_svm._app.dataset.verdicts import NO, YES, is_decided
from pu_svm._app.review.ranking.words import Words
from pu_svm._base.arrays import best_first
from pu_svm._base.folds import Fold
from pu_svm._base.messages import listed
from pu_svm._base.parallel import one_blas_thread
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._learners.catalogue import LEARNERS, ON_WORDS_IN_REVIEWS, Bag, CatalogueEntry, Shape
from pu_svm._learners.division import Division
from pu_svm._learners.protocol import Model, TrainingSet
from pu_svm._learners.spans import Span

MOST_BITS_IN_TABLE = 300  # Of bits and the like, the table takes only this many.
REJECTION_WEIGHT = 4.0  # In a table, a rejected row weighs as much as this many unread ones.
SHORTLIST = 20_000  # In a table, only this many unread rows from the first list are scored again.
LEAST_FOR_A_TRIAL = 6  # With fewer rows of a class, words and columns cannot be compared.
LEAST_TITLES = 10  # Fewer rows with only a title do not show how such rows score.

ScoredBy = Literal["words", "features", "first"]
_IN_WORDS = {
    "words": "the tf-idf weights of word stems and pairs of them",
    "features": "the records' features",
}


@dataclass(frozen=True)
class Component:
    """One term of a ranking's score. The first list's has no model, and is its own score."""

    source: ScoredBy
    weight: float
    model: Model | None = None
    view: Callable[[Matrix], Matrix] = lambda X: X  # It gives the model's columns of the source.

    def scores(self, X: Matrix) -> Floats:
        return self.weight * (self.model.margins(self.view(X)) if self.model else X)


@dataclass(frozen=True)
class Ranking:
    scores: Floats
    components: list[Component]

    def best(self, rows: Integers, n: int | None = None) -> Integers:
        """The best `n` of `rows`, or all. The rows are in rising order, and so are any ties."""
        return rows[best_first(self.scores[rows], n)]

    def ranks(self, rows: Integers, among: Integers) -> Integers:
        """The place of each of `rows` in the ranking of `among`, which includes them."""
        above = among[self.scores[among] >= self.scores[rows].min()]
        return np.argsort(best_first(self.scores[above]))[above.searchsorted(rows)]


class _Examples(NamedTuple):
    """The rows that a model may learn from, each kind in a fixed random order."""

    positive: Integers
    rejected: Integers
    unread: Integers

    def within(self, bag: Bag) -> "_Examples":
        positive = self.positive[: bag.most_labeled]
        unread = self.unread[: bag.n_unlabeled(len(positive))]
        return _Examples(positive, self.rejected[: bag.most_unlabeled], unread)


@dataclass
class Ranker:
    known: Mask
    words: Words | None
    features: Matrix
    spans: Sequence[Span]  # These describe `features`.
    first: Floats | None
    seed: int
    query: str = ""

    def rank(self, codes: np.ndarray) -> Ranking:
        is_open, n_verdicts = ~self.known & ~is_decided(codes), int(is_decided(codes).sum())
        first = self.first
        if first is not None and not n_verdicts:
            return Ranking(first, [Component("first", 1 / _spread(first))])
        with one_blas_thread():
            components = self.learn(codes)
            if first is None or not is_open.any():
                return Ranking(self._scores(components, slice(None)), components)
            # The two rankings weigh the same once there are as many verdicts as known positives.
            weight = self.known.sum() / n_verdicts / _spread(first[~self.known])
            components.append(Component("first", weight))
            if not self.spans or is_open.sum() <= SHORTLIST:
                return Ranking(self._scores(components, slice(None)), components)
            shortlist = Ranking(first, []).best(np.flatnonzero(is_open), SHORTLIST)
            blended = self._scores(components, shortlist)
        scores = first - first[shortlist].min() + blended.min() - 1
        scores[shortlist] = blended
        return Ranking(scores, components)

    def learn(self, codes: np.ndarray) -> list[Component]:
        """Components whose scores over the unread rows have a spread of about 1 together."""
        kinds = self.known | (codes == YES), codes == NO, ~self.known & ~is_decided(codes)
        examples = _Examples(*(self._shuffled[kind[self._shuffled]] for kind in kinds))
        plans = [*self._plans(len(examples.positive))] if len(examples.unread) else []
        # Words and columns tell different things, and either may be idle.
        needs_trial = len({(plan.source, plan.view) for _, plan in plans}) > 1
        trained = [self._train(entry, plan, examples, needs_trial) for entry, plan in plans]
        total = sum(share for _, share in trained)
        return [replace(part, weight=part.weight * share / total) for part, share in trained]

    def describe(self, codes: np.ndarray) -> str:
        """The models that rank the rows after these verdicts, as a phrase for a paper."""
        plans = self._plans(int((self.known | (codes == YES)).sum()))
        phrases = [f"{entry.title} on {_IN_WORDS[plan.source]}" for entry, plan in plans]
        if self.first is not None:
            phrases.append("a positive-unlabeled classifier that was fitted to the known records")
        if len(phrases) < 2:
            return phrases[0] if phrases else "a classifier on the records' features"
        return f"a blend of {listed(phrases)}"

    @cached_property
    def _shuffled(self) -> Integers:
        return np.random.default_rng(self.seed).permutation(len(self.known))

    @cached_property
    def _division(self) -> Division:
        sample = self.features[self._shuffled[:SHORTLIST]]
        return Division.of(sample, self.spans, most_sparse_columns=MOST_BITS_IN_TABLE)

    def _plans(self, n_positive: int) -> list[tuple[CatalogueEntry, Component]]:
        """The learners that suit the rows, each with a component that has no model yet."""
        plans = []
        if self.words and (n_positive or self.query):
            plans.append((ON_WORDS_IN_REVIEWS, Component("words", 1.0)))
        if self.spans and n_positive:
            division = self._division
            shape = Shape(n_positive, len(self.known), division.table_spans)
            on_table = Component("features", 1.0, view=division.table)
            plans += [(e, on_table) for e in LEARNERS.values() if e.in_reviews and e.suits(shape)]
            if division.is_linear.any():
                plans.append((ON_WORDS_IN_REVIEWS, replace(on_table, view=division.words)))
        return plans

    def _train(
        self, entry: CatalogueEntry, plan: Component, examples: _Examples, needs_trial: bool
    ) -> tuple[Component, float]:
        """The component, scaled to a spread of 1 over the unread rows, and its share."""
        examples, is_words = examples.within(entry.in_reviews or entry.bag), plan.source == "words"
        X = plan.view(self._data(plan.source)[np.concatenate(examples)])
        sizes = [*map(len, examples)]
        if self.words and is_words and self.query:
            X, sizes[0] = sparse.vstack([self._query_row, X], "csr"), sizes[0] + 1
        positive = np.repeat([1.0, 0, 0], sizes)
        negative = np.repeat([0.0, 1 if is_words else REJECTION_WEIGHT, 1], sizes)
        spans = () if is_words else self._division.table_spans
        learner = entry.make(TrainingSet(X, spans, self.seed))
        # Text usually says more than the columns beside it.
        share = 2.0 if is_words else 1.0
        if needs_trial and min(sizes[0], sum(sizes[1:])) >= LEAST_FOR_A_TRIAL:
            is_even = np.arange(len(positive)) % 2 == 0
            halves = [Fold(is_even, ~is_even), Fold(~is_even, is_even)]
            model, held_out, *_ = learner.second_pass(positive, negative, halves)
            share = _skill(held_out, positive > 0)
        else:
            model = learner.train(positive, negative)
        spread = _spread(model.margins(X[-sizes[2] :]))
        return replace(plan, model=model, weight=1 / spread), share

    @cached_property
    def _query_row(self) -> sparse.csr_matrix:
        assert self.words
        return self.words.of_query(self.query)

    def _data(self, source: ScoredBy) -> Matrix:
        if source == "words" and self.words:
            return self.words.matrix
        return self.features if source == "features" else self.first

    def _scores(self, components: list[Component], rows: Integers | slice) -> Floats:
        total = np.zeros(len(self.known))[rows]
        for part in components:
            data = self._data(part.source)
            total += part.scores(data if isinstance(rows, slice) else data[rows])
        return _with_titles_lifted(total, self.words.is_title_only[rows]) if self.words else total


def _with_titles_lifted(scores: Floats, is_title_only: Mask) -> Floats:
    """A title has few words that can raise a score, so a positive with no abstract would come last.

    Such rows are instead given the median and the quartiles' spread of the others.
    """
    if min(is_title_only.sum(), (~is_title_only).sum()) < LEAST_TITLES:
        return scores
    own, others = _quartiles(scores[is_title_only]), _quartiles(scores[~is_title_only])
    stretch = np.ptp(others) / np.ptp(own) if np.ptp(own) else 1.0
    return np.where(is_title_only, others[1] + (scores - own[1]) * stretch, scores)


def _quartiles(scores: Floats) -> Floats:
    places = len(scores) * np.arange(1, 4) // 4
    return np.partition(scores, places)[places]


def _spread(scores: Floats) -> float:
    return float(scores.std()) or 1.0


def _skill(held_out: Floats, is_positive: Mask) -> float:
    """A model's share of the blend: the square of its AUC minus one half.

    A model that learnt nothing gets almost none.
    """
    ranks = rankdata(held_out) / len(held_out)
    return max(float(ranks[is_positive].mean() - ranks[~is_positive].mean()), 0.01) ** 2
