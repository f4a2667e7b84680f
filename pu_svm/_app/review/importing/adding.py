"""Adding a later search to a review."""

from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.events import Event
from pu_svm._app.dataset.id_lists import is_list_of_ids
from pu_svm._app.dataset.identity import EXACT_COPY, Identity
from pu_svm._app.dataset.inputs import Given
from pu_svm._app.dataset.overlap import find_overlap
from pu_svm._app.dataset.roles import id_names, name_with, names_with
from pu_svm._app.dataset.sheets.row_keys import key_columns, row_hashes
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.columns import is_text
from pu_svm._app.io.numbers import guess_decimal
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.jobs.file_model import open_for
from pu_svm._app.review.file.contents import Contents, Pairs, ReviewSettings, StoredRows
from pu_svm._app.review.file.records import Origins, as_batch
from pu_svm._app.review.file.state import State
from pu_svm._app.review.importing.earlier_verdicts import take_decisions
from pu_svm._app.review.importing.new_records import (
    as_read,
    check_size,
    file_names,
    read_records,
    save_later,
    warn_of_doubtful,
    with_doubtful,
)
from pu_svm._app.review.importing.refilling import fill_in
from pu_svm._app.review.reviewers import reviewer_name
from pu_svm._base.messages import quote, quote_some, warn
from pu_svm.exceptions import InputError


def add(state: State, sources: Sequence[Given], options: ReadOptions) -> int:
    """Add a later search. Gives the number of rows that were new. Call it inside `writing`."""
    n_rows = state.contents.n_rows
    chunks = _read_later_search(sources, options, state.contents)
    settings = _later_settings(state.contents, chunks)
    repeats, new = fill_in(state, chunks, settings)
    if new:
        _add_records(state, new, settings)
    take_decisions(state, [*repeats, *new])
    return state.contents.n_rows - n_rows


def _read_later_search(
    sources: Sequence[Given], options: ReadOptions, contents: Contents
) -> list[Batch]:
    preparation, n_files = contents.preparation, len(contents.origins.files)
    chunks = []
    for file in open_for(preparation, sources, options):
        for number, rows in enumerate(file.chunks()):
            if number == 0:
                _check_are_rows(rows, contents)
            chunks.append(replace(_aligned(rows, preparation), file_index=n_files + file.index))
    if not chunks:
        raise InputError("the input has no rows")
    label = name_with(preparation.columns, "label")
    if label and any(rows.has(label) for rows in chunks):
        warn(f"the labels in {quote(label)} are not taken from added rows; record them as verdicts")
    return chunks


def _check_are_rows(rows: Batch, contents: Contents) -> None:
    node = name_with(contents.columns, "node")
    if node and not rows.has(node) and _has_several_fields(rows):
        raise InputError(
            f"{rows.file}: has no column {quote(node)} that names nodes. Links cannot be added, as"
            " a review keeps the network that it started with. Start another with all the links,"
            " and give it this review's log as --reviewed"
        )
    if len(rows.columns) == 1 and is_list_of_ids(
        rows, as_batch(contents.records.table), contents.columns
    ):
        raise InputError(
            f"{rows.file}: is a list of ids, and only whole rows can be added. To mark rows of the"
            " review as positive, record them: make a sheet with their ids, under the name of the"
            " id column, and yes in a column 'verdict'"
        )


def _has_several_fields(rows: Batch) -> bool:
    """Links that are written with spaces are read as one column of text."""
    if len(rows.columns) != 1:
        return True
    return all(len(line.split()) > 1 for line in rows.texts(next(iter(rows.columns))))


def _with_blanks(rows: Batch, names: Sequence[str]) -> Batch:
    blanks = {name: pa.nulls(len(rows), pa.string()) for name in names if not rows.has(name)}
    return replace(rows, columns=rows.columns | blanks)


def _aligned(rows: Batch, preparation: Preparation) -> Batch:
    """Another database may export no abstracts, or no keywords. Those are left blank."""
    rows = preparation.align(rows)
    texts = names_with(preparation.columns, "text")
    lacking = [name for name in texts if not rows.has(name)]
    if lacking == texts:
        return rows  # With none of the texts it is the wrong file, which the preparation will say.
    starts_the_file = len(rows) > 0 and rows.row[0] == 1
    if lacking and starts_the_file:
        warn(f"{rows.file}: has no column {quote_some(lacking)}, so it is blank in these rows")
    return _with_blanks(rows, lacking)


