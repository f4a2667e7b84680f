"""Columns of protein, DNA and RNA: their role, their features and their reasons."""

import re

import numpy as np
import pandas as pd
import pytest

from pu_svm import PUSVC, load
from pu_svm._app.dataset.roles import given_roles
from pu_svm._app.features.encoders import sequences
from pu_svm.exceptions import InputError, InputWarning

from prepared import batch_of, model_of, prepare, roles_of

pytestmark = pytest.mark.filterwarnings("error::pu_svm.exceptions.InputWarning")
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
N = 300
RNG = np.random.default_rng(0)
TRUTH = np.arange(N) % 4 == 0
LABELED = np.arange(N) % 8 == 0


def strings(letters, shortest, longest=None):
    lengths = RNG.integers(shortest, (longest or shortest) + 1, N)
    return ["".join(RNG.choice([*letters], length)) for length in lengths]


def with_motif(texts, motif, place=None):
    places = [place or RNG.integers(len(s) - len(motif)) for s in texts]
    planted = [s[:at] + motif + s[at + len(motif) :] for s, at in zip(texts, places, strict=True)]
    return pd.DataFrame({"seq": np.where(TRUTH, planted, texts)})


def model_for(frame):
    return model_of(frame, LABELED, PUSVC(kernel="linear", C=0.1, cv=3))


def role(values):
    return roles_of({"first": RNG.random(N), "v": values, "last": RNG.random(N)})[1].role


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (strings(AMINO_ACIDS, 50, 400), "sequence"),
        (strings(AMINO_ACIDS, 9), "sequence"),
        (strings("acgun", 30, 40), "sequence"),
        (strings("ACGT-", 60), "sequence"),
        (strings("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 12), "id"),
        (strings("ABCDEF0123456789", 32), "id"),
        ([name.title() for name in strings(AMINO_ACIDS, 8, 10)], "characters"),
        (RNG.choice(["MARKETING", "SHIPMENTS"], N), "category"),
    ],
)
def test_the_role_is_guessed_where_it_is_plain(values, expected):
    assert role(values) == expected


def test_a_column_that_is_dropped_but_looks_like_data_is_named():
    with pytest.warns(InputWarning, match="'v' is not learnt from.*SMILES"):
        assert role(strings("CCcc1()=ON", 15, 70)) == "id"


def test_protein_names_the_column_or_else_what_the_column_sequence_holds():
    roles = {"sequence": ["protein"]}
    assert given_roles(roles, ["protein", "sequence"]) == {"protein": "sequence"}
    assert given_roles(roles, ["name", "Sequence"]) == {"Sequence": "sequence"}
    with pytest.raises(InputError, match="no column 'protein'"):
        given_roles(roles, ["name", "residues"])


def test_features_are_the_shares_that_plain_counting_gives():
    proteins = strings(AMINO_ACIDS + "X", 40, 90)
    model = model_of({"p": proteins})
    X = model.transform({"p": proteins})
    features = dict(zip(model.get_feature_names_out(), X.T, strict=True))
    pairs = [re.findall("(?=([^X]{2}))", p) for p in proteins]
    expected = {
        "p: share of L": np.sqrt([p.count("L") / len(p.replace("X", "")) for p in proteins]),
        "p: share of AW": np.sqrt([own.count("AW") / len(own) for own in pairs]),
        "p: length": np.log1p([*map(len, proteins)]),
    }
    for name, values in expected.items():
        assert np.corrcoef(features[name], values)[0, 1] > 0.99


def test_case_wrapping_and_the_letter_u_make_no_difference():
    dna = strings("ACGT", 70, 90)
    preparation, X = prepare({"s": dna})
    other = [f"{s[:60]}\n{s[60:]}".lower().replace("t", "u") for s in dna]
    assert preparation.transform(batch_of({"s": other}))[0] == pytest.approx(X, abs=1e-6)


def test_blank_short_and_foreign_cells_get_features():
    model = model_for(with_motif(strings("ACGT", 40), "TGACGTCA", 9))
    usual = {"seq": ["", "A", "ACGT" * 99]}
    foreign = {"seq": ["é?!"]}
    assert np.isfinite(model.transform(usual)).all()
    assert np.isfinite(model.transform(foreign)).all()
    model.margin(usual)  # A warning would be an error here.
    with pytest.warns(InputWarning, match="letters that training did not see"):
        model.margin(foreign)


def test_na_is_a_blank_and_no_peptide():
    X = model_of({"p": strings(AMINO_ACIDS, 9, 20)}).transform({"p": ["NA", None, "NAW"]})
    assert X.any(axis=1).tolist() == [False, False, True]


def test_a_motif_at_any_place_is_found_named_and_saved(tmp_path):
    frame = with_motif(strings("ACGT", 80, 120), "TGACGTCA")
    model = model_for(frame)
    assert "seq: motif TGACGTCA" in model.get_feature_names_out()
    assert not any("position" in name for name in model.get_feature_names_out())
    assert np.mean(["motif" in line for line in model.reasons(frame[TRUTH], 1)]) > 0.8
    model.save(tmp_path / "m")
    assert (load(tmp_path / "m").margin(frame) == model.margin(frame)).all()
    assert model.importances(frame) == {"seq": 1}


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.LabelsStandApartWarning")
def test_no_motif_is_found_by_chance_even_if_the_known_rows_are_longer():
    dna = np.where(LABELED, strings("ACGT", 600, 700), strings("ACGT", 100, 200))
    assert not any(
        "motif" in name for name in model_of({"s": dna}, LABELED).get_feature_names_out()
    )


def test_aligned_sequences_are_explained_by_position():
    frame = with_motif(strings("ACGT", 20), "GG", 4)
    reasons = " ".join(model_for(frame).reasons(frame[TRUTH], 3))
    assert min(reasons.count(f"G at position {k}") for k in (5, 6)) > TRUTH.sum() / 2


def test_any_small_alphabet_can_be_given_the_role():
    model = model_of({"smiles": strings("Cc1(=O", 15, 70)}, roles={"sequence": "smiles"})
    names = model.get_feature_names_out()
    assert {"smiles: share of C", "smiles: share of c", "smiles: share of C=O"} <= set(names)


def test_a_sequence_may_span_the_windows_that_are_read(monkeypatch):
    frame = with_motif(strings(AMINO_ACIDS + "-X", 40), "WWHC", place=9)
    whole = model_for(frame).predict_proba(frame)
    monkeypatch.setattr(sequences, "_CELLS_AT_ONCE", 17)
    np.testing.assert_array_equal(model_for(frame).predict_proba(frame), whole)
