"""What a program written against a release may rely on. Add a record for each; change none."""

import importlib
import inspect
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import pu_svm
from pu_svm._cli.main import main

from samples import pu_blobs

RELEASED = json.loads((Path(__file__).parent / "98f065b.json").read_text(encoding="utf-8"))
X, S, Y = pu_blobs(200)
FRAME = pd.DataFrame(X, columns=[*"abcd"])
REVIEWED = np.where((S == 0) & (np.arange(len(S)) < 30), 2 * Y - 1, 0)
FITS = {
    "linear SVM": lambda: pu_svm.WeightedSVC(probability=True).fit(FRAME, Y),
    "kernel SVM": lambda: pu_svm.WeightedSVC(kernel="rbf").fit(X, Y),
    "default": lambda: pu_svm.PUSVC().fit(FRAME, S),
    "reviewed": lambda: pu_svm.PUSVC.paper().fit(X, S, reviewed=REVIEWED),
    "no prior": lambda: pu_svm.PUSVC(scenario="case_control").fit(X, S),
    "any classifier": lambda: pu_svm.PUClassifier(LogisticRegression()).fit(X, S),
    "biased": lambda: pu_svm.BiasedSVC([1], [2], verbose=False).fit(X, S),
}
pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")


def find(name):
    module, *path = name.split(":")
    found = importlib.import_module(module)
    for part in path:
        found = getattr(found, part)
    return found


def parameters(function):
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def type_name(value):
    return "float" if isinstance(value, float) else type(value).__name__


def json_keys(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in json_keys(item, prefix)}
    if not isinstance(value, dict):
        return set()
    inner = (json_keys(item, f"{prefix}{key}.") for key, item in value.items())
    return {prefix + key for key in value}.union(*inner)


def write_inputs():
    table = FRAME.assign(id=[f"r{k}" for k in range(len(S))])
    table[S == 1].to_csv("p.csv", index=False)
    table[S == 0].to_csv("u.csv", index=False)
    table.assign(label=S, truth=Y).to_csv("t.csv", index=False)


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_calls_keep_their_meaning(name):
    released, now = RELEASED["signatures"][name], parameters(find(name))
    in_order = [p for p in released if p[1].startswith("POSITIONAL")]
    assert now[: len(in_order)] == in_order
    assert not [p for p in released if p not in now]
    required = [p for p in now if p[2] is None and not p[1].startswith("VAR")]
    assert not [p for p in required if p not in released]


@pytest.mark.parametrize("name", RELEASED["exceptions"])
def test_exceptions_keep_their_bases(name):
    bases = {base.__name__ for base in find(name).__mro__}
    assert bases >= set(RELEASED["exceptions"][name])


@pytest.mark.parametrize("fit", FITS)
def test_fitted_attributes_remain(fit):
    model, released = FITS[fit](), RELEASED["attributes"][fit]
    assert {name: type_name(getattr(model, name)) for name in released} == released


def test_a_file_model_keeps_its_attributes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    assert main(["train", "--positive", "p.csv", "--unlabeled", "u.csv", "-qo", "m"]) == 0
    for model in (pu_svm.load("m"), pu_svm.fit_files(positive="p.csv", unlabeled="u.csv")):
        assert not [name for name in RELEASED["file model"] if not hasattr(model, name)]


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_flags_remain(command, capsys):
    assert main([command, "--help"]) == 0
    words = set(re.findall(r"[-\w]+", capsys.readouterr().out))
    assert not set(RELEASED["flags"][command]) - words


def test_commands_keep_their_columns_keys_and_exit_codes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    for line, released in RELEASED["commands"].items():
        assert main(line.split()) == released["code"], line
        printed = capsys.readouterr().out
        if "keys" in released:
            assert not set(released["keys"]) - json_keys(json.loads(printed)), line
        if "columns" in released:
            assert list(pd.read_csv("out.csv")) == released["columns"], line
