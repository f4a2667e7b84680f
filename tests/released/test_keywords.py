"""The keyword arguments that releases took through **options, which no signature shows."""

import pandas as pd
import pytest

from pu_svm import PUSVC, Review, discover, fit_files, score_chunks

from released.usage import TABLE, S

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")
AS_TEXT = {
    "format": "csv", "encoding": "utf-16", "delimiter": "|", "decimal": ",", "header": True,
    "missing": ["gone"], "date_order": "dmy", "sheet": None,
}  # fmt: skip
ROWS = TABLE.assign(day="01/02/2020", mark=["known" if s else "open" for s in S])
PILE = ROWS[S == 0].drop(columns="mark")
ABOUT_THE_TABLE = {
    "roles": {"label": "mark", "id": "id", "ignored": ["d"]}, "positive_label": "known",
    "unlabeled_label": "open", "prepare": True, "drop_overlap": True, "seed": 1,
    "max_unlabeled": None, "scheduler": None, "verdict_column": "answer",
    "reviewed": PILE[:3][["id"]].assign(answer="no"),
}  # fmt: skip


def as_text(rows, folder):
    rows = rows.assign(a=rows["a"].where(rows.index % 50 != 7))
    path = folder / "rows.dat"
    rows.to_csv(path, sep="|", decimal=",", encoding="utf-16", na_rep="gone", index=False)
    return path, AS_TEXT


def as_workbook(rows, folder):
    with pd.ExcelWriter(folder / "rows.xlsx") as workbook:
        pd.DataFrame({"note": ["not this one"]}).to_excel(workbook, sheet_name="first")
        rows.to_excel(workbook, sheet_name="second", index=False)
    return folder / "rows.xlsx", {"sheet": "second"}


@pytest.fixture(params=[as_text, as_workbook])
def write(request, tmp_path):
    return lambda rows: request.param(rows, tmp_path)


def test_discover(write):
    path, reading = write(ROWS)
    found = discover(path, learner="svm", **ABOUT_THE_TABLE, **reading)
    assert (found.facts["n_positive"], found.facts["n_rejected"]) == (S.sum(), 3)
    assert [*found.model.get_feature_names_out()][:1] == ["a"]


def test_discover_on_a_sample():
    given = {"positive": TABLE[S == 1], "unlabeled": TABLE[S == 0], "learner": "svm"}
    assert discover(**given, max_unlabeled=80, prepare=False).facts["n_sampled"] == 80


def test_fit_files_and_score_chunks(write):
    path, reading = write(ROWS)
    model = fit_files(path, **ABOUT_THE_TABLE, **reading)
    assert model.positive_values == ["known"]
    assert sum(len(chunk["score"]) for chunk in score_chunks(model, path, **reading)) == len(S)


def test_a_review_and_rows_added_to_it(write):
    path, reading = write(ROWS)
    with Review.create(None, path, learner="svm", **ABOUT_THE_TABLE, **reading) as review:
        assert (review.status().n_known, review.status().n_rejected) == (S.sum(), 3)
        path, reading = write(PILE[:9].assign(id=[*"rstuvwxyz"], b=PILE["b"][:9] + 1))
        assert review.add(path, **reading) == 9


def test_the_papers_recipe_takes_the_estimators_options():
    assert PUSVC.paper(kernel="rbf", cv=3).get_params().items() >= {("kernel", "rbf"), ("cv", 3)}