def _later_settings(contents: Contents, chunks: Sequence[Batch]) -> ReviewSettings:
    """With the words for no value and the decimal mark by which the cells will be read."""
    missing = list(dict.fromkeys([*contents.settings["missing"], *chunks[0].missing]))
    decimal = contents.settings.get("decimal")
    if decimal is None:  # Earlier releases did not note it.
        table, numbers = contents.records.table, names_with(contents.columns, "feature")
        texts = [n for n in numbers if n in table.column_names and is_text(table[n].type)]
        decimal = guess_decimal(table.select(texts), presume_point=False) or chunks[0].decimal
    return contents.settings | {"missing": missing, "decimal": decimal or "."}


def _add_records(state: State, chunks: Sequence[Batch], settings: ReviewSettings) -> None:
    contents = state.contents
    check_size(len(contents.origins.places) + sum(map(len, chunks)))
    new = read_records(chunks, contents.preparation, settings["decimal"], contents.first_fit)
    records = contents.records_as_read().followed_by(new)
    by_rules, doubtful = _later_origins(contents, records, chunks, settings)
    n_doubtful = len(contents.doubtful.first)
    save_later(state, "add", records, by_rules, doubtful, settings)
    state.log([_addition(state, chunks, len(by_rules.places))])
    warn_of_doubtful(len(state.contents.doubtful.first) - n_doubtful)


def _addition(state: State, chunks: Sequence[Batch], n_records: int) -> Event:
    """With what lets another copy of the review check that it added the same files."""
    keys, place = state.contents.keys, int(chunks[0].places[0])
    files: dict[str, int] = {}
    for rows in chunks:
        tag = keys.tags[rows.file_index]
        hashes = row_hashes(rows, key_columns([*rows.columns], None))
        files[tag] = crc32(hashes.data, files.get(tag, 0))
    return keys.addition(place)._replace(
        reviewer=reviewer_name(None),
        detail={"files": files, "records": [n_records - sum(map(len, chunks)), n_records]},
    )


def _later_origins(
    contents: Contents, records: StoredRows, chunks: Sequence[Batch], settings: ReviewSettings
) -> tuple[Origins, Pairs]:
    """`records` end with those of `chunks`. Only these are placed, so splits and merges stand."""
    before, preparation = contents.by_rules, contents.preparation
    n_new = sum(map(len, chunks))
    places = np.append(before.places, records.places[-n_new:])
    origins = replace(before, files=file_names(before.files, chunks), places=places)
    # Where rows are equal by chance, each matches one new record, however often it was added.
    origins, (exact,) = origins.with_rules([EXACT_COPY])
    exact_copies = before.places[before.is_duplicate & (before.rules == exact)]
    compared = np.flatnonzero(~np.isin(records.places, exact_copies))
    numbers = places.searchsorted(records.places[compared])
    n_old = len(compared) - n_new

    earlier = as_read(records.table.take(compared[:n_old]), settings)
    ids = id_names(preparation.columns)
    known = records.metadata["known"][compared]
    every = [earlier, *(_with_blanks(rows, ids) for rows in chunks)]
    identity = Identity.of(
        preparation.columns,
        every,
        merges=not settings["case_control"],
        drop_overlap=settings["drop_overlap"],
    )
    features = records.metadata["fingerprint"][compared] if preparation.takes_matrix else None
    # The file keeps no cells of a matrix, so its rows are known again by their fingerprints alone.
    positives = [earlier.take(known[:n_old])] if known.any() and features is None else []
    overlap = find_overlap(
        identity,
        positives,
        lambda function: map(function, every[1:]),
        n_new,
        as_papers=False,
        warns_of_ids=False,
    )
    same = identity.same_rows(every, known, overlap, n_old, features)

    parents = np.append(before.parents, numbers[same.first[n_old:]])
    origins, rules = origins.with_rules(same.rules[n_old:])
    origins = replace(origins, parents=parents, rules=np.append(before.rules, rules))
    links = [link for link in same.doubtful if max(link.first, link.second) >= n_old]
    origins, doubtful = with_doubtful(origins, links, numbers)
    return origins, contents.doubtful.followed_by(doubtful)
