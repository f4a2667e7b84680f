"""The ways to say which rows are known, rejected or confirmed."""

import numpy as np
import pandas as pd
import pytest

from pu_svm import PUSVC, Review, discover
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.reading import read_dataset
from pu_svm.exceptions import InputError, InputWarning

# The rows are noise, so only the warnings about the input matter.
pytestmark = pytest.mark.filterwarnings(
    "ignore::pu_svm.exceptions.PUWarning", "error::pu_svm.exceptions.InputWarning"
)
N_ROWS, CHOSEN = 200, [3, 10, 57, 120]
RNG = np.random.default_rng(0)
PILE = pd.DataFrame(
    {
        "id": [f"R{k}" for k in range(N_ROWS)],
        "pmid": 31_000_000 + RNG.permutation(N_ROWS) * 7,
        "doi": [f"10.1000/Abc.{k}" for k in range(N_ROWS)],
        "gene": [f"g-{k:x}" for k in range(N_ROWS)],
        "size": RNG.normal(size=N_ROWS).round(4),
        "kind": RNG.choice(["red", "blue"], N_ROWS),
    }
)
PICKED = PILE.iloc[CHOSEN]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PILE.to_csv("pile.csv", index=False)


def run(table=(), **arguments):
    return discover(table, estimator=PUSVC(C=1.0, cv=2), **arguments)


def n_open(table, **arguments):
    return run(table, **arguments).facts["n_unlabeled"]


def known_rows(found):
    """The positions of the pile's rows that are known, and so are not listed."""
    n_rows = found.facts["n_positive"] + found.facts["n_unlabeled"]
    listed = np.asarray(found.ranked["row"]) - 1
    return np.setdiff1d(np.arange(n_rows), listed).tolist()


def write(name, lines):
    with open(name, "w") as stream:
        stream.writelines(f"{line}\n" for line in lines)
    return name


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("ids.csv", ["id", *PICKED.id]),
        ("ids.csv", [*PICKED.id]),
        ("ids.csv", ["gene", *PICKED.gene]),
        ("ids.csv", ["accession", *PICKED.gene]),
        ("ids.csv", ["pmid,note", *(f"{pmid},seen" for pmid in PICKED.pmid)]),
        ("ids.txt", [*PICKED.pmid, "", PICKED.pmid.iloc[0]]),
        ("ids.txt", [f"PMID: {pmid}" for pmid in PICKED.pmid]),
        ("ids.txt", [f"https://doi.org/{doi.upper()}" for doi in PICKED.doi]),
        ("ids.csv", [*PICKED.doi]),
    ],
)
def test_a_file_of_ids_marks_those_rows(name, lines):
    found = run(positive=write(name, lines), unlabeled="pile.csv")
    assert known_rows(found) == CHOSEN
    assert found.facts["n_unlabeled"] == N_ROWS - len(CHOSEN)
    used = [c["name"] for c in found.facts["columns"] if c["role"] in ("id", "feature")]
    assert used == ["id", "size"]


@pytest.mark.parametrize("ids", [PICKED.id, list(PICKED.doi), PICKED.pmid.values, PICKED[["id"]]])
def test_ids_in_memory_do_too(ids):
    assert known_rows(run(positive=ids, unlabeled=PILE)) == CHOSEN


def test_ids_that_are_not_found_are_named():
    with pytest.warns(InputWarning, match="2 of 6 ids not found in column 'id'.*'X1', 'X2'"):
        run(positive=write("ids.csv", ["X1", *PICKED.id, "X2"]), unlabeled="pile.csv")
    with pytest.raises(InputError, match=r"ids\.txt: .*list of ids.*'X1'"):
        run(positive=write("ids.txt", ["X1", "X2"]), unlabeled="pile.csv")


def test_one_column_of_measurements_is_no_list():
    with pytest.warns(InputWarning, match="lacks"):
        found = run(positive={"size": [7.5, 8.5, 9.5]}, unlabeled=PILE)
    assert found.facts["n_unlabeled"] == N_ROWS


def test_missing_files_are_no_list():
    with pytest.raises(InputError, match=r"a\.csv: No such file"):
        run(positive=["a.csv", "b.csv"], unlabeled=PILE)


@pytest.mark.parametrize(
    "words", [("1", "0", ""), ("Include", "exclude", "NA"), ("+", "-", ""), (True, False, None)]
)
@pytest.mark.parametrize("most", [None, 50])
def test_three_states_are_known_rejected_and_unreviewed(words, most):
    table = PILE.assign(label=[words[k] for k in np.repeat([0, 1, 2], [20, 30, 150])])
    with pytest.warns(InputWarning, match="three states.*rejected \\(30 rows"):
        found = run(table, max_unlabeled=most)
    assert (found.facts["n_positive"], found.facts["n_rejected"], found.facts["n_unlabeled"]) == (
        20,
        30,
        150,
    )
    assert n_open(table, unlabeled_label=[words[1]]) == 180


def test_a_stray_blank_makes_no_third_state():
    table = PILE.assign(label=np.repeat(["1", "0", ""], [20, 179, 1]))
    with pytest.warns(InputWarning, match="blank in only 1 row"):
        assert n_open(table) == 180


def with_verdicts(words, pile=PILE, listed=None):
    listed = PILE[["id"]] if listed is None else listed
    listed[: len(words)].assign(verdict=words).to_csv("seen.csv", index=False)
    known = pile[-20:].assign(size=9.5)
    known = known.assign(id="K" + known.id) if "id" in known else known
    inputs = Inputs.of(positive=known, unlabeled=pile, reviewed="seen.csv")
    return read_dataset(inputs).reviewed[20:]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["+", "-", ""], [1, -1, 0]),
        (["Include", "exclude", "maybe"], [1, -1, 0]),
        (["x", "", "X"], [1, 0, 1]),
        (["yes", "no", "-"], [1, -1, 0]),
        (["\u2713", "\u2717", "?"], [1, -1, 0]),
    ],
)
def test_verdict_words(words, expected):
    assert with_verdicts(words)[:3].tolist() == expected


