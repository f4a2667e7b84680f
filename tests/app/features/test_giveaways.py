"""A column that gives the labels away is named, and no other."""

import warnings

import numpy as np
import pytest

from pu_svm._app.features.checks.giveaways import find_giveaways
from pu_svm.exceptions import InputWarning, LabelsStandApartWarning

from prepared import batch_of, model_of, phrases, prepare, two_classes

FRAME, TRUTH, LABELED = two_classes()
N = len(FRAME)
RNG = np.random.default_rng(5)
STATES = RNG.integers(40, size=N)
NOTES = np.array(phrases(RNG, N), object)


def chance(share):
    return RNG.random(N) < share


def named(frame, labeled=LABELED):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model_of(frame, labeled)
    messages = [str(w.message) for w in caught if w.category is LabelsStandApartWarning]
    return [message.split("'")[1] for message in messages if message.startswith("column ")]


def among_others(**columns):
    return FRAME[["a", "b"]].assign(**columns, c=FRAME.c, noise=FRAME.noise)


FLAWS = {
    "source": np.where(LABELED, "crm", "web"),
    "numbered source": np.where(LABELED, 1, 2),
    "source of a part of the pile": np.where(LABELED | chance(0.3), "crm", "web"),
    "spellings": [
        f"S{k}" if known else f"State {k}" for k, known in zip(STATES, LABELED, strict=True)
    ],
    "one spelling": np.where(chance(0.3), np.where(LABELED, "CA", "California"), "Ohio"),
    "flag of the newer source": ~LABELED & chance(0.7),
    "day added": RNG.uniform(0, np.where(LABELED, 300, 1000)),
    "unit": RNG.normal(1.7, 0.1, N) * np.where(LABELED, 100, 1),
    "offset": RNG.normal(size=N) + 4 * LABELED,
    "years that partly overlap": RNG.integers(
        np.where(LABELED, 2010, 2014), np.where(LABELED, 2016, 2024)
    ),
    "filled in the known": np.where(LABELED | chance(0.3), RNG.normal(size=N), np.nan),
    "blank in the known": np.where(LABELED & chance(0.5), np.nan, RNG.normal(size=N)),
    "blank levels": np.where(LABELED | chance(0.3), RNG.choice(["x", "y"], N), ""),
    "blank texts": np.where(LABELED | chance(0.3), NOTES, ""),
    "footer on the known": NOTES + np.where(LABELED, " curated", ""),
    "footer on the pile": NOTES + np.where(LABELED, "", " exported"),
    "verdict in words": np.where(TRUTH | chance(0.4), "include", "exclude"),
    "verdict as a flag": 1 * (TRUTH | chance(0.1)),
}


@pytest.mark.parametrize("beside_text", [False, True])
@pytest.mark.parametrize("flaw", FLAWS)
def test_the_column_alone_is_named(flaw, beside_text):
    more = {"note": NOTES[::-1], "kind": RNG.choice(["p", "q"], N)} if beside_text else {}
    assert named(among_others(z=FLAWS[flaw], **more)) == ["z"]


@pytest.mark.parametrize("shift", [0.5, 2.0])
def test_gaps_are_named_with_few_labels_and_weak_columns_too(shift):
    frame, _, labeled = two_classes(shift=shift, c=0.12)
    frame.insert(1, "z", np.where(labeled | chance(0.3), RNG.normal(size=N), np.nan))
    assert named(frame, labeled) == ["z"]


def test_a_verdict_is_known_by_its_name():
    passed = 1 * (TRUTH | chance(0.5))
    assert named(among_others(label_abstract_screening=passed)) == ["label_abstract_screening"]
    assert named(among_others(is_adult=passed)) == []


def test_two_giveaways_do_not_hide_each_other():
    z = FLAWS["filled in the known"]
    assert named(among_others(y=z, z=z * 2, source=FLAWS["source"])) == ["y", "z", "source"]


@pytest.mark.parametrize("c", [0.1, 0.7])
@pytest.mark.parametrize("shift", [0.0, 0.7, 2.0])
def test_honestly_strong_features_are_not_named(c, shift):
    frame, truth, labeled = two_classes(shift=shift, c=c)
    honest = {
        "far": RNG.normal(size=N) + 10 * truth,
        "flag": chance(np.where(truth, 0.95, 0.05)),
        "kind": np.where(truth | chance(0.2), "cat", "dog"),
        "topic": NOTES + np.where(truth, " insulin", ""),
    }
    if shift:  # else no other column can show that hidden positives are measured too
        honest["measured"] = np.where(truth | chance(0.2), RNG.normal(size=N), np.nan)
    for name, values in honest.items():
        frame.insert(1, name, values)
        assert named(frame, labeled) == [], name
        del frame[name]


@pytest.mark.parametrize("c", [0.1, 0.5, 0.9])
def test_a_condition_that_every_positive_meets_is_not_named(c):
    met = chance(0.45)
    labeled = TRUTH & met & chance(c)
    for values in (
        np.where(met, "monthly", "yearly"),
        RNG.random(N) + met,
    ):
        assert named(among_others(z=values), labeled) == []


def test_no_column_is_blamed_where_nothing_is_hidden():
    frame, truth, _ = two_classes(shift=3.5)
    frame.insert(1, "far", RNG.normal(size=N) + 10 * truth)
    assert named(frame, truth) == []


def test_a_thin_sample_that_missed_the_hidden_positives_proves_nothing():
    frame = among_others(z=FLAWS["source"])
    preparation, X = prepare(frame, LABELED)
    assert find_giveaways(preparation, [batch_of(frame)], X, LABELED, pile_size=100 * N) == []


def papers(has_abstract):
    titles = np.array(phrases(RNG, N, 4), object) + np.where(TRUTH, " bees", "")
    return {"title": titles, "abstract": np.where(has_abstract, NOTES, "")}


def test_a_papers_title_stands_in_for_its_blank_abstract():
    frame = papers(LABELED | chance(0.5))
    assert named(frame) == []
    preparation, X = prepare(frame, LABELED)
    assert X[:, preparation.spans[1].features].getnnz(axis=1).all()
    assert abs(preparation.transform(batch_of(frame))[0] - X).max() < 1e-6


@pytest.mark.parametrize("has_abstract", [LABELED, ~LABELED])
def test_abstracts_that_only_one_side_has_stay_text_but_are_not_compared(has_abstract):
    with pytest.warns(InputWarning, match="compared without their abstracts"):
        preparation = model_of(papers(has_abstract), LABELED).preparation
    assert [column.role for column in preparation.columns] == ["text", "text"]
    assert [span.column for span in preparation.spans] == ["title"]
