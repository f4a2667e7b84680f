"""Making one row of the records that are the same thing, and saving the rows."""

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.decisions import joined_notes
from pu_svm._app.dataset.identity import first_in_each
from pu_svm._app.dataset.roles import Column, id_names, names_with
from pu_svm._app.dataset.tool_notes import IMPORTED_NOTES
from pu_svm._app.features.encoders.terms import in_slices
from pu_svm._app.io import cells
from pu_svm._app.io.accessions import accession_of
from pu_svm._app.io.references import OWN_FIELDS, are_references, column_for
from pu_svm._app.review.file.contents import (
    Pairs,
    ReviewSettings,
    StoredRows,
    columns_in,
    save_contents,
)
from pu_svm._app.review.file.records import PLACEHOLDER, Origins, as_batch
from pu_svm._app.review.file.state import log_change
from pu_svm._app.review.file.store import Store
from pu_svm._app.review.words import learn_words
from pu_svm._base.types import Integers, Mask
from pu_svm.exceptions import InputError


def save_records(
    store: Store,
    action: str,
    settings: ReviewSettings,
    records: StoredRows,
    origins: Origins,
    by_rules: Origins,
    doubtful: Pairs,
) -> None:
    """Save the rows that `origins` makes of `records`, which are in the order of their places."""
    numbers = origins.records_at(records.places)
    positions = origins.positions[numbers]
    copies = np.flatnonzero(np.bincount(positions)[positions] > 1)
    columns = columns_in(settings)
    n_at_start = store.value("SELECT min(n_records) FROM changes") or len(origins.places)
    leads = numbers.searchsorted(origins.leads)
    rows = _fuse(records, positions, leads, copies, columns, is_later=numbers >= n_at_start)
    if rows.metadata["known"][origins.leads < n_at_start].all():
        raise InputError("every unlabeled row is a copy of a known positive")
    texts = names_with(columns, "text")
    words = learn_words(rows.table, texts) if texts else None
    doubtful = doubtful.between_rows(by_rules)
    save_contents(store, settings, origins, by_rules, doubtful, rows, records.take(copies), words)
    log_change(store, action, len(origins.places))


def _fuse(
    records: StoredRows,
    positions: Integers,
    leads: Integers,
    copies: Integers,
    columns: list[Column],
    is_later: Mask,
) -> StoredRows:
    """One row for each lead, which takes whatever it lacks from its duplicates.

    A reference takes the fullest abstract, and any other row the latest version under its id.
    `positions` has each record's row. `leads`, and `copies` for the records that share a row, are
    places in `records`. `is_later` marks those that were added after the start.
    """
    if not len(copies):
        return records.take(leads)
    names = records.table.column_names
    shared = records.table.take(copies)
    own_rows = positions[copies]
    is_paper = are_references(filter(None, names))
    current, ids = leads.copy(), id_names(columns)
    if ids and ids[0] in names and not is_paper:
        given = as_batch(shared.select(ids[:1])).id_array(ids[0])
        given = accession_of(given) if names_with(columns, "sequence") else given
        own_ids = given.to_numpy(zero_copy_only=False)
        is_version = (own_ids == own_ids[copies.searchsorted(leads[own_rows])]) & (own_ids != "")
        # The first pile's copy of a known positive is no later version of it.
        is_version &= is_later[copies] | ~records.metadata["known"][leads[own_rows]]
        np.maximum.at(current, own_rows[is_version], copies[is_version])
    is_duplicate = current[own_rows] != copies
    abstract = column_for("abstract", names) if is_paper else None
    fused = {}
    metadata = {name: values[leads] for name, values in records.metadata.items()}
    scored = current
    for name, column in zip(names, records.table.columns, strict=True):
        if name in (PLACEHOLDER, OWN_FIELDS) or pa.types.is_nested(column.type):
            fused[name] = column.take(current)
        elif name == IMPORTED_NOTES:
            fused[name] = _with_all_notes(column, leads, copies, own_rows)
        else:
            lengths = text_lengths(shared, name)
            lacking = -lengths if name == abstract else lengths == 0
            sources = leads.copy()
            sources[own_rows] = copies[first_in_each(own_rows, lacking, is_duplicate)]
            fused[name] = column.take(sources)
            if name == abstract:
                scored = sources
    if "first_margin" in metadata:  # A known row's margin is out of fold, so it stays.
        scored = np.where(metadata["known"], leads, scored)
        metadata["first_margin"] = records.metadata["first_margin"][scored]
    return StoredRows(pa.table(fused), metadata, records.features[current])


def _with_all_notes(
    column: pa.ChunkedArray, leads: Integers, copies: Integers, own_rows: Integers
) -> pa.Array:
    notes = column.take(leads).to_pylist()
    for row, own in zip(own_rows.tolist(), column.take(copies).to_pylist(), strict=True):
        notes[row] = joined_notes(notes[row] or "", own or "")
    return pa.array(notes, column.type)


def text_lengths(table: pa.Table, name: str) -> Integers:
    """The length of each cell's text. A word that stands for no value has none."""
    lengths = [np.empty(0, int)]
    for rows in in_slices(table.select([name])):
        codes, texts = as_batch(rows).text_codes(name)
        lengths.append(
            np.array([0 if cells.is_missing(text) else len(text) for text in texts])[codes]
        )
    return np.concatenate(lengths)


def abstract_lengths(table: pa.Table) -> Integers:
    name = column_for("abstract", table.column_names)
    return np.zeros(len(table), int) if name is None else text_lengths(table, name)
