import copy
import hashlib
import json
import pickle
import struct
from dataclasses import is_dataclass
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, StratifiedKFold

from pu_svm import PUSVC, BiasedSVC, WeightedSVC, fit_files, load
from pu_svm._storage.model_file import read_container, write_container
from pu_svm.exceptions import InputError

from samples import pu_blobs

X, S, Y = pu_blobs(n=300)
FRAME = pd.DataFrame(X, columns=list("abcd"))
WORDS = np.where(S, "known", "other")

CASES = {
    "linear": (WeightedSVC(class_weight={0: 2, 1: 0.5}), X, Y),
    "rbf, sparse": (WeightedSVC(kernel="rbf", probability=True), sparse.csr_matrix(X), Y),
    "poly, float32": (WeightedSVC(kernel="poly", solver="libsvm"), X.astype(np.float32), Y == 1),
    "precomputed": (WeightedSVC(kernel="precomputed"), X @ X.T, WORDS.astype(object)),
    "default": (PUSVC(pos_label="known"), FRAME, WORDS),
    "case-control": (PUSVC(scenario="case_control", prior=0.2, method="adjust"), X, S),
    "paper": (PUSVC.paper("adjust", calibration="isotonic", kernel="rbf"), X, S),
    "sampled": (PUSVC(kernel="rbf", nystroem=20, max_unlabeled=100), X, S),
    "biased": (BiasedSVC(C_unlabeled=np.array([0.1, 1]), ratios=range(1, 3)), FRAME, S),
}
SCORES = ("margin", "decision_function", "predict", "predict_proba", "predict_hidden_proba")


def assert_same(a, b):
    if sparse.issparse(a):
        assert_same(a.toarray(), b.toarray())
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, strict=True)
    elif hasattr(a, "get_params") or is_dataclass(a):
        names = [vars(each).keys() - {"hidden_shares"} for each in (a, b)]  # That is a cache.
        assert (type(a), names[0]) == (type(b), names[1])
        for name in names[0]:
            assert_same(getattr(a, name), getattr(b, name))
    else:
        assert a == b or (isinstance(a, range) and tuple(a) == b)


@pytest.mark.parametrize("case", CASES)
def test_every_attribute_and_score_comes_back_exactly(tmp_path, monkeypatch, case):
    model, rows, labels = CASES[case]
    model.fit(rows, labels).save(tmp_path / "m")
    monkeypatch.delattr(pickle, "loads")
    loaded = load(tmp_path / "m")
    assert_same(model, loaded)
    for method in SCORES:
        if hasattr(model, method):
            assert_same(getattr(model, method)(rows), getattr(loaded, method)(rows))


class OwnSVC(PUSVC):
    pass


@pytest.mark.parametrize("case", CASES)
def test_a_pickle_holds_everything_and_names_no_private_module(case):
    model, rows, labels = CASES[case]
    model = clone(model).fit(rows, labels)
    model.classes = "a user's own attribute"
    pickled = pickle.dumps(model)
    assert b"pu_svm." not in pickled
    assert_same(model, pickle.loads(pickled))


def test_a_pickle_keeps_a_users_subclass_and_a_live_splitter():
    model = OwnSVC(cv=StratifiedKFold(3)).fit(X, S)
    again = pickle.loads(pickle.dumps(model))
    assert (type(again), type(again.cv)) == (OwnSVC, StratifiedKFold)
    assert_same(model.predict_proba(X), again.predict_proba(X))


def test_a_pickle_keeps_an_attribute_that_leads_back_to_the_model():
    table = FRAME.assign(label=S)
    for model in (PUSVC.paper().fit(X, S), fit_files(table, estimator=PUSVC.paper())):
        model.owner = {"model": model}
        for again in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
            assert again.owner["model"] is again


def test_a_pickle_of_a_newer_format_asks_for_an_upgrade():
    rebuild, (kind, _, fields), _ = WeightedSVC().__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        rebuild(kind, 99, fields)


def test_state_that_the_format_lacks_is_refused(tmp_path):
    model = PUSVC.paper().fit(X, S)
    model.estimator_.novelty_ = 1
    with pytest.raises(TypeError, match=r"no place for .*novelty_"):
        model.save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_a_model_that_asks_for_routed_weights_is_saved(tmp_path):
    with config_context(enable_metadata_routing=True):
        model = PUSVC.paper().set_fit_request(sample_weight=True).fit(X, S)
    model.save(tmp_path / "m")
    assert np.array_equal(load(tmp_path / "m").margin(X), model.margin(X))


def test_a_splitter_is_left_out_with_a_warning(tmp_path):
    model = PUSVC.paper(cv=KFold(3), random_state=np.random.RandomState(0)).fit(X, S)
    with pytest.warns(UserWarning, match="cv and random_state"):
        model.save(tmp_path / "m")
    assert isinstance(model.cv, KFold)
    assert_same(model.predict_proba(X), load(tmp_path / "m").predict_proba(X))


def test_unfitted(tmp_path):
    with pytest.raises(NotFittedError):
        PUSVC().save(tmp_path / "m")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "good.pusvm"
    PUSVC.paper(kernel="rbf").fit(sparse.csr_matrix(X), S).save(path)
    return path


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:10], "cut short"),
        (lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], "checksum"),
        (lambda data: b"", "not a pu_svm model"),
        (lambda data: pickle.dumps([1]), "not a pu_svm model"),
        (lambda data: b"svm_type c_svc\n", "a libSVM model"),
    ],
)
def test_damage_names_the_file(saved, tmp_path, damage, cause):
    (tmp_path / "bad.pusvm").write_bytes(damage(saved.read_bytes()))
    with pytest.raises(InputError, match=rf"bad\.pusvm: .*{cause}"):
        load(tmp_path / "bad.pusvm")


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.pusvm: No such file"):
        load(tmp_path / "absent.pusvm")


def test_newer_version_asks_for_an_upgrade(saved, tmp_path):
    body = bytearray(saved.read_bytes()[:-32])
    struct.pack_into("<I", body, 8, 99)
    (tmp_path / "m").write_bytes(body + hashlib.sha256(body).digest())
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        load(tmp_path / "m")


def test_arrays_that_disagree_raise(saved, tmp_path):
    _, content, arrays = read_container(BytesIO(saved.read_bytes()))
    n_refused = 0
    for index, array in enumerate(arrays):
        for changed in (
            array[..., :-1],
            array.astype(np.uint8),
            np.full_like(array, -7),
            array * 999,
        ):
            write_container(
                tmp_path / "m", content, [*arrays[:index], changed, *arrays[index + 1 :]]
            )
            try:
                model = load(tmp_path / "m")
            except InputError:
                n_refused += 1
            else:
                assert np.isfinite(model.predict_proba(X[:5])).all()
    assert n_refused > len(arrays)


def leaves(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*path, key)
            yield from leaves(node[key], (*path, key))


@settings(max_examples=250)
@given(st.data())
def test_any_changed_field_is_refused_or_still_scores(saved, data):
    _, content, arrays = read_container(BytesIO(saved.read_bytes()))
    *parents, key = data.draw(st.sampled_from(list(leaves(content))))
    node = content
    for step in parents:
        node = node[step]
    others = [
        None,
        -1,
        0,
        3,
        10**30,
        0.5,
        "linear",
        [],
        {"array": 0},
        {"same": 0},
        {"float": "nan"},
    ]
    node[key] = json.loads(json.dumps(data.draw(st.sampled_from(others))))
    write_container(path := saved.with_name("changed"), content, arrays)
    try:
        model = load(path)
    except InputError:
        return
    assert np.isfinite(model.margin(X[:5])).all()
