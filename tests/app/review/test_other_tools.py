"""What people decided and typed in Rayyan and ASReview arrives whole, from each format."""

import html
import json
import textwrap
from pathlib import Path

import pandas as pd
import pytest

from pu_svm import Review

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")

TITLES = [f"Moss on wall number {k} in {['rain', 'shade', 'frost'][k % 3]}" for k in range(12)]
NAME = 'Zoë "Z" {O|Neil}, Jr'
TYPED = r'n < 9 | "a" {b} 50% $x_1$ C:\new #{c} ASReview_relevant | USER-NOTES: é 🐝 | "a"'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ruby(text):
    return json.dumps(text, ensure_ascii=False).replace("#{", r"\#{")


def ris(notes, name="a.ris"):
    notes = [*notes, *[""] * len(TITLES)]
    form = "TY  - JOUR\nTI  - {}\nDO  - 10.5555/{}\nN1  - {}\nER  - \n\n"
    Path(name).write_text("".join(map(form.format, TITLES, range(99), notes)), "utf-8")
    return name


def bib(notes):
    notes = [*notes, *[""] * len(TITLES)]
    form = "@article{{rayyan-1,\n  title={{{}}},\n  note={{{}}}\n}}\n\n"
    Path("a.bib").write_text("".join(map(form.format, TITLES, notes)), "utf-8")
    return "a.bib"


def enw(notes):
    notes = [*notes, *[""] * len(TITLES)]
    form = "%0 Journal Article\n%T {}\n%Z {}\n%M rayyan-1\n\n"
    Path("a.enw").write_text("".join(map(form.format, TITLES, notes)), "utf-8")
    return "a.enw"


def table(notes=(), name="a.csv", **more):
    filled = {
        key: pd.Series(cells, dtype=object) for key, cells in {"notes": notes, **more}.items()
    }
    frame = pd.DataFrame({"title": pd.Series(TITLES), "abstract": "Spores.", **filled})
    frame.to_csv(name, sep="\t" if name.endswith("tsv") else ",")
    return name


def zotero_bib(notes):
    signs = {"{": r"\{", "}": r"\}", "\\": r"{\textbackslash}", "|": r"{\textbar}", "$": r"\$"}
    signs |= {">": r"{\textgreater}", "<": r"{\textless}", "_": r"\_", "%": r"\%", "#": r"\#"}
    return bib([note.translate(str.maketrans(signs)) for note in notes])


FORMS = {
    "RIS": ris,
    "BibTeX": bib,
    "EndNote": enw,
    "CSV": table,
    "wrapped": lambda notes: ris(["\n ".join(textwrap.wrap(note, 45, **WHOLE)) for note in notes]),
    "Zotero's RIS": lambda notes: ris([f"<p>{html.escape(note)}</p>" for note in notes]),
    "Zotero's BibTeX": zotero_bib,
    "ASReview 1's CSV": lambda notes: table([repr([note]) for note in notes]),
}
WHOLE = {"break_on_hyphens": False, "break_long_words": False}


def start(*files, path=None):
    review = Review.create(path, unlabeled=list(files), query="moss")
    rows = pd.DataFrame(review.export("all").to_pydict()).sort_values(["file", "row"])
    return review, rows.reset_index()


@pytest.mark.parametrize("form", FORMS)
def test_rayyans_work_arrives_whole(form):
    note = (
        f'Cited By: 3 | RAYYAN-INCLUSION: {{{ruby(NAME)}=>"Excluded", "Bo " => "Excluded"}}'
        " | RAYYAN-LABELS: a|b,&amp;gt;1 organ"
        " | RAYYAN-EXCLUSION-REASONS: wrong drug,n < 1,000,mice, or rats"
        f' | USER-NOTES: {{{ruby(NAME)}=>[{ruby(TYPED)}, "two\\nlines"], "Cy"=>["?"]}}'
    )
    review, rows = start(FORMS[form]([note]))
    reason = "mice, or rats; n < 1,000; wrong drug"
    log = {one["verdict_reviewer"]: one for one in review.export("log").to_pylist()}
    said = {name: (one["verdict_note"], one["exclusion_reason"]) for name, one in log.items()}
    assert said == {NAME: (f"{TYPED}; two\nlines", reason), "Bo": ("", reason)}
    assert review.flow()["excluded_by_reason"] == {reason: 1}
    assert rows.imported_notes[0] == (
        "labels: a|b,>1 organ | exclusion reasons: wrong drug,n < 1,000,mice, or rats"
        f" | {NAME}: {TYPED}; two lines | Cy: ?"
    )
    kept = rows.notes[0] if "notes" in rows else rows.ris[0].partition("N1  - ")[2]
    assert kept == "Cited By: 3"


def test_rayyans_reasons_count_once_in_either_order_and_stay_with_their_round():
    no = 'RAYYAN-INCLUSION: {"Ann"=>"Excluded"}'
    notes = [f"{no} | RAYYAN-EXCLUSION-REASONS: {given}" for given in ("a,B", "B,a", "2", "None")]
    review, _ = start(ris([*notes, f"{notes[0]} | {no}", f"{notes[0]}\nASReview_not_seen"]))
    assert review.flow()["excluded_by_reason"] == {"a; B": 3, "reason 2": 1, "None": 1}
    assert review.flow()["excluded"] == 6


