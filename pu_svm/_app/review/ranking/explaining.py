"""Why the ranking puts a row where it does. Call these inside `State.reading`."""

from collections import Counter
from itertools import pairwise

import numpy as np
from scipy import sparse

from pu_svm._app.dataset.roles.column import names_with
from pu_svm._app.features.encoders.tokens import split_words
from pu_svm._app.features.explain.effects import contributions
from pu_svm._app.features.explain.reasons import Reason, from_contributions
from pu_svm._app.review.file.contents import Contents
from pu_svm._app.review.file.state import State
from pu_svm._app.review.ranking.ranker import Component
from pu_svm._app.review.ranking.words import STEM_LENGTH
from pu_svm._base.types import Floats, Matrix


def _of_words(contents: Contents, row: int, part: Component) -> list[Reason]:
    """What each word adds to the linear score. A pair's share is split between its two words."""
    words = contents.words
    assert words is not None
    entries = words.matrix[row]
    each_alone = sparse.csr_matrix(
        (entries.data, entries.indices, np.arange(entries.nnz + 1)), (entries.nnz, entries.shape[1])
    )
    terms = words.terms.take(entries.indices).to_pylist()
    unclaimed = dict(zip(terms, part.scores(each_alone).tolist(), strict=True))
    common = {term for term, j in zip(terms, entries.indices, strict=True) if words.is_common[j]}
    effects: Counter[tuple[str, str]] = Counter()
    batch = contents.records.batch(np.array([row]))
    for name in names_with(contents.columns, "text"):
        text = split_words(batch.texts(name)[0])
        for term in (*zip(text), *pairwise(text)):
            effect = unclaimed.pop(" ".join(word[:STEM_LENGTH] for word in term), 0)
            telling = [word for word in term if word[:STEM_LENGTH] not in common]
            for word in telling:
                effects[name, word] += effect / len(telling)
    return [Reason(*key, effect, is_word=True) for key, effect in effects.items()]


def _of_columns(
    contents: Contents, rows: np.ndarray, parts: list[Component], n: int
) -> list[list[Reason]]:
    preparation, width = contents.preparation, contents.features.shape[1]
    X = sparse.csr_matrix(contents.features[rows])
    X.resize(len(rows), preparation.width)  # The preparation's own words are left empty.
    X = X.toarray() if preparation.dense else X

    def score(X: Matrix) -> Floats:
        features = X[:, :width]
        if sparse.issparse(features) and not sparse.issparse(contents.features):
            features = features.toarray()
        data = {"features": features}
        if contents.estimator and any(part.source == "first" for part in parts):
            data["first"] = contents.estimator.result_.ranking_margin(X)
        return np.sum([part.scores(data[part.source]) for part in parts], axis=0)

    effects = contributions(preparation, X, score)
    if not preparation.takes_matrix:
        return from_contributions(preparation, contents.records.batch(rows), X, effects, n)
    names = preparation.feature_names()  # The file keeps no raw values of a matrix.
    return [
        [Reason(names[j], None, effect) for j, effect in zip(own.indices, own.data, strict=True)]
        for own in sparse.csr_matrix(effects)
    ]


def reasons(state: State, rows: np.ndarray, n: int) -> list[list[Reason]]:
    contents, parts = state.contents, state.ranking().components
    found: list[list[Reason]] = [[] for _ in rows]
    of_columns = [part for part in parts if part.source != "words"]
    if len(rows) and contents.features.shape[1] and of_columns:
        found = _of_columns(contents, rows, of_columns, n)
    if contents.words is not None:
        # Before the first verdict the list is the first fit's, and the word model stands in for it.
        parts = parts if parts != of_columns else state.ranker().learn(state.ledger.codes)
        for part in (part for part in parts if part.source == "words"):
            for own, row in zip(found, rows.tolist(), strict=True):
                own += _of_words(contents, row, part)
    waiting = np.isin(rows, state.pending())
    return [
        [] if is_blind else sorted((r for r in own if r.effect > 0), key=lambda r: -r.effect)[:n]
        for own, is_blind in zip(found, waiting, strict=True)
    ]
