"""The ranking that learns from verdicts. The same rows and verdicts always give the same one.

Known and confirmed rows are its positives, and so is the query if there is one. Its negatives are
the rejected rows, and a random background of unread rows, most of which are negative. The list of
the first fit, if there was one, gives way to it as verdicts come in.

Papers get two more rules. A search is aimed at its positives, so the papers that are typical of it
gain. And a paper does not lose by lacking an abstract.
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
DOUBTED_SHARE = 0.1  # Of the background for text, the best rows are too likely to be positives.
MOST_TYPICALITY = 0.5  # Typicality weighs at most this much beside the model of the text.
LEAST_TITLES = 10  # Fewer papers with only a title do not show how such papers score.
QUANTILE_OF_EMPTY_PAPERS = 0.8  # About the best fifth of a search is richer than the whole.
MEDIAN = 0.5
_QUERY = -1  # Among the numbers of the training rows, this one stands for the query.


@dataclass(frozen=True)
class Models:
    """What ranks the rows. A row's score is the sum of these four terms."""

    on_text: Part | None = None  # It takes `Words.matrix`.
    on_features: BlendModel | None = None
    first_factor: float = 0.0  # It multiplies the margins of the first fit.
    typicality_factor: float = 0.0  # It multiplies `Words.typicality`.
    quantile_of_titles: float = MEDIAN  # The papers with a bare title are then lifted to this.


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

    def without(self, is_left_out: Mask) -> "_Examples":
        """A kind that would lose all of its rows keeps them."""
        return _Examples(
            *(rows if is_left_out[rows].all() else rows[~is_left_out[rows]] for rows in self)
        )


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
        models = Models(on_text)
        if on_text and self._papers:
            share = next(member.share for member in members if member.name == "text") / total
            models = Models(
                on_text,
                typicality_factor=share * self._weight_of_typicality(examples.positive),
                quantile_of_titles=_quantile_of_titles(self._papers, examples),
            )
        if not others:
            return models
        division = self._division
        on_features = BlendModel(
            others, offset=0.0, table_columns=division.table_columns, svm=None, gaps=division.gaps
        )
        return replace(models, on_features=on_features)

    def describe(self, codes: np.ndarray) -> str:
        """The models that rank the rows after these verdicts, as a phrase for a paper."""
        positive = self._shuffled_rows(self.known | (codes == YES))
        learners = self._learners(len(positive))
        phrases = [f"{entry.title} on {_IN_PROSE[columns]}" for entry, columns in learners]
        if self._weight_of_typicality(positive):
            phrases.append("each record's likeness to the search as a whole")
        if self.first is not None:
            phrases.append("a positive-unlabeled classifier that was fitted to the known records")
        if len(phrases) < 2:
            return phrases[0] if phrases else "a classifier on the records' features"
        return f"a blend of {listed(phrases)}"

    @property
    def _papers(self) -> Words | None:
        """The words, if the rows are papers."""
        return self.words if self.words and self.words.lacks_abstract is not None else None

    def _weight_of_typicality(self, positive: Integers) -> float:
        """It weighs as much as the positives so far are more typical than the other papers."""
        if not (self._papers and len(positive)):
            return 0.0
        return float(self._papers.typicality[positive].mean().clip(0, MOST_TYPICALITY))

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
                if shape.spans and entry.in_reviews and entry.suits(shape):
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
        if columns == "text" and self._papers:  # An empty paper would only move the intercept.
            examples = examples.without(self._papers.is_empty)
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
        unread = X[-n_unread:]
        if columns == "text":
            negative = _without_likely_positives(negative, model.margins(unread))
            model = learner.train(positive, negative)
        margins = model.margins(unread)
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
        papers = self._papers
        if not papers:
            return scores
        if models.typicality_factor:
            scores += models.typicality_factor * taken(papers.typicality)
        # A title has few words to raise its score, so a positive with no abstract would come last.
        titles, others = taken(papers.is_bare_title), taken(papers.has_abstract)
        if titles.sum() >= LEAST_TITLES:
            scores = _lifted(scores, titles, others, models.quantile_of_titles)
        # An empty paper is a random draw, so it goes where the list stops beating such a draw.
        return _lifted(scores, taken(papers.is_empty), titles | others, QUANTILE_OF_EMPTY_PAPERS)


def _auc(is_positive: Mask, scores: Floats) -> float:
    """The AUC, by the classes' mean ranks. scikit-learn's would add milliseconds to a verdict."""
    ranks = rankdata(scores) / len(scores)
    return 0.5 + float(ranks[is_positive].mean() - ranks[~is_positive].mean())


def _without_likely_positives(negative: Floats, margins: Floats) -> Floats:
    """The weights of the negatives, but none for the best unread rows.

    The unread rows come last, and `margins` are theirs.
    """
    best = best_first(margins)[: int(DOUBTED_SHARE * len(margins))]
    weights = negative.copy()
    weights[len(weights) - len(margins) + best] = 0
    return weights


def _quantile_of_titles(papers: Words, examples: _Examples) -> float:
    """The place among the papers with an abstract that the median bare title deserves.

    It is their median, unless the bare titles that were read held fewer positives than as many of
    the others would, as when they are letters and editorials.
    """
    found, read = examples.positive, np.append(examples.positive, examples.rejected)
    precision = papers.has_abstract[found].sum() / max(papers.has_abstract[read].sum(), 1)
    n_expected = precision * papers.is_bare_title[read].sum()
    n_found = papers.is_bare_title[found].sum()
    return MEDIAN * min(float((n_found + 1) / (n_expected + 1)), 1.0)


def _lifted(scores: Floats, which: Mask, others: Mask, quantile: float) -> Floats:
    """Raise some scores by one amount, so that their median reaches a quantile of the others."""
    if not (which.any() and others.any()):
        return scores
    gap = _quantile(scores[others], quantile) - _quantile(scores[which], MEDIAN)
    return scores + max(gap, 0.0) * which


def _quantile(scores: Floats, share: float) -> float:
    """NumPy's own interpolates, and takes several times as long."""
    place = int(share * len(scores))
    return float(np.partition(scores, place)[place])