@pytest.mark.parametrize(
    "field",
    [
        'USER-NOTES: {"Ann"=>["a "quokka" here"]}',
        'USER-NOTES: {"Ann"=>["cut short at quokka',
        "USER-NOTES: quokka",
        'RAYYAN-INCLUSION: {"Ann"=>"quokka"}',
        "RAYYAN-NEW-FIELD: quokka",
    ],
)
def test_what_cannot_be_taken_apart_is_kept_and_not_shown(field):
    review, rows = start(ris([field]))
    assert "quokka" in rows.imported_notes[0]
    assert "quokka" not in str(review.next(12).to_pylist())


def asreview_ris():
    fields = {"note": TYPED, "tag_design_RCT": 1, "tag_design_mice": 0, "user_name": NAME}
    first = [f"asreview_{name}: {json.dumps(value)}" for name, value in fields.items()]
    notes = [
        ["ASReview_relevant", *first, "ASReview_prior"],
        ["ASReview_irrelevant", 'asreview_note: "?"', 'asreview_user_email: "bo@example.org"'],
        ["ASReview_not_seen", "ASReview_validate_relevant"],
    ]
    return ["\nN1  - ".join(own) for own in notes]


@pytest.mark.parametrize("form", ["RIS", "EndNote's RIS", "a.csv", "a.tsv"])
def test_asreviews_work_arrives_whole(form):
    if "RIS" in form:
        between = "\nN1  - " if form == "RIS" else "\n"
        pile = ris([note.replace("\nN1  - ", between) for note in asreview_ris()])
    else:
        pile = table(
            name=form,
            asreview_label=[1, 0],
            asreview_note=[TYPED, "?"],
            asreview_tag_design_RCT=[1, 0],
            asreview_user_name=[NAME],
            asreview_user_email=["z@example.org", "bo@example.org"],
        )
    review, rows = start(pile)
    assert list(rows.verdict[:3]) == ["yes", "no", ""]
    assert list(rows.verdict_reviewer[:2]) == [NAME, "bo@example.org"]
    assert list(rows.verdict_note[:2]) == [TYPED, "?"]
    assert list(rows.imported_notes[:3]) == [f"{TYPED} | labels: design_RCT", "?", ""]
    assert "asreview" not in str(review.next(12).to_pylist()).lower()


@pytest.mark.parametrize("label", ["included", "label_included", "final_included"])
def test_asreview_1_keeps_the_inputs_name_for_labels_and_each_rounds_notes(label):
    notes = {"exported_notes_1": ["first"], "exported_notes_2": ["second"]}
    pile = table(**{label: [1, 0, -1]}, **notes, asreview_prior=[1], asreview_ranking=range(12))
    review, rows = start(pile)
    assert (review.flow()["imported"], list(rows.verdict[:3])) == (
        {"ASReview": 2},
        ["yes", "no", ""],
    )
    assert (rows.verdict_note[0], rows.imported_notes[0]) == ("second", "first | second")


def test_two_peoples_exports_that_name_nobody_keep_their_conflicts():
    yes, no = "ASReview_relevant", "ASReview_irrelevant"
    files = ris([yes, no, no, no], "ann.ris"), ris([yes, yes, no, no], "bob.ris")
    review, _ = start(*files)
    review.add("ann.ris")
    assert (sorted(review.flow()["screeners"]), review.flow()["conflicts"]) == (list(files), 1)
    review, _ = start(ris([yes, no], "early.ris"), "ann.ris")
    assert (len(review.flow()["screeners"]), review.flow()["conflicts"]) == (1, 0)


@pytest.mark.parametrize("export", ["all.ris", "all.csv"])
def test_what_was_typed_survives_a_second_round(run, export):
    note = f'RAYYAN-INCLUSION: {{"Ann"=>"Included"}} | USER-NOTES: {{"Ann"=>[{ruby(TYPED)}]}}'
    start(ris([f"{note} | RAYYAN-LABELS: zebra"]), path="w")
    run(f"export w --all -o {export}")
    review, rows = start(export)
    assert f"Ann: {TYPED} | labels: zebra" in "".join(rows.imported_notes)
    assert (review.flow()["imported"], set(rows.verdict)) == ({}, {""})
    assert "zebra" not in str(review.next(12).to_pylist())


def test_the_log_brings_the_decisions_into_another_review(run):
    note = (
        f'RAYYAN-INCLUSION: {{{ruby(NAME)}=>"Excluded"}} | RAYYAN-EXCLUSION-REASONS: n < 10,mice'
        f" | USER-NOTES: {{{ruby(NAME)}=>[{ruby(TYPED)}]}}"
    )
    start(ris([note]), path="w")
    run("export w --log -o log.csv")
    review = Review.create(None, unlabeled=ris([]), reviewed="log.csv", query="moss")
    (line,) = review.export("log").to_pylist()
    said = line["verdict_reviewer"], line["verdict_note"], line["exclusion_reason"]
    assert said == (NAME, TYPED, "mice; n < 10")
