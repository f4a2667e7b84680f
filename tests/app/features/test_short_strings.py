"""Names, domains and addresses are learnt by their spelling, and ids are not."""

import uuid
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from pu_svm import Review, discover, load
from pu_svm._app.features.encoders.characters import count_runs
from pu_svm._app.io.cells import fold

from prepared import model_of, phrases, roles_of

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")

RNG = np.random.default_rng(6)
N = 300


def word(letters="abcdefghijklmnopqrstuvwxyz", shortest=4, longest=9):
    return "".join(RNG.choice([*letters], RNG.integers(shortest, longest + 1)))


@pytest.fixture
def surnames():
    """The positives end in "ini", and half of them are known."""
    truth = np.arange(N) % 4 == 0
    names = pd.Series([word().title() + ("ini" if y else word()[:3]) for y in truth], name="name")
    return names, truth, np.arange(N) % 8 == 0


def precision_of(found, truth):
    is_positive = truth[np.asarray(found.ranked["row"]) - 1]
    return average_precision_score(is_positive, -np.arange(len(is_positive)))


@given(st.lists(st.text("aB ^$\t\n.é日😀", max_size=7), min_size=2, max_size=5))
def test_runs_are_those_of_slicing_each_string(texts):
    counted = count_runs(pa.array(texts)[1:])
    terms = counted.terms.to_pylist()
    for text, row in zip(map(fold, texts[1:]), counted.counts.toarray(), strict=True):
        marked = f"\t{text}\n" if text else ""
        runs = [marked[at : at + k] for k in (2, 3, 4) for at in range(len(marked) - k + 1)]
        assert {t: n for t, n in zip(terms, row, strict=True) if n} == Counter([*text, *runs])


