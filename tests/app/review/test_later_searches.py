"""Files that come again, new releases of a pile, and what other tools' exports bring."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pu_svm import Review, discover
from pu_svm.exceptions import InputError, InputWarning

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everything(review, **options):
    return pd.DataFrame(review.export("all", **options).to_pydict())


def identified(review):
    return [search["identified"] for search in review.flow()["searches"]]


def abstract(k):
    return f"Spores were counted on {k} bricks of a wall."


def ris(name, numbers, *lines):
    """Each of `lines` gives one more line for the paper of a number."""
    with Path(name).open("w") as out:
        for k in numbers:
            title = f"TI  - Moss on wall number {k} in {['rain', 'shade', 'frost'][k % 3]}"
            own = filter(None, [title, *(line(k) for line in lines)])
            out.write("\n".join(["TY  - JOUR", *own, "ER  - \n\n"]))
    return name


def with_doi(k):
    return f"DO  - 10.5555/{k}"


def with_abstract(k):
    return f"AB  - {abstract(k)}"


@pytest.mark.parametrize("order", [range(30), range(29, -1, -1)])
@pytest.mark.parametrize("had", [[], [with_doi], [lambda k: with_abstract(k)[:25] + "..."]])
def test_references_that_come_again_are_filled_in(run, had, order):
    review = Review.create("w", unlabeled=ris("a.ris", range(30), *had), query="moss in shade")
    review.record({"file": ["a.ris"], "row": [4], "verdict": ["yes"]})
    keys = set(review.next(30)["row_key"].to_pylist())
    with pytest.warns(InputWarning, match="30 records came again .* 30 of them brought more"):
        assert review.add(ris("a.ris", order, with_doi, with_abstract, lambda k: "AD  - Oslo")) == 0
    rows = everything(review).sort_values("row")
    assert list(rows.abstract) == [abstract(k) for k in range(30)]
    assert list(rows.doi[rows.verdict == "yes"]) == ["10.5555/3"]
    assert (identified(review), review.flow()["duplicates"]) == ([{"a.ris": 30}], 0)
    assert review.roles["abstract"] == "text"
    assert set(review.next(30)["row_key"].to_pylist()) == keys
    run("export w --all -o all.ris")
    written = Path("all.ris").read_text()
    assert [written.count(text) for text in ("AD  - Oslo", "AB  - ", "of a wall.")] == [30] * 3


def test_only_the_further_records_of_a_file_are_a_later_search():
    review = Review.create(None, unlabeled=ris("a.ris", range(30), with_doi), query="moss")
    longer = [
        ris("a.ris", range(n), with_doi, with_abstract) and review.add("a.ris") for n in (35, 37)
    ]
    assert (longer, review.add("a.ris")) == ([5, 2], 0)
    assert identified(review) == [{"a.ris": 30}, {"a.ris (2)": 5}, {"a.ris (3)": 2}]
    rows = everything(review).sort_values("row")
    assert list(rows.abstract) == [abstract(k) for k in range(37)]


def test_another_search_under_an_old_name_is_counted_whole():
    review = Review.create(None, unlabeled=ris("a.ris", range(30), with_doi), query="moss")
    assert review.add(ris("a.ris", range(20, 60), with_doi)) == 30
    assert identified(review) == [{"a.ris": 30}, {"a.ris (2)": 40}]


def test_a_file_that_comes_again_with_less_takes_nothing_away_and_keeps_a_split():
    pile = ris("a.ris", [*range(30), 5], with_doi, with_abstract)
    review = Review.create(None, unlabeled=pile, query="moss")
    review.split(review.duplicates())
    before = everything(review)
    assert review.add(ris("a.ris", [*range(30), 5])) == 0
    assert everything(review).equals(before)


def test_decisions_in_a_file_that_comes_again_reach_their_records():
    review = Review.create(None, unlabeled=ris("a.ris", range(30), with_doi), query="moss")
    review.add(
        ris("a.ris", range(29, -1, -1), with_doi, lambda k: "N1  - ASReview_relevant" * (k == 2))
    )
    assert review.export("found")["doi"].to_pylist() == ["10.5555/2"]


def table(n=120):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 3)), columns=[*"abc"])
    rows.loc[:14, "a"] += 5
    return rows.round(3).assign(id=[f"R{k}" for k in range(n)])


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.LabelsStandApartWarning")
@pytest.mark.parametrize("n_known", [3, 12])
@pytest.mark.parametrize("name", ["pile.csv", "fuller.csv"])
def test_rows_with_ids_gain_cells_and_columns(name, n_known):
    rows = table()
    rows[n_known:].assign(a=rows.a.where(rows.index % 2 == 1)).to_csv("pile.csv", index=False)
    rows[:n_known].to_csv("known.csv", index=False)
    review = Review.create(None, positive="known.csv", unlabeled="pile.csv")
    rows[n_known:].assign(shelf="top")[::-1].to_csv(name, index=False)
    assert review.add(name) == 0
    pile = everything(review).set_index("id").loc[rows.id[n_known:]]
    assert (list(pile.a.astype(float)), set(pile.shelf)) == (list(rows.a[n_known:]), {"top"})
    assert {"R12", "R14"} <= set(review.next(15)["id"].to_pylist())
    assert len(identified(review)) == (1 if name == "pile.csv" else 2)


def test_a_changed_cell_is_kept_in_a_doubtful_pair():
    rows = table()
    review = Review.create(None, positive=rows[:3], unlabeled=rows[3:])
    rows.loc[50, "b"] = 77.0
    with pytest.warns(InputWarning, match="added the 1 that"):
        assert review.add(rows[3:]) == 1
    pairs = review.duplicates(doubtful=True)
    assert pairs[["id", "duplicate_b"]].values.tolist() == [["R50", 77.0]]
    review.merge(pairs)
    assert review.export("all").set_index("id").b["R50"] == 77.0


def test_a_matrix_that_comes_again_is_no_second_search():
    X = np.random.default_rng(0).normal(size=(60, 4))
    review = Review.create(None, positive=X[:3], unlabeled=X[3:50])
    assert [review.add(X[3:50]), review.add(X[3:]), review.add(X[3:] + 1)] == [0, 10, 57]
    assert [sum(files.values()) for files in identified(review)] == [50, 10, 57]


def test_labels_in_added_rows_are_not_dropped_in_silence():
    rows = table().assign(label=lambda rows: (rows.index < 3).astype(int))
    with pytest.warns(InputWarning, match="labels in 'label' are not taken"):
        Review.create(None, rows[:100]).add(rows[100:].assign(label=1))


@pytest.mark.parametrize("marks", [",.", ".,"])
def test_files_with_either_decimal_mark_are_added_with_their_values(marks):
    rows = table().drop(columns="id")
    rows.loc[110, "a"] = 5.125
    parts = {"known": rows[:3], "pile": rows[3:100], "later": rows[90:], "last": rows[95:]}
    for (name, part), mark in zip(parts.items(), marks[0] + marks + marks[0], strict=True):
        part.to_csv(f"{name}.csv", index=False, sep=";", decimal=mark)
    review = Review.create(None, positive="known.csv", unlabeled="pile.csv")
    assert [review.add("later.csv"), review.add("last.csv"), review.add(rows[80:])] == [20, 0, 0]
    assert sorted(everything(review).a) == sorted(str(a).replace(".", marks[0]) for a in rows.a)
    assert f"5{marks[0]}125" in review.next(13)["a"].to_pylist()
    assert all(review.reasons(review.next(13)))


def sequence(k):
    letters = "ACDEFGHIKLMNPQRSTVWY" + "LIVF" * 4 * (k % 5 == 0)
    return "".join(random.Random(k).choices(letters, k=200))


def fasta(name, numbers, changed=None, header="sp|Q{:05}|MADE_UP A carrier"):
    entries = (f">{header.format(k)}\n{(changed or {}).get(k, sequence(k))}\n" for k in numbers)
    Path(name).write_text("".join(entries))
    return name


@pytest.fixture
def curated():
    Path("known.txt").write_text("Q00000\nQ00005\nQ00010\n")
    with Review.create(
        "w", positive="known.txt", unlabeled=fasta("one.fasta", range(100))
    ) as review:
        sheet = {"id": ["Q00015", "Q00016", "Q00020"], "verdict": ["yes", "no", "yes"]}
        review.record(
            sheet | {"reviewer": ["ann", "bob", "ann"], "note": ["pore", "kinase", "old"]}
        )
        yield review


REVISED = {k: "M" + sequence(k)[:90] + "W" + sequence(k)[91:] for k in (5, 15)}


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("two.fasta", range(100)), ("one.fasta", range(100)), ("two.fasta", [5, 15])],
)
def test_a_revised_sequence_is_the_same_protein(curated, name, numbers):
    assert [curated.add(fasta(name, numbers, REVISED)) for _ in range(2)] == [0, 0]
    found = curated.export().to_pandas()
    assert list(found.id) == ["Q00000", "Q00005", "Q00010", "Q00015", "Q00020"]
    assert list(found.sequence[[1, 3]]) == list(REVISED.values())


def test_two_releases_at_the_start_have_each_protein_once():
    releases = [fasta("one.fasta", range(3, 50)), fasta("two.fasta", range(3, 50), REVISED)]
    review = Review.create(None, positive=fasta("known.fasta", range(3)), unlabeled=releases)
    assert review.status().n_unreviewed == 47


def test_another_sequence_under_an_old_accession_is_a_doubtful_pair(curated):
    assert curated.add(fasta("two.fasta", [15], {15: sequence(999)})) == 1
    assert curated.duplicates(doubtful=True)["id"].to_pylist() == ["Q00015"]


@pytest.mark.parametrize("way", ["add", "start again"])
def test_verdicts_are_carried_to_a_new_release(curated, run, way):
    fasta("two.fasta", [k for k in range(109, -1, -1) if k not in (20, 21)], REVISED)
    if way == "add":
        run("add w two.fasta")
        run("export w --all -o all.csv")
    else:
        run("export w --log -o log.csv")
        said = run("start w2 --positive known.txt --unlabeled two.fasta --reviewed log.csv")
        assert "matches 1 reviewed row" in said
        run("export w2 --all -o all.csv")
    rows = pd.read_csv("all.csv").set_index("id")
    judged = rows[["verdict", "verdict_reviewer", "verdict_note"]].dropna()
    expected = {"Q00015": ["yes", "ann", "pore"], "Q00016": ["no", "bob", "kinase"]}
    gone = {"Q00020": ["yes", "ann", "old"]} if way == "add" else {}
    assert judged.T.to_dict("list") == expected | gone
    assert (len(rows), rows.sequence["Q00015"]) == (110 if gone else 108, REVISED[15])


@pytest.mark.parametrize("n_in_pile", [30, 4])
def test_known_sequences_under_the_ids_of_another_database(n_in_pile, recwarn):
    numbers = [*range(0, 5 * n_in_pile, 5), *range(1000, 1150 - 5 * n_in_pile, 5)]
    known = fasta("known.fasta", numbers, header="gnl|TC-DB|T{}|1.A.1 A channel")
    files = {"positive": known, "unlabeled": fasta("pile.fasta", range(200))}
    n_offered = 170 if n_in_pile == 30 else 200
    assert len(Review.create(None, **files).next(999)) == n_offered
    assert len(discover(**files).ranked) == n_offered
    told = [one for one in recwarn if "kept 4 unlabeled rows with the sequence" in str(one.message)]
    assert bool(told) == (n_in_pile == 4)


@pytest.mark.parametrize(
    "text",
    ["Q00015\nQ00020\n", "P77777\nP88888\n", "id\nQ00015\n", "Q00015, Q00020\n", "Q00015\n"],
)
def test_a_list_of_accessions_is_not_added(curated, text):
    Path("new.txt").write_text(text)
    with pytest.raises(InputError, match=r"is a list of ids.*yes in a column 'verdict'"):
        curated.add("new.txt")
    Path("new.txt").write_text(f"{sequence(500)}\n{sequence(501)}\n")
    assert curated.add("new.txt") == 2


def test_a_list_of_dois_is_not_added():
    review = Review.create(None, unlabeled=ris("a.ris", range(30), with_doi), query="moss")
    Path("new.txt").write_text("10.5555/77\n10.5555/78\n")
    with pytest.raises(InputError, match="is a list of ids"):
        review.add("new.txt")


NOTES = [
    'RAYYAN-INCLUSION: {"Ann"=>"Included"} | RAYYAN-LABELS: zebra,okapi'
    ' | USER-NOTES: {"Ann"=>["a \\"big\\" one", "n < 9"], "Cy"=>["ask | tell"]}',
    'USER-NOTES: {"Ann"=>["undecided"]}',
    'ASReview_irrelevant\nN1  - asreview_note: "caf\\u00e9"\nN1  - asreview_user_name: "Di"',
    "ASReview_not_seen\nN1  - asreview_tag_rct: 1\nN1  - asreview_tag_mice: 0",
]


def noted(k):
    return f"N1  - {NOTES[k]}" if k < len(NOTES) else ""


def test_labels_and_notes_survive_and_sway_no_second_reader(run):
    review = Review.create("w", unlabeled=ris("a.ris", range(30), with_doi, noted), query="moss")
    rows = everything(review).sort_values("row")[:4]
    assert list(rows.verdict_reviewer) == ["Ann", "", "Di", ""]
    assert list(rows.verdict_note) == ['a "big" one; n < 9', "", "caf\u00e9", ""]
    assert list(rows.imported_notes) == [
        'labels: zebra,okapi | Ann: a "big" one; n < 9 | Cy: ask | tell',
        "Ann: undecided",
        "caf\u00e9",
        "labels: rct",
    ]
    seen = [
        review.next(30, reviewer="bob", double_screen=True),
        review.export("all", reviewer="bob"),
        review.search(verdict="unread", reviewer="bob"),
    ]
    shown = str([part.to_pylist() for part in seen])
    assert not [word for word in ("zebra", "big", "undecided", "caf", "rct") if word in shown]
    assert not len(review.search("undecided", verdict="unread", reviewer="bob"))
    review.record({"file": ["a.ris"], "row": [2], "verdict": ["no"]}, reviewer="bob")
    assert set(everything(review, reviewer="bob").imported_notes) == {"", "Ann: undecided"}


@pytest.mark.parametrize("name", ["a.ris", "b.ris"])
def test_the_notes_of_every_copy_are_kept(name):
    review = Review.create(None, unlabeled=ris("a.ris", range(30), with_doi, noted), query="moss")
    review.add(ris(name, range(30), with_doi, lambda k: "N1  - RAYYAN-LABELS: later" * (k == 1)))
    assert everything(review).set_index("row").imported_notes[2] == "Ann: undecided | labels: later"


@pytest.mark.parametrize("included", ["included.ris", "included.csv"])
def test_a_second_round_starts_from_the_export_of_the_first(run, included):
    pile = ris("a.ris", range(30), with_doi, with_abstract)
    with pytest.raises(InputError, match="known positives, or a query"):
        Review.create(None, unlabeled=pile)
    first = Review.create("w", unlabeled=pile, query="moss")
    first.record(
        first.next(12).to_pandas().assign(verdict="yes"), reviewer="ann", note="get it; soon"
    )
    run(f"export w -o {included}")

    run(f"start full --unlabeled {included}")
    second = Review.open("full")
    assert (second.query, second.status().n_known, second.status().n_unreviewed) == ("", 0, 12)
    assert not [word for word in ("yes", "get it") if word in str(second.next(12).to_pylist())]
    run("next full -n 2 --reasons 2 -o batch.csv")
    for verdict in ("no", "yes"):
        second.record(second.next(1).to_pandas().assign(verdict=verdict))
    run("report full -o report.html")
    run("export full --all -o final.ris")
    written = Path("final.ris").read_text()
    counts = [written.count(text) for text in ("verdict: no", "verdict: yes", "get it; soon")]
    assert counts == [1, 1, 12]


@pytest.mark.parametrize(("accession", "n_new"), [("NP_{:06}", 0), ("AT1G{:05}", 1)])
def test_a_higher_version_is_the_same_protein_but_an_isoform_is_not(tmp_path, accession, n_new):
    rng = np.random.default_rng(0)
    sequences = ["".join(rng.choice([*"ACDEFGHIKLMNPQRSTVWY"], 200)) for _ in range(30)]
    entries = [f">{accession.format(k)}.1\n{letters}\n" for k, letters in enumerate(sequences)]
    revised = f">{accession.format(5)}.2\n{sequences[5]}AK\n"
    for name, part in ("known", entries[:2]), ("a", entries[2:]), ("b", [*entries[6:], revised]):
        (tmp_path / f"{name}.fasta").write_text("".join(part))
    review = Review.create(None, positive=tmp_path / "known.fasta", unlabeled=tmp_path / "a.fasta")
    sheet = review.next(30).to_pandas()
    assert review.add(tmp_path / "b.fasta") == n_new
    rows = review.export("all").to_pandas().set_index("id")
    assert rows["sequence"][f"{accession.format(5)}.2"] == f"{sequences[5]}AK"
    assert review.record(sheet.assign(verdict="no")) == len(sheet)


@pytest.mark.parametrize("text", ["source,target\nn1,z1\n", "n1,z1\nn2,z2\n", "n1 z1\nn2 z2\n"])
def test_links_cannot_be_added_but_nodes_can(tmp_path, text):
    links = {"source": [f"n{k}" for k in range(30)], "target": [f"n{k // 2}" for k in range(30)]}
    review = Review.create(None, positive={"id": ["n1", "n2"]}, links=links)
    (tmp_path / "more.txt").write_text(text)
    with pytest.raises(ValueError, match="keeps the network that it started with"):
        review.add(tmp_path / "more.txt")
    assert review.add({"id": ["n3", "z1"]}) == 1