@pytest.mark.parametrize(("words", "named"), [(["y", "x"], "'x'"), (["yes", "-"], "'-'")])
def test_a_verdict_that_could_mean_either_is_refused_by_name(words, named):
    with pytest.raises(InputError, match=f"seen.csv, line 3: the verdict {named}"):
        with_verdicts(words)


@pytest.mark.parametrize("kept", ["size", "kind"])
def test_a_kept_column_shows_that_the_pile_was_sorted_again(kept):
    pile = PILE[["size", "kind"]]
    listed = pile[[kept]].assign(file="unlabeled", row=np.arange(N_ROWS) + 1)
    words = ["yes", "no"] * 5
    assert with_verdicts(words, pile, listed.round(2))[:2].tolist() == [1, -1]
    for changed in (pile.sort_values("size"), pile[1:]):
        with pytest.raises(InputError, match=f"'{kept}' is .* sorted, added or removed"):
            with_verdicts(words, changed.reset_index(drop=True), listed)


def test_lines_of_ids_are_no_documents_beside_a_column_of_text():
    pile = PILE[["id"]].assign(text=[f"some words on {gene}" for gene in PILE.gene])
    found = run(positive=write("ids.txt", PICKED.id), unlabeled=pile)
    assert known_rows(found) == CHOSEN


def test_a_list_may_name_some_papers_by_doi_and_others_by_pmid():
    listed = PICKED[["doi", "pmid"]].astype(str)
    listed.iloc[:2, 0] = listed.iloc[2:, 1] = ""
    listed.to_csv("two.csv", index=False)
    for name in ("two.csv", write("mixed.txt", listed.doi + listed.pmid)):
        found = run(positive=name, unlabeled="pile.csv")
        assert known_rows(found) == CHOSEN


@pytest.mark.parametrize("form", ["docs/d{}.txt", "d{}"])
def test_documents_may_be_listed_with_their_folder_or_without_their_extension(tmp_path, form):
    (tmp_path / "docs").mkdir()
    for k in range(20):
        write(f"docs/d{k}.txt", [f"some words on topic {k}"])
    found = run(positive=write("ids.txt", map(form.format, (3, 10))), unlabeled="docs")
    assert known_rows(found) == [3, 10]


@pytest.mark.parametrize(
    ("values", "positive", "unlabeled"),
    [([1, -1, 0], 1, "0"), (["yes", "no", "pending"], "yes", "pending"), (["a", "b", ""], "a", "")],
)
def test_a_third_label_is_pointed_out_and_the_remedy_works(values, positive, unlabeled):
    table = PILE.assign(label=np.repeat(values, [20, 30, 150]))
    with pytest.warns(InputWarning, match=f"three values.*--unlabeled-label '{unlabeled}'"):
        assert n_open(table, positive_label=positive) == 180
    with pytest.warns(InputWarning, match="three states"):
        assert n_open(table, positive_label=positive, unlabeled_label=[unlabeled]) == 150


def test_an_x_beside_a_yes_is_pointed_out():
    with pytest.warns(InputWarning, match="'x' is a cross"):
        run(PILE.assign(label=np.repeat(["y", "x", ""], [20, 30, 150])))


def test_a_paper_that_two_tools_exported_is_one_known_positive():
    papers = PILE[["doi"]].assign(title=[f"On the gene {gene} in mice" for gene in PILE.gene])
    again = papers.assign(doi=papers.doi.str.lower(), title=papers.title + ".")
    with pytest.warns(InputWarning, match="merged 4 positive rows"):
        found = run(positive=[papers.iloc[CHOSEN], again.iloc[CHOSEN]], unlabeled=again)
    counts = [found.facts[name] for name in ("n_positive", "n_merged", "n_unlabeled")]
    assert counts == [4, 4, N_ROWS - 4]


def test_a_missing_value_for_a_column_that_is_not_there():
    with pytest.warns(InputWarning, match="column 'mass', but there is none"):
        run(positive=PICKED, unlabeled=PILE, missing="mass=-99")


def test_an_id_given_by_its_position_settles_which_column_a_list_names():
    pile = {"a": [*"pqrs"], "b": [*"srqp"], "x": [0.5, 1.5, 2.5, 3.5]}
    found = run(positive=["p", "q"], unlabeled=pile, roles={"id": 2})
    assert known_rows(found) == [2, 3]


def test_a_bare_table_of_titles_beside_references_leaves_their_abstracts_in_use():
    known = {"title": ["Bees at work", "Wasps at rest"], "abstract": ["They fly.", "They sit."]}
    bare = {"title": ["Cats at home", "Dogs at sea"], "authors": ["Li", "Wu"], "year": [2001, 2002]}
    rows = read_dataset(Inputs.of(positive=known, unlabeled=bare))
    assert [column.name for column in rows.columns if column.role == "text"] == [*known]


@pytest.mark.parametrize("last", ["asreview_note", "notes"])
def test_a_review_takes_an_export_with_no_labels_for_its_pile(last):
    export = {"title": ["Bees", "Wasps", "Cats"], "abstract": ["They fly.", "They sting.", "Fur."]}
    review = Review.create(None, table=export | {last: ["", "look again", ""]}, query="they")
    assert (review.status().n_known, len(review.next(5)["row"])) == (0, 3)