KINDS = {
    "surnames": (lambda k: word().title(), "characters"),
    "full names": (lambda k: f"{word().title()} {word().title()}", "characters"),
    "companies": (lambda k: f"{word().title()} Holdings Inc.", "characters"),
    "products": (lambda k: f"acme {word()}{k} steel fridge {word()}", "characters"),
    "domains of one length": (lambda k: word(shortest=9) + ".test", "characters"),
    "domains that repeat": (
        lambda k: f"{'abcdefghij'[k % 10]}x{'klmnopqr'[k % 80 // 10]}.test",
        "characters",
    ),
    "long web addresses": (lambda k: f"https://{word()}.test/{word(longest=200)}", "characters"),
    "mail addresses": (lambda k: f"{word()}{k % 90}@{word()}.test", "characters"),
    "street addresses": (lambda k: f"{k} {word().title()} Street", "characters"),
    "network addresses": (lambda k: ".".join(map(str, RNG.integers(256, size=4))), "characters"),
    "common names": (
        lambda k: f"{'ABCDEFGHIJKLMNOPQRST'[k % 20]}ana L{'e' * (k // 20)}",
        "characters",
    ),
    "few streets": (lambda k: f"{9000 + k} {chr(65 + k % 20)}ak St", "characters"),
    "Chinese names": (lambda k: word("王李张刘陈杨黄赵吴周伟芳娜敏静", 3, 3), "characters"),
    "made-up domains": (lambda k: RNG.bytes(5).hex() + ".test", "characters"),
    "paths": (lambda k: f"/data/scan/{word()}", "id"),
    "file names": (lambda k: f"{word()}.jpg", "id"),
    "pages of one site": (lambda k: f"https://tv.test/watch?v={word(shortest=9)}", "id"),
    "entry names": (lambda k: f"{word().upper()}_HUMAN", "id"),
    "tokens": (lambda k: word("abcdefgHIJKLMN", 8, 14), "id"),
    "sentences": (lambda k: " ".join(word() for _ in range(9)), "text"),
    "UUIDs": (lambda k: str(uuid.UUID(bytes=RNG.bytes(16))), "id"),
    "hashes": (lambda k: RNG.bytes(20).hex(), "id"),
    "random keys": (lambda k: word("abcdefghijkLMNOPQRSTUVWXYZ012", 11, 11), "id"),
    "serial numbers": (lambda k: f"customer-{7 * k}", "id"),
    "numbered pages": (lambda k: f"https://shop.test/item/{k}", "id"),
    "numbered files": (lambda k: f"scan_{k}.png", "id"),
    "numbered phrases": (lambda k: f"Patient {k}", "id"),
    "gene symbols": (lambda k: word().upper()[:4] + str(k % 20), "id"),
    "tickers": (lambda k: word(shortest=3, longest=4).upper(), "id"),
    "levels": (lambda k: ["Lisbon", "Madrid", "Palermo"][k % 3], "category"),
    "long prose": (lambda k: " ".join(word() for _ in range(25)), "text"),
    "few words": (lambda k: phrases(RNG, 1)[0], "text"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_role_is_guessed_beside_other_columns(kind):
    make, expected = KINDS[kind]
    columns = roles_of({"x": RNG.random(N), "v": [*map(make, range(N))], "z": RNG.random(N)})
    assert columns[1].role == expected


@pytest.mark.parametrize(("name", "expected"), [("user_id", "id"), ("comment", "text")])
def test_a_name_outweighs_the_cells(name, expected):
    cells = [f"{word()} {word()} {word()}" for _ in range(N)]
    assert roles_of({name: cells, "z": RNG.random(N)})[0].role == expected


def as_file(name, header=None):
    def write(names, part, folder):
        path = folder / f"{part}{name}"
        path.write_text("".join(f"{line}\n" for line in [header, *names] if line))
        return path

    return write


FORMS = {
    "frame with an index": lambda names, *_: names.to_frame(),
    "Series with no name": lambda names, *_: names.rename(None),
    "polars Series": lambda names, *_: pl.Series("name", names.tolist()),
    "array": lambda names, *_: names.to_numpy(),
    "CSV": as_file(".csv"),
    "CSV with a usual header": as_file(".csv", "Last name"),
    "CSV with a header in lower case": as_file(".csv", "cognome"),
    "CSV with a title": as_file(".csv", "Our customers\n\nname"),
    "lines": as_file(".txt"),
    "lines with a header": as_file(".txt", "surname"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_one_column_ranks_alike_in_every_form(surnames, form, tmp_path):
    names, truth, known = surnames
    expected = discover(positive=names[known], unlabeled=names[~known])
    assert precision_of(expected, truth[~known]) > 0.95
    found = discover(
        positive=form(names[known], "known", tmp_path),
        unlabeled=form(names[~known], "pile", tmp_path),
    )
    np.testing.assert_array_equal(np.asarray(found.ranked["score"]), expected.ranked["score"])


@pytest.mark.parametrize("first", ["Acme Company", "Link", "Best Product"])
def test_a_first_value_that_is_like_a_header_stays(surnames, first, tmp_path):
    names, _, known = surnames
    pile = as_file(".txt", first)(names[~known], "pile", tmp_path)
    assert first in discover(positive=names[known], unlabeled=pile).ranked["name"].tolist()


def test_a_header_that_the_user_names_is_one(surnames, tmp_path):
    names, _, known = surnames
    write = as_file(".csv", "Cognome")
    files = write(names[known], "known", tmp_path), write(names[~known], "pile", tmp_path)
    found = discover(positive=files[0], unlabeled=files[1], roles={"characters": "Cognome"})
    assert sorted(found.ranked["Cognome"].to_pylist()) == sorted(names[~known])


def test_reasons_name_runs_and_a_saved_model_agrees(surnames, tmp_path):
    names, _, known = surnames
    found = discover(positive=names[known], unlabeled=names[~known], reasons=2, top=5)
    assert all("ni$" in line for line in found.ranked["reasons"])
    found.model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    np.testing.assert_array_equal(model.margin(["Bellini"]), found.model.margin([" BELLINI "]))
    assert model.predict(["Bellini", "Smithson"]).tolist() == [1, 0]


def test_distinct_strings_are_the_id_as_well(surnames):
    """So the known rows leave a pile that includes them, and a sheet needs only the strings."""
    names, _, known = surnames
    sheet = {"name": [names[4]], "verdict": ["yes"]}
    found = discover(positive=names[known], unlabeled=names, reviewed=sheet)
    assert set(found.ranked["name"]) == set(names[~known]) - {names[4]}
    assert "row_key" not in found.ranked


def test_a_list_of_strings_marks_a_table_and_is_learnt_from(surnames):
    names, truth, known = surnames
    pile = pd.DataFrame({"name": names, "noise": RNG.random(N)})
    found = discover(positive=names[known].tolist(), unlabeled=pile)
    assert precision_of(found, truth) > 0.95
    assert next(iter(found.importances())) == "name"


def test_a_prefix_that_only_the_known_rows_have_is_left_out():
    truth = np.arange(600) < 150
    known = truth & (np.arange(600) % 2 == 0)
    sites = [f"{'https://' * int(is_known)}{word()}.test" for is_known in known]
    rows = pd.DataFrame({"site": sites, "size": RNG.normal(size=600) + 5 * truth})
    with pytest.warns(UserWarning, match="'site' gives the labels away"):
        found = discover(positive=rows[known], unlabeled=rows[~known])
    assert precision_of(found, truth[~known]) > 0.95


def test_a_model_of_lines_takes_one_column_of_any_name(surnames, tmp_path):
    names, _, known = surnames
    files = [as_file(".txt")(names[own], own[0], tmp_path) for own in (known, ~known)]
    model = discover(positive=files[0], unlabeled=files[1]).model
    np.testing.assert_array_equal(model.margin(names.to_frame()), model.margin(names.tolist()))


def test_an_address_is_never_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = pd.Series([f"{word()}.csv" for _ in range(40)])
    for name in names:
        (tmp_path / name).write_text("a,b\n1,2\n")
    assert len(discover(positive=names[:15], unlabeled=names[15:]).ranked) == 25


def test_a_bare_list_of_domains_is_told_from_a_list_of_paths():
    domains = [f"{word()}.test" for _ in range(40)]
    with pytest.raises(ValueError, match=r"none of its 15 paths exists.*as a Series"):
        discover(positive=domains[:15], unlabeled=domains[15:])


def test_blank_strings_and_unknown_letters_are_scored(surnames):
    model = model_of({"name": surnames[0]})
    with pytest.warns(UserWarning, match="1 row had text without one known character run"):
        assert len(set(model.margin(["", "日本", "ini"]))) == 2


@pytest.mark.parametrize("n_known", [3, 30])
def test_a_review_learns_from_spelling(surnames, n_known):
    names, _, known = surnames
    known &= known.cumsum() <= n_known
    with Review.create(None, positive=names[known], unlabeled=names[~known]) as review:
        for _ in range(3):
            batch = review.next(5)
            is_positive = batch["name"].str.endswith("ini")
            review.record({"name": batch["name"], "verdict": is_positive})
        assert review.next(10)["name"].str.endswith("ini").all()
        assert review.add({"name": [names[1], "Bellini"]}) == 1
        assert review.add(pd.Series([names[1], names[2], "Puccini"])) == 1


def test_a_query_reads_short_strings_as_words():
    titles = [f"{word()} {word()} {'otter' if k < 5 else 'heron'}" for k in range(80)]
    with Review.create(None, unlabeled={"title": titles}, query="otter") as review:
        assert set(review.next(5)["title"].to_pylist()) == set(titles[:5])
