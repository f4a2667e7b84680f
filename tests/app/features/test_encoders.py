"""The protocol of the encoders, and the kind that each shape of numbers is given."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pu_svm import PUSVC, load
from pu_svm._app.features.encoders import table
from pu_svm._app.features.encoders.protocol import Encoder
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.frames import rows_from_memory
from pu_svm._storage import kinds
from pu_svm.exceptions import InputWarning

from prepared import model_of, prepare

RNG = np.random.default_rng(0)
BITS = 1.0 * (RNG.random((300, 150)) < np.r_[np.zeros(10), np.full(140, 0.1)])


def from_matrix(matrix):
    return Preparation.learn_transform([rows_from_memory(matrix, True)], [], True, True)


def kinds_of(preparation):
    return [(span.kind, len(span.features)) for span in preparation.spans]


def test_a_new_encoder_is_one_class_and_one_line_of_the_table(monkeypatch, tmp_path):
    @kinds.saved_as("compass")
    @dataclass
    class Compass(Encoder):
        name: str
        kind = "vector"

        @classmethod
        def learn(cls, column):
            if column.role == "category" and column.name == "wind":
                encoder = cls(column.name)
                return encoder, np.vstack([encoder.transform(r, None) for r in column.chunks])
            return None

        def transform(self, rows, differences):
            angles = np.pi / 2 * np.array([*map("NESW".index, rows.texts(self.name))])
            return np.c_[np.cos(angles), np.sin(angles)]

        def feature_names(self):
            return ["northerly", "easterly"]

        def column_names(self):
            return [self.name] * 2

        def describe(self):
            return f"{self.name}: a direction"

        def check_saved(self):
            pass

    monkeypatch.setattr(table, "ENCODERS", [Compass, *table.ENCODERS])
    frame = pd.DataFrame({"heat": RNG.normal(size=200), "wind": RNG.choice([*"NESW"], 200)})
    labeled = (frame.wind == "E").to_numpy() & (RNG.random(200) < 0.6)
    estimator = PUSVC(kernel="linear", C=1)
    model_of(frame, labeled, estimator, roles={"category": "wind"}).save(tmp_path / "m")

    model, row = load(tmp_path / "m"), {"heat": 0.0, "wind": "E"}
    assert model.get_feature_names_out() == ["heat", "northerly", "easterly"]
    assert model.predict(row) == 1
    assert model.reasons(row, 1) == ["wind = E"]
    assert [*model.importances(frame)] == ["wind", "heat"]


@pytest.mark.parametrize(
    "rows",
    [
        BITS,
        sparse.csr_matrix(BITS),
        pd.DataFrame(BITS.astype(int)).add_prefix("b"),
        pd.DataFrame(BITS.astype(bool)).add_prefix("b"),
        pd.DataFrame({"fingerprint": list(BITS)}),
    ],
    ids=["dense", "sparse", "integers", "booleans", "vectors"],
)
def test_bits_give_the_same_features_in_any_form(rows):
    model = model_of(rows)
    assert kinds_of(model.preparation) == [("bits", 140)]
    assert (model.transform(rows).toarray() == BITS[:, 10:]).all()


def test_bits_are_told_from_the_numbers_beside_them():
    values = np.c_[BITS, RNG.integers(1, 5, 300)]
    as_table, as_matrix = prepare(pd.DataFrame(values).add_prefix("b")), from_matrix(values)
    assert kinds_of(as_table[0]) == kinds_of(as_matrix[0]) == [("number", 1), ("bits", 140)]
    again = as_matrix[0].transform(rows_from_memory(values, True))[0]
    assert (as_table[1] != as_matrix[1]).nnz == (again != as_matrix[1]).nnz == 0


def test_the_rare_words_among_counts_are_not_taken_for_bits():
    counts = RNG.poisson(np.r_[np.full(100, 0.25), np.full(200, 0.015)], (300, 300))
    assert [kind for kind, _ in kinds_of(model_of(counts).preparation)] == ["entries"]


def test_a_bit_that_is_neither_0_nor_1_is_pointed_out():
    frame = pd.DataFrame(BITS).add_prefix("b")
    new = frame[:3].assign(b20=[np.nan, 7, 1])
    model = model_of(frame)
    assert model.transform(new)[:, 10].toarray().ravel().tolist() == [0, 1, 1]
    with pytest.warns(InputWarning, match=r"only 0 and 1 \(in 'b20'\)") as caught:
        model.margin(new)
    assert len(caught) == 1


def test_a_vector_keeps_its_angles_in_a_column_or_as_rows_of_length_one():
    vectors = RNG.normal(1, np.linspace(1, 2, 40), (500, 40))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    centred = vectors - vectors.mean(axis=0)
    for rows in pd.DataFrame({"v": list(vectors)}), vectors:
        model = model_of(rows)
        assert kinds_of(model.preparation) == [("vector", 40)]
        assert np.corrcoef(model.transform(rows).ravel(), centred.ravel())[0, 1] > 0.999


def test_a_damaged_encoder_is_not_saved(tmp_path):
    frame = pd.DataFrame({"v": list(RNG.normal(size=(100, 8)))})
    model = pickle.loads(pickle.dumps(model_of(frame)))
    model.preparation.encoders[0].weights[0] = np.nan
    with pytest.raises(ValueError, match="finite values"):
        model.save(tmp_path / "m")
