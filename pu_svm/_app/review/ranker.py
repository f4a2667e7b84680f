"""The ranking that learns from verdicts. The same rows and verdicts always give the same one.

Known and confirmed rows are its positives, and so is the query if there is one. Its negatives are
the rejected rows, and a random background of unread rows, most of which are negative. The list of
the first fit, if there was one, gives way to it as verdicts come in.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from pu_svm._app.review.dot_products import DotProducts
from pu_svm._app.review.words import Words
from pu_svm._base.arrays import best_first
from pu_svm._base.folds import Fold
from pu_svm._base.messages import listed
from pu_svm._base.parallel import one_blas_thread
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm._base.words import NO, YES, is_decided
from pu_svm._learners.blend import BlendModel, Part, Scored, factor_for
from pu_svm._learners.catalogue import LEARNERS, ON_WORDS_IN_REVIEWS, Bag, CatalogueEntry, Shape
from pu_svm._learners.linear import LinearRidgeLearner
from pu_svm._learners.protocol import Learner, TrainingSet
from pu_svm._learners.spans import Division, Span

MOST_BITS_IN_TABLE = 300  # Of bits and the like, the table takes only this many.
REJECTION_WEIGHT = 4.0  # In a table, a rejected row weighs as much as this many unread ones.
SHORTLIST = 20_000  # In a table, only this many unread rows from the first list are scored again.
LEAST_FOR_A_TRIAL = 6  # With fewer rows of a class, words and columns cannot be compared.
SHARE_OF_TEXT = 2.0  # Without a trial, text weighs as much as this many models of the columns.
LEAST_GAIN_IN_AUC = 0.01  # A model that learnt nothing is taken to beat chance by this much.
LEAST_TITLES = 10  # Fewer rows with only a title do not show how such rows score.
_QUERY = -1  # Among the numbers of the training rows, this one stands for the query.


@dataclass(frozen=True)
class Models:
    """What ranks the rows. A row's score is the sum of these three terms."""

    on_text: Part | None = None  # It takes `Words.matrix`.
    on_features: BlendModel | None = None
    first_factor: float = 0.0  # It multiplies the margins of the first fit.


@dataclass(frozen=True)
class Ranking:
    scores: Floats
    models: Models = Models()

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


# What a learner takes: the text, the features' table, or the sparse features that do not fit in it.
_Columns = Literal["text", "table", "sparse"]
_IN_PROSE = {
    "text": "the tf-idf weights of word stems and pairs of them",
    "table": "the records' features",
    "sparse": "the records' features",
}


