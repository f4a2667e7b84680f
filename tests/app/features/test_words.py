"""Words are counted as scikit-learn's vectorizers count them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from pu_svm._app.features.encoders.terms import count_terms, split_words
from pu_svm.exceptions import InputError

from prepared import batch_of, model_of, phrases, prepare

TEXTS = st.text("aB1_ $€-.'\n\u00a0ÉßİΣ“”\u2013日本語のकि", max_size=25)


def with_pairs(text):
    found = split_words(text)
    return found + [" ".join(found[i : i + 2]) for i in range(len(found) - 1)]


@settings(max_examples=150, deadline=None)
@given(st.lists(TEXTS, min_size=2, max_size=6), st.booleans())
def test_counts_are_those_of_splitting_each_text_in_python(texts, pairs):
    counted = count_terms(pa.array(texts)[1:], pairs)
    terms = counted.terms.to_pylist()
    for text, row in zip(texts[1:], counted.counts.toarray().astype(int), strict=True):
        found = [term for term, count in zip(terms, row, strict=True) for _ in range(count)]
        assert sorted(found) == sorted((with_pairs if pairs else split_words)(text))


def test_weights_are_those_of_tfidf_vectorizer(monkeypatch):
    monkeypatch.setattr("pu_svm._app.features.encoders.terms._SLICE_BYTES", 2000)
    rng = np.random.default_rng(0)
    texts, new = ([*phrases(rng, n, n_words=300), "W1, w1; Café!", ""] for n in (300, 50))
    preparation, X = prepare(pd.DataFrame({"text": texts}))
    reference = TfidfVectorizer(analyzer=split_words, min_df=2, sublinear_tf=True).fit(texts)
    vocabulary = preparation.encoders[0].vocabulary
    assert sorted(vocabulary) == reference.get_feature_names_out().tolist()
    order = [reference.vocabulary_[term] for term in vocabulary]
    for ours, rows in (X, texts), (preparation.transform(batch_of({"text": new}))[0], new):
        assert ours.has_canonical_format
        assert abs(ours - reference.transform(rows)[:, order]).max() < 1e-6


def test_no_rows_give_no_features():
    frame = pd.DataFrame({"text": phrases(np.random.default_rng(0), 40)})
    model = model_of(frame)
    assert model.transform(frame[:0]).shape == (0, model.n_features_in_)


def test_a_text_column_without_words_is_refused():
    with pytest.raises(InputError, match="'note' holds no words"):
        model_of({"note": ["." * n for n in range(3, 43)]}, roles={"text": "note"})
