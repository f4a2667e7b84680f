"""What a program written against a release may rely on. Add a record for each; change none."""

import dataclasses
import json
import re
from pathlib import Path

import pytest

import pu_svm
from pu_svm.__main__ import main

from released import usage

RELEASES = {
    path.stem: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).parent.glob("*.json"))
}
pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")


def each(section):
    """Runs a test on each entry of a section, once if several releases recorded the same."""
    cases = {
        json.dumps(entry): pytest.param(*entry, id=f"{commit}-{entry[0]}")
        for commit, record in RELEASES.items()
        for entry in record.get(section, {}).items()
    }
    return pytest.mark.parametrize(("name", "released"), cases.values())


def assert_still_there_in_order(released, now):
    assert [name for name in now if name in released] == released


def assert_attributes_remain(thing, released):
    """A type of None was a private one, which may change."""
    now = {name: usage.type_name(getattr(thing, name)) for name in released}
    assert {name: kind and now[name] for name, kind in released.items()} == released


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usage.write_inputs()


@pytest.fixture(scope="module")
def results():
    listings, objects = usage.results()
    with objects["Review"]:
        yield listings | objects


def test_names_remain():
    released = {name for record in RELEASES.values() for name in record.get("names", ())}
    assert released <= {name for name in pu_svm.__all__ if hasattr(pu_svm, name)}


@each("signatures")
def test_calls_keep_their_meaning(name, released):
    # These may be named arguments or go through **options, so test_keywords.py passes each one.
    released = [p for p in released if p[1] != "VAR_KEYWORD" and p[0] not in usage.READING]
    now = usage.parameters(usage.find(name))
    in_order = [p for p in released if p[1].startswith("POSITIONAL")]
    assert now[: len(in_order)] == in_order
    assert not [p for p in released if p not in now]
    required = [p for p in now if p[2] is None and not p[1].startswith("VAR")]
    assert not [p for p in required if p not in released]


@each("exceptions")
def test_exceptions_keep_their_bases(name, released):
    assert {base.__name__ for base in usage.find(name).__mro__} >= set(released)


@each("attributes")
def test_fitted_attributes_remain(name, released):
    assert_attributes_remain(usage.FITS[name](), released)


@each("results")
def test_results_keep_their_attributes(name, released, results):
    assert_attributes_remain(results[name], released)


@each("fields")
def test_results_keep_their_fields(name, released, results):
    assert_still_there_in_order(released, dataclasses.asdict(results[name]))


@each("listings")
def test_listings_keep_their_columns(name, released, results):
    assert_still_there_in_order(released, results[name])


def test_a_file_model_keeps_its_attributes(inputs):
    assert main(["train", "--positive", "p.csv", "--unlabeled", "u.csv", "-qo", "m"]) == 0
    released = {name for record in RELEASES.values() for name in record["file model"]}
    for model in (pu_svm.load("m"), pu_svm.fit_files(positive="p.csv", unlabeled="u.csv")):
        assert not [name for name in released if not hasattr(model, name)]


@each("flags")
def test_flags_remain(name, released, capsys):
    assert main([*name.split(), "--help"]) == 0
    assert not set(released) - set(re.findall(r"[-\w]+", capsys.readouterr().out))


@pytest.mark.slow
@pytest.mark.parametrize("commit", RELEASES)
def test_commands_keep_their_columns_keys_and_exit_codes(commit, inputs):
    for line, released in RELEASES[commit]["commands"].items():
        now = usage.run(line)
        assert now["code"] == released["code"], line
        assert not set(released.get("keys", ())) - set(now.get("keys", ())), line
        if line.startswith("review") and "columns" in released:
            assert_still_there_in_order(released["columns"], now["columns"])
        else:
            assert now.get("columns") == released.get("columns"), line
