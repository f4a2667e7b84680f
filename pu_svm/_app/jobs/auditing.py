"""An audit of a job's pile: the sheet of rows to check, and the model that follows its verdicts."""

import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.events import codes_by_place
from pu_svm._app.dataset.inputs import Rows, sources_of
from pu_svm._app.dataset.roles import id_name, listed_names, names_with
from pu_svm._app.dataset.sheets.answers import read_answers
from pu_svm._app.dataset.sheets.pile_lookup import PileLookup
from pu_svm._app.dataset.sheets.row_keys import ROW_KEY, row_hashes, spelled
from pu_svm._app.io.references import OWN_FIELDS
from pu_svm._app.jobs.ranking import BestRows, columns_for_keys, file_and_row
from pu_svm._app.jobs.scoring import kept_columns
from pu_svm._app.jobs.training import Training
from pu_svm._base.messages import count_of
from pu_svm._base.types import Integers
from pu_svm._base.words import BLANK, WORDS
from pu_svm.exceptions import InputError

VERDICT = "verdict"


def audit_sheet(rows: Dataset, places: Integers) -> pa.Table:
    """The held rows at `places`, with an empty verdict and no score that could sway it."""
    names = [column.name for column in rows.columns]
    vectors = {p for chunk in rows.open_chunks for n in chunk.nested for p in chunk.parts_of(n)}
    index = rows.open_chunks[0].index_names
    hidden = {OWN_FIELDS, *vectors, *index, *names_with(rows.columns, "label")}
    shown = [name for name in names if name not in hidden]
    keyed = columns_for_keys(rows)
    added = [VERDICT] if keyed is None else [VERDICT, ROW_KEY]
    titles = kept_columns(names, listed_names(rows.columns), shown, added)

    turns = np.argsort(places)
    in_order = BestRows(None)
    for chunk in rows.open_chunks:
        positions = chunk.positions_among(places[turns])
        drawn = chunk.where(positions >= 0)
        cells = {
            title: drawn.arrow(name) if drawn.has(name) else pa.nulls(len(drawn))
            for name, title in titles.items()
        }
        cells[VERDICT] = pa.array([""] * len(drawn), pa.string())
        if keyed is not None:
            cells[ROW_KEY] = spelled(row_hashes(drawn, keyed))
        in_order.add({"score": pa.array(-turns[positions[positions >= 0]]), **cells})
    cells = in_order.columns()
    del cells["score"]
    return pa.table(file_and_row(places, rows.pile.files) | cells)


def recounted(training: Training, sheets: Rows) -> Training:
    """With a copy of the model, which follows the verdicts on its last audit."""
    rows, estimator = training.seen, copy.copy(training.model.estimator)
    if not hasattr(estimator, "audit_"):
        raise InputError("there is no audit to count by: call audit first, and check its rows")
    id_column = id_name(rows.columns)
    lookup = PileLookup(rows.pile, rows.row_filter.labeler, id_column, rows.n_open)
    codes = codes_by_place(read_answers(sources_of(sheets, "sheet"), lookup, VERDICT))
    drawn = rows.places[estimator.audit_.rows].tolist()
    n_others = len(codes.keys() - set(drawn))
    if n_others:
        raise InputError(
            f"the sheet has verdicts on {count_of(n_others, 'row')} that the last audit did not"
            " draw, and only a random sample can count; pass other verdicts to discover as reviewed"
        )
    estimator.recount([WORDS[codes.get(place, BLANK)] for place in drawn])
    return replace(training, model=replace(training.model, estimator=estimator, fit_digest=""))
