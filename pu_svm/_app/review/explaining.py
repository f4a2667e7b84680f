"""Why the ranking puts a row where it does. Call these inside `State.reading`."""

from collections import Counter
from itertools import pairwise

import numpy as np
from scipy import sparse

from pu_svm._app.dataset.roles import names_with
from pu_svm._app.features.encoders.terms import split_words
from pu_svm._app.features.reasons import Reason, contributions, from_contributions
from pu_svm._app.review.file.contents import Contents
from pu_svm._app.review.file.state import State
from pu_svm._app.review.ranker import Models
from pu_svm._app.review.words import STEM_LENGTH
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._learners.blend import Part


def reasons(state: State, rows: Integers, n: int) -> list[list[Reason]]:
    """For each row, the `n` columns or words that raise it most. An audit's rows get none."""
    contents, models = state.contents, state.ranking().models
    found: list[list[Reason]] = [[] for _ in rows]
    if len(rows) and contents.features.shape[1] and (models.on_features or models.first_factor):
        found = _of_columns(contents, rows, models, n)
    if contents.words is not None:
        # Before the first verdict the list is the first fit's, and the word model stands in for it.
        on_text = models.on_text or state.ranker().learn(state.ledger.codes).on_text
        if on_text:
            for own, row in zip(found, rows.tolist(), strict=True):
                own += _of_words(contents, row, on_text)
    is_waiting = np.isin(rows, state.pending())
    return [
        [] if waits else _strongest(own, n) for own, waits in zip(found, is_waiting, strict=True)
    ]


def _strongest(reasons: list[Reason], n: int) -> list[Reason]:
    raising = [reason for reason in reasons if reason.effect > 0]
    return sorted(raising, key=lambda reason: -reason.effect)[:n]


def _of_columns(contents: Contents, rows: Integers, models: Models, n: int) -> list[list[Reason]]:
    preparation, width = contents.preparation, contents.features.shape[1]
    X = sparse.csr_matrix(contents.features[rows])
    X.resize(len(rows), preparation.width)  # The preparation's own words are left empty.
    X = X.toarray() if preparation.dense else X

    def score(X: Matrix) -> Floats:
        scores = np.zeros(X.shape[0])
        if models.on_features:
            scores += models.on_features.margins(X[:, :width])
        if models.first_factor and contents.first_fit:
            scores += models.first_factor * contents.first_fit.ranking_margin(X)
        return scores

    effects = contributions(preparation, X, score)
    if not preparation.takes_matrix:
        return from_contributions(preparation, contents.records.batch(rows), X, effects, n)
    names = preparation.feature_names()  # The file keeps no raw values of a matrix.
    return [
        [Reason(names[j], None, effect) for j, effect in zip(own.indices, own.data, strict=True)]
        for own in sparse.csr_matrix(effects)
    ]


def _of_words(contents: Contents, row: int, on_text: Part) -> list[Reason]:
    """What each word adds to the linear score. A pair's share is split between its two words."""
    words = contents.words
    assert words is not None
    entries = words.matrix[row]
    each_alone = sparse.csr_matrix(
        (entries.data, entries.indices, np.arange(entries.nnz + 1)), (entries.nnz, entries.shape[1])
    )
    terms = words.terms.take(entries.indices).to_pylist()
    unclaimed = dict(zip(terms, on_text.margins(each_alone).tolist(), strict=True))
    common = {term for term, j in zip(terms, entries.indices, strict=True) if words.is_common[j]}
    effects: Counter[tuple[str, str]] = Counter()
    batch = contents.records.batch(np.array([row]))
    for name in names_with(contents.columns, "text"):
        text = split_words(batch.texts(name)[0])
        singles = [(word,) for word in text]
        for term in [*singles, *pairwise(text)]:
            effect = unclaimed.pop(" ".join(word[:STEM_LENGTH] for word in term), 0)
            telling = [word for word in term if word[:STEM_LENGTH] not in common]
            for word in telling:
                effects[name, word] += effect / len(telling)
    return [Reason(name, word, effect, is_word=True) for (name, word), effect in effects.items()]
