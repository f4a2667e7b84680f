"""Roles that a file's own types, or its kind, settle."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pu_svm import discover
from pu_svm._app.dataset import hints
from pu_svm._app.dataset.roles import assign_roles, id_name
from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.names import resolve_all
from pu_svm._app.io.options import ReadOptions
from pu_svm.exceptions import InputError, InputWarning, PUWarning

from prepared import batch_of, phrases, prepare, roles_of

pytestmark = pytest.mark.filterwarnings("error")
N = 200
RNG = np.random.default_rng(0)
SIZES = RNG.normal(size=N)
DOIS = np.array([f"10.1000/j.{k}" for k in range(N)], object)


def role(values, name="v"):
    return roles_of({"first": SIZES, name: values, "last": SIZES})[1].role


def roles_in(*inputs):
    chunks = [rows for file in open_files(inputs, ReadOptions()) for rows in file.chunks()]
    labeled = np.arange(sum(map(len, chunks))) % 2 == 0
    return {c.name: c.role for c in assign_roles(chunks, list(chunks[0].columns), {}, labeled)}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.Categorical(RNG.integers(5, size=N)), "category"),
        (pd.Categorical(RNG.integers(10_000, 99_999, N).astype(str)), "category"),
        (pd.Categorical(phrases(RNG, N)), "text"),
        (RNG.random(N) < 0.5, "feature"),
        (RNG.choice(["True", "False", ""], N), "feature"),
        (pd.date_range("2020-01-01", periods=N), "ignored"),
        (pa.array([[1.5] * (1 + k % 3) for k in range(N)]), "ignored"),
    ],
)
def test_a_columns_own_type_decides(values, expected):
    assert role(values) == expected


def test_an_index_is_no_feature():
    frame = pd.DataFrame({"year": np.repeat([2020, 2021], N // 2), "size": SIZES, "at": SIZES})
    assert roles_in(frame.set_index("year"))["year"] == "ignored"
    assert roles_in(frame.set_index("at")) == {"year": "feature", "size": "feature", "at": "id"}


@pytest.mark.parametrize("name", ["DOI", "accession"])
@pytest.mark.parametrize("blank", ["", None, "NA"])
def test_an_id_may_have_blanks(name, blank):
    assert role(np.where(RNG.random(N) < 0.3, blank, DOIS), name) == "id"


def test_the_fuller_of_two_ids_is_the_id():
    columns = roles_of({"doi": np.where(SIZES > 0, "", DOIS), "id": DOIS, "size": SIZES})
    assert [column.role for column in columns] == ["ignored", "id", "feature"]


def test_references_are_learnt_from_their_title_abstract_and_keywords(tmp_path):
    record = "TY  - JOUR\nTI  - On {0}\nAU  - Doe, J.\nPY  - 2020\nAB  - We study {0}.\nKW  - {0}\n"
    record += "DO  - 10.1000/{0}\nER  - \n"
    (tmp_path / "a.ris").write_text("".join(map(record.format, ["ants", "bees", "cats", "ants"])))
    found = roles_in(tmp_path / "a.ris")
    used = {name: role for name, role in found.items() if role != "ignored"}
    assert used == {"title": "text", "abstract": "text", "keywords": "text", "doi": "id"}
    table = pd.DataFrame({name: ["dogs"] for name in used})
    assert roles_in(tmp_path / "a.ris", table) == found


def test_dates_are_counted_in_the_order_that_the_column_shows():
    frame = {"day": ["19/04/2019", "01/05/2019", "02/04/2019"]}
    assert prepare(frame, day="feature")[1].ravel().argsort().tolist() == [2, 0, 1]


def test_a_table_of_papers_is_not_learnt_from_its_authors():
    papers = {name: phrases(RNG, N) for name in ("Title", "Authors", "Abstract")}
    assert [column.role for column in roles_of(papers)] == ["text", "ignored", "text"]


def test_a_vector_is_named_as_a_whole():
    names = ["v[0]", "v[1]", "vv", "s.x", "w", "w[0]"]
    assert resolve_all(["v,s", "w"], names) == ["v[0]", "v[1]", "s.x", "w"]


def test_the_rows_that_are_judged_do_not_depend_on_the_chunks():
    rows = batch_of({"v": np.arange(9000)})
    pieces = [rows.take(slice(a, b)) for a, b in [(0, 1), (1, 3), (3, 4001), (4001, 9000)]]
    [whole] = hints.sample_rows([rows])
    assert np.concatenate([part.row for part in hints.sample_rows(pieces)]).tolist() == [*whole.row]


def test_an_export_of_a_literature_database_is_learnt_from_its_text_alone():
    texts = {name: [f"some words on {k}" for k in DOIS] for name in ("Article Title", "Abstract")}
    others = {"Source Title": phrases(RNG, N), "Volume": RNG.integers(90, size=N), "Cited": SIZES}
    others |= {"Author(s) ID": DOIS, "Art. No.": [f"e{k}" for k in range(N)]}
    used = {c.name: c.role for c in roles_of(others | texts | {"DOI": DOIS}) if c.role != "ignored"}
    assert used == {"Article Title": "text", "Abstract": "text", "DOI": "id"}


def test_an_export_keeps_its_doi_as_the_id_and_ignores_names_that_no_database_uses():
    texts = {name: phrases(RNG, N) for name in ("Title", "Abstract", "Key words")}
    columns = roles_of({"RecordID": [f"r{k}" for k in range(N)], **texts, "DOI": DOIS})
    assert [column.role for column in columns] == ["ignored", "text", "text", "ignored", "id"]


@pytest.mark.parametrize("name", ["Nº", "№"])
def test_the_sign_of_a_count_is_not_the_name_of_an_id(name):
    assert role(np.arange(N) % 5, name) == "feature"


def test_a_users_own_table_of_titles_and_abstracts_keeps_its_other_columns():
    texts = {name: phrases(RNG, N) for name in ("title", "abstract")}
    columns = roles_of(texts | {"year": RNG.integers(1990, 2020, N), "budget": SIZES})
    assert [column.role for column in columns] == ["text", "text", "ignored", "feature"]


@pytest.mark.parametrize(("name", "expected"), [("monthly", "feature"), ("y", "label")])
def test_a_first_column_that_all_known_rows_share_is_labels_only_by_its_name(name, expected):
    flag = np.arange(N) % 4 == 0
    assert roles_of({name: 1 * flag, "size": SIZES}, flag & (SIZES > 0))[0].role == expected


@pytest.mark.parametrize("name", ["is_fraud", "Known", "outcome", "isConfirmed"])
def test_a_last_column_with_an_outcomes_name_is_labels_if_all_known_rows_share_it(name):
    flag = np.arange(N) % 4 == 0
    frame = {"size": SIZES, name: 1 * flag}
    assert roles_of(frame, flag & (SIZES > 0))[1].role == "label"
    assert roles_of(frame, SIZES > 0)[1].role == "feature"


def test_a_column_of_maps_stops_nothing():
    maps = pa.array([[("a", k)] for k in range(40)], pa.map_(pa.string(), pa.int64()))
    assert roles_of({"x": np.linspace(0, 1, 40), "m": maps})[0].role == "feature"


def test_typed_numbers_are_never_turned_into_text(monkeypatch):
    frame = {"serial": np.arange(N), "size": SIZES, "day": 20240101 + np.arange(N) % 28}
    frame |= {"grade": np.arange(N) % 5, "weight": SIZES}
    for method in ("text_array", "text_codes"):
        monkeypatch.setattr(type(batch_of(frame)), method, None)
    found = [(column.role, column.codes) for column in roles_of(frame, weight="feature")]
    assert [role for role, _ in found] == ["id", "feature", "ignored", "feature", "feature"]
    assert [codes for _, codes in found] == [False, False, False, True, False]


def test_a_gene_whose_levels_have_no_ties_by_chance_is_no_id():
    levels = pd.DataFrame(RNG.integers(250, size=(60, 200))).add_prefix("gene")
    levels["gene9"] = RNG.permutation(250)[:60]
    assert {column.role for column in roles_of(levels)} == {"feature"}


def test_no_row_need_be_labeled():
    frame = {"plan": RNG.choice(["a", "b"], N), "size": np.r_[-9999, SIZES[1:]]}
    frame |= {"dna": ["".join(RNG.choice([*"ACGT"], 30)) for _ in range(N)]}
    frame |= {name: phrases(RNG, N) for name in ("title", "abstract")}
    with pytest.warns(InputWarning, match="-9999"):
        preparation, X = prepare(frame, np.zeros(N, bool))
    roles = [column.role for column in preparation.columns]
    assert roles[:3] == ["category", "feature", "sequence"]
    assert np.isfinite(X.data).all()


CODES = [f"obs{7 * k}" for k in range(N)]


@pytest.mark.parametrize(
    ("known", "pile", "expected"),
    [
        (CODES[:40], range(5001, 5001 + N), "id"),
        (CODES[:3], RNG.permutation(10**6)[:N], "id"),
        (["Lake Ohrid", "2020-17", "7b/2"], range(N), "id"),
        (range(40), CODES, "id"),
        ([*CODES[:20], *map(str, range(20))], range(100, 100 + N), "id"),
        (["1", "2", *CODES[:12]], range(100, 30_100), "id"),  # The sample has none of the codes.
        ([f"${k}" for k in range(40)], RNG.permutation(10**6)[:N], "feature"),
        (["unknown"] * 40, RNG.permutation(10**6)[:N], "feature"),
        (CODES[:40], SIZES, "feature"),
    ],
)
@pytest.mark.parametrize("as_files", [False, True])
def test_codes_beside_serial_numbers_are_ids(known, pile, expected, as_files, tmp_path):
    inputs = [pd.DataFrame({"size": RNG.normal(size=len(v)), "site": v}) for v in (known, pile)]
    if as_files:
        paths = [tmp_path / "known.csv", tmp_path / "pile.csv"]
        for frame, path in zip(inputs, paths, strict=True):
            frame.to_csv(path, index=False)
        inputs = paths
    assert roles_in(*inputs)["site"] == expected


def test_ids_of_two_styles_are_listed_but_a_mistyped_number_is_refused():
    sites = [*CODES[:40], *map(str, RNG.permutation(10**6)[40:N])]
    table = pd.DataFrame({"size": SIZES, "site": sites, "label": np.arange(N) < 40})
    with warnings.catch_warnings(action="ignore", category=PUWarning):
        assert set(discover(table, learner="svm").ranked["site"]) == set(sites[40:])
    with pytest.raises(InputError, match="'obs273' in column 'site'"):
        discover(table.assign(site=[*map(str, range(39)), *sites[39:]]), learner="svm")


@pytest.mark.parametrize("header", ["", "Unnamed: 0", "__index_level_0__"])
def test_names_are_the_id_beside_an_unnamed_index_however_it_was_saved(header, tmp_path):
    names = [f"{''.join(RNG.choice([*'abcdefgh'], 6 + k % 4))}.com" for k in range(N)]
    frame = pd.DataFrame({"domain": names, "size": SIZES})
    frame.to_csv(tmp_path / "a.csv", index_label=header)
    chunks = list(open_files([tmp_path / "a.csv"], ReadOptions())[0].chunks())
    assert id_name(assign_roles(chunks, list(chunks[0].columns), {}, SIZES > 0)) == "domain"