@dataclass
class Ranker:
    known: Mask
    words: Words | None
    features: Matrix
    spans: Sequence[Span]  # These describe `features`.
    first: Floats | None  # The margins of the first fit, if there was one.
    seed: int
    query: str
    _products: DotProducts = field(default_factory=DotProducts, init=False)  # of the words

    def rank(self, codes: np.ndarray) -> Ranking:
        first = self.first
        n_verdicts = int(is_decided(codes).sum())
        if first is not None and not n_verdicts:
            return Ranking(first, Models(first_factor=factor_for(1.0, first)))
        open_rows = np.flatnonzero(~self.known & ~is_decided(codes))
        with one_blas_thread():
            models = self.learn(codes)
            if first is None or not len(open_rows):
                return Ranking(self._scores(models), models)
            # The two rankings weigh the same once there are as many verdicts as known positives.
            share = self.known.sum() / n_verdicts
            models = replace(models, first_factor=factor_for(share, first[~self.known]))
            if not self.spans or len(open_rows) <= SHORTLIST:
                return Ranking(self._scores(models), models)
            shortlist = Ranking(first).best(open_rows, SHORTLIST)
            blended = self._scores(models, shortlist)
        # The other rows keep the first list's order, below the shortlist.
        scores = first - first[shortlist].min() + blended.min() - 1
        scores[shortlist] = blended
        return Ranking(scores, models)

    def learn(self, codes: np.ndarray) -> Models:
        """Models whose scores over the unread rows have a spread of about 1 together."""
        examples = _Examples(
            positive=self._shuffled_rows(self.known | (codes == YES)),
            rejected=self._shuffled_rows(codes == NO),
            unread=self._shuffled_rows(~self.known & ~is_decided(codes)),
        )
        if not len(examples.unread):
            return Models()
        learners = self._learners(len(examples.positive))
        # Words and columns tell different things, and either may be idle.
        needs_trial = len({columns for _, columns in learners}) > 1
        members = [
            self._train(entry, columns, examples, needs_trial) for entry, columns in learners
        ]
        total = sum(member.share for member in members)
        parts = [member._replace(share=member.share / total).as_part() for member in members]

        on_text = next((part for part in parts if part.name == "text"), None)
        others = [part for part in parts if part is not on_text]
        if not others:
            return Models(on_text)
        division = self._division
        on_features = BlendModel(
            others, offset=0.0, table_columns=division.table_columns, svm=None, gaps=division.gaps
        )
        return Models(on_text, on_features)

    def describe(self, codes: np.ndarray) -> str:
        """The models that rank the rows after these verdicts, as a phrase for a paper."""
        learners = self._learners(int((self.known | (codes == YES)).sum()))
        phrases = [f"{entry.title} on {_IN_PROSE[columns]}" for entry, columns in learners]
        if self.first is not None:
            phrases.append("a positive-unlabeled classifier that was fitted to the known records")
        if len(phrases) < 2:
            return phrases[0] if phrases else "a classifier on the records' features"
        return f"a blend of {listed(phrases)}"

    @cached_property
    def _shuffled(self) -> Integers:
        return np.random.default_rng(self.seed).permutation(len(self.known))

    def _shuffled_rows(self, which: Mask) -> Integers:
        return self._shuffled[which[self._shuffled]]

    @cached_property
    def _division(self) -> Division:
        sample = self.features[self._shuffled[:SHORTLIST]]
        return Division.of(sample, self.spans, most_sparse_columns=MOST_BITS_IN_TABLE)

    @cached_property
    def _query_row(self) -> sparse.csr_matrix:
        assert self.words
        return self.words.of_query(self.query)

    def _learners(self, n_positive: int) -> list[tuple[CatalogueEntry, _Columns]]:
        """The learners that suit the rows, each with the columns that it takes."""
        learners: list[tuple[CatalogueEntry, _Columns]] = []
        if self.words and (n_positive or self.query):
            learners.append((ON_WORDS_IN_REVIEWS, "text"))
        if self.spans and n_positive:
            shape = Shape(n_positive, len(self.known), self._division.table_spans)
            for entry in LEARNERS.values():
                if entry.in_reviews and entry.suits(shape):
                    learners.append((entry, "table"))
            if self._division.is_linear.any():
                learners.append((ON_WORDS_IN_REVIEWS, "sparse"))
        return learners

    def _learner(self, entry: CatalogueEntry, columns: _Columns, rows: Integers) -> Learner:
        """A learner for some rows. Of the text, the query is the first row."""
        if columns == "text":
            assert self.words
            X = self.words.matrix[rows]
            if self.query:
                X = sparse.vstack([self._query_row, X], "csr")
                rows = np.append(_QUERY, rows)
            return LinearRidgeLearner(TrainingSet(X, seed=self.seed), self._products.among(rows, X))
        view = self._division.table if columns == "table" else self._division.words
        X = view(self.features[rows])
        return entry.make(TrainingSet(X, self._division.table_spans, self.seed))

    def _train(
        self, entry: CatalogueEntry, columns: _Columns, examples: _Examples, needs_trial: bool
    ) -> Scored:
        """A model with its margins on unread rows, and its share beside those of the others."""
        examples = examples.within(entry.in_reviews or entry.bag)
        learner = self._learner(entry, columns, np.concatenate(examples))
        X = learner.rows.X
        n_rejected, n_unread = len(examples.rejected), len(examples.unread)
        n_positive = X.shape[0] - n_rejected - n_unread
        sizes = [n_positive, n_rejected, n_unread]
        positive = np.repeat([1.0, 0, 0], sizes)
        negative = np.repeat([0.0, 1 if columns == "text" else REJECTION_WEIGHT, 1], sizes)

        if needs_trial and min(n_positive, n_rejected + n_unread) >= LEAST_FOR_A_TRIAL:
            is_even = np.arange(len(positive)) % 2 == 0
            halves = [Fold(is_even, ~is_even), Fold(~is_even, is_even)]
            trial = learner.second_pass(positive, negative, halves)
            model = trial.model
            share = max(_auc(positive > 0, trial.held_out) - 0.5, LEAST_GAIN_IN_AUC) ** 2
        else:
            model = learner.train(positive, negative)
            share = SHARE_OF_TEXT if columns == "text" else 1.0
        if columns == "text":  # To cut the unread rows out would take longer than to score all.
            margins = model.margins(X)[-n_unread:]
        else:
            margins = model.margins(X[-n_unread:])
        return Scored(columns, model, margins, share, on_table=columns == "table")

    def _scores(self, models: Models, rows: Integers | None = None) -> Floats:
        """The scores of some rows, or of all."""

        def taken(data: Matrix) -> Matrix:
            return data if rows is None else data[rows]

        scores = np.zeros(len(taken(self.known)))
        if self.words and models.on_text:
            scores += models.on_text.margins(taken(self.words.matrix))
        if models.on_features:
            features = taken(self.features)
            if self._division.is_linear.any():  # The linear model scores rows as it learnt them.
                features = sparse.csr_array(features)
            scores += models.on_features.margins(features)
        if models.first_factor:
            scores += models.first_factor * taken(self.first)
        if self.words and self.words.lacks_abstract is not None:
            return _with_titles_lifted(scores, taken(self.words.lacks_abstract))
        return scores


def _auc(is_positive: Mask, scores: Floats) -> float:
    """The AUC, by the classes' mean ranks. scikit-learn's would add milliseconds to a verdict."""
    ranks = rankdata(scores) / len(scores)
    return 0.5 + float(ranks[is_positive].mean() - ranks[~is_positive].mean())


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
