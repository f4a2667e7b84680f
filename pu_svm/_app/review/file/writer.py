"""Writing a review's rows, each made from the records that are the same thing."""

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.identity.sets import first_in_each
from pu_svm._app.io import cells
from pu_svm._app.io.references import OWN_FIELDS, are_references, column_for
from pu_svm._app.review.file.contents import Pairs, ReviewSettings, StoredRows, save_contents
from pu_svm._app.review.file.records import PLACEHOLDER, Origins, as_batch
from pu_svm._app.review.file.state import log_change
from pu_svm._app.review.file.store import Store
from pu_svm._app.review.ranking.words import learn_words
from pu_svm._base.types import Integers
from pu_svm.exceptions import InputError


def text_lengths(cells_of: pa.Table, name: str) -> Integers:
    """The length of each cell's text. A word that stands for no value has none."""
    codes, texts = as_batch(cells_of.select([name])).text_codes(name)
    return np.array([0 if cells.is_missing(text) else len(text) for text in texts], int)[codes]


def abstract_lengths(table: pa.Table) -> Integers:
    name = column_for("abstract", table.column_names)
    return np.zeros(len(table), int) if name is None else text_lengths(table, name)


def _fuse(
    records: StoredRows, positions: Integers, leads: Integers, copies: Integers
) -> StoredRows:
    """One row for each lead. A reference takes the fullest abstract, and whatever its lead lacks.

    `positions` has each record's row. `leads`, and `copies` for the records that share a row, are
    places in `records`.
    """
    rows, names = records.take(leads), records.table.column_names
    if not len(copies) or not are_references(filter(None, names)):
        return rows
    shared, own_rows = records.table.take(copies), positions[copies]
    is_duplicate, abstract = leads[own_rows] != copies, column_for("abstract", names)
    fused, metadata = dict(zip(names, rows.table.columns, strict=True)), dict(rows.metadata)
    for name in names:
        if name in (PLACEHOLDER, OWN_FIELDS) or pa.types.is_nested(fused[name].type):
            continue
        lengths = text_lengths(shared, name)
        best = first_in_each(own_rows, -lengths if name == abstract else lengths == 0, is_duplicate)
        sources = leads.copy()
        sources[own_rows] = copies[best]
        if not np.array_equal(sources, leads):
            fused[name] = records.table[name].take(sources)
        if (
            name == abstract and "first_margin" in metadata
        ):  # a known row's is out of fold, and stays
            fullest = np.where(metadata["known"], leads, sources)
            metadata["first_margin"] = records.metadata["first_margin"][fullest]
    return StoredRows(pa.table(fused), metadata, rows.features)


def save_records(
    store: Store,
    action: str,
    settings: ReviewSettings,
    records: StoredRows,
    origins: Origins,
    doubtful: Pairs,
) -> None:
    """Save the rows that `origins` makes of `records`, which are in the order of their places."""
    numbers = origins.places.searchsorted(records.places)
    positions = origins.positions[numbers]
    copies = np.flatnonzero(np.bincount(positions)[positions] > 1)
    rows = _fuse(records, positions, numbers.searchsorted(origins.leads), copies)
    n_at_start = store.value("SELECT min(n_records) FROM changes") or len(origins.places)
    if rows.metadata["known"][origins.leads < n_at_start].all():
        raise InputError("every unlabeled row is a copy of a known positive")
    words = None
    if texts := [name for name, role in settings["roles"] if role == "text"]:
        batch = as_batch(rows.table)
        words = learn_words([batch.text_array(name) for name in texts])
    # One line will do for two rows, however many of their records look alike.
    keys = origins.pair_keys(doubtful.first, doubtful.second)
    doubtful = doubtful.take((keys >= 0) & (first_in_each(keys) == np.arange(len(keys))))
    save_contents(store, settings, origins, doubtful, rows, records.take(copies), words)
    log_change(store, action, len(origins.places))
