"""An audit of a job's pile: the sheet of rows to check, and the model that follows its verdicts."""

import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.events import codes_by_place
from pu_svm._app.dataset.hints import nested_parts
from pu_svm._app.dataset.inputs import Rows, sources_of
from pu_svm._app.dataset.roles import id_name, names_with
from pu_svm._app.dataset.sheets.answers import read_answers
from pu_svm._app.dataset.sheets.column_names import ROW_KEY
from pu_svm._app.dataset.sheets.pile_lookup import PileLookup
from pu_svm._app.dataset.sheets.row_keys import spelled
from pu_svm._app.io.references import OWN_FIELDS
from pu_svm._app.jobs.listing import VERDICT, OwnColumns, file_and_row, joined
from pu_svm._app.jobs.training import Training
from pu_svm._base.messages import count_of
from pu_svm._base.types import Integers
from pu_svm._base.words import BLANK, WORDS
from pu_svm.exceptions import InputError


def audit_sheet(rows: Dataset, places: Integers) -> pa.Table:
    """The held rows at `places`, with an empty verdict and no score that could sway it."""
    hidden = {OWN_FIELDS, *rows.open_chunks[0].index_names, *names_with(rows.columns, "label")}
    hidden.update(*map(nested_parts, rows.open_chunks))
    shown = [column.name for column in rows.columns if column.name not in hidden]
    own = OwnColumns.of(rows, shown, added=[VERDICT])

    parts = [own.cells(chunk.where(np.isin(chunk.places, places))) for chunk in rows.open_chunks]
    as_drawn = np.searchsorted(np.sort(places), places)
    cells = {name: joined([part[name] for part in parts]).take(as_drawn) for name in parts[0]}
    sheet = file_and_row(places, rows.pile.files)
    sheet |= {title: cells[title] for title in own.titles.values()}
    sheet[VERDICT] = pa.repeat("", len(places))
    if own.keyed is not None:
        sheet[ROW_KEY] = spelled(cells[ROW_KEY].to_numpy())
    return pa.table(sheet)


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
