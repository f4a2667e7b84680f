import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from pu_svm import PUSVC, PUClassifier
from pu_svm.exceptions import (
    BiasedLabelsWarning,
    LabelsStandApartWarning,
    NothingLearnedWarning,
    PriorWarning,
    PUWarning,
)

from samples import blobs, documents, hide, pu_blobs

FOOTER = ["curated", "by", "our", "desk"]


def texts_with_a_footer():
    counts, y = documents(1200)
    s = hide(y, 0.3)
    words = [
        [f"w{k}" for k in row.indices] + FOOTER * mark for row, mark in zip(counts, s, strict=True)
    ]
    return [" ".join(row) for row in words], s


@pytest.mark.parametrize("c", [0.15, 0.4, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_a_random_sample_of_labels_raises_no_warning(c, seed):
    with warnings.catch_warnings(action="error", category=PUWarning):
        model = PUSVC().fit(*pu_blobs(2000, gap=3.5, c=c, seed=seed)[:2])
    assert model.telltale_features_.size == 0


@pytest.mark.parametrize("model", [PUSVC(), PUSVC.paper()], ids=repr)
def test_a_footer_on_the_labeled_rows_is_named(model):
    texts, s = texts_with_a_footer()
    words = TfidfVectorizer().fit(texts)
    with pytest.warns(LabelsStandApartWarning, match="strongest features are: column") as caught:
        model.fit(words.transform(texts), s)
    assert caught[0].filename == __file__
    names = words.get_feature_names_out()
    assert set(names[model.telltale_features_]) == set(FOOTER)
    assert all(repr(word) in model.summary(names) for word in FOOTER)


def test_names_come_from_a_pipeline_or_a_frame():
    with pytest.warns(LabelsStandApartWarning, match="'curated'"):
        PUClassifier(make_pipeline(TfidfVectorizer(), LogisticRegression())).fit(
            *texts_with_a_footer()
        )
    X, s, _ = pu_blobs()
    with pytest.warns(LabelsStandApartWarning, match="are: 'source'"):
        model = PUSVC().fit(pd.DataFrame(X, columns=list("abcd")).assign(source=s), s)
    with pytest.raises(ValueError, match="must name every column"):
        model.summary(["a"])


def test_labels_that_favour_the_easy_positives_are_pointed_out():
    X, y = blobs(5000, gap=5)
    s = y * (np.random.default_rng(1).random(5000) < np.clip((X.sum(axis=1) - 3) / 9, 0.02, 0.8))
    with pytest.warns(BiasedLabelsWarning, match="likelier it seems to be labeled"):
        model = PUSVC().fit(X, s)
    verdicts = np.zeros(5000)
    verdicts[model.candidates(1200)] = 2 * y[model.candidates(1200)] - 1
    with pytest.warns(BiasedLabelsWarning, match="The review confirmed"):
        model.fit(X, s, reviewed=verdicts)


def test_copies_in_groups_are_not_taken_for_evidence():
    groups = np.repeat(np.arange(200), 30)
    for seed in range(4):
        X, s = blobs(200, gap=0, seed=seed)
        with pytest.warns(NothingLearnedWarning):
            PUSVC().fit(X[groups], s[groups], groups=groups)


@pytest.mark.parametrize("given", [{"prior": 0.8}, {"label_frequency": 0.3}], ids=str)
def test_a_prior_that_the_data_contradict_is_pointed_out(given):
    with pytest.warns(PriorWarning, match="more hidden positives than the data allow"):
        PUSVC(**given).fit(*pu_blobs()[:2])
