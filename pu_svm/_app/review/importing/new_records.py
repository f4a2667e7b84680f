"""From the rows of input files to records as a review keeps them, at the start and later."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from pu_svm._app.dataset.decisions import without_decisions
from pu_svm._app.dataset.fingerprints import fingerprints
from pu_svm._app.dataset.papers import Link
from pu_svm._app.dataset.roles import id_names, names_with
from pu_svm._app.dataset.schema import text_columns
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.cells import DATE, is_number
from pu_svm._app.io.columns import is_text
from pu_svm._app.io.references import are_references
from pu_svm._app.review.file.contents import Contents, Pairs, ReviewSettings, StoredRows
from pu_svm._app.review.file.records import Origins, as_batch, own_columns, stack_tables
from pu_svm._app.review.file.state import State
from pu_svm._app.review.fusing import save_records, text_lengths
from pu_svm._app.review.merging import after_events
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of, warn
from pu_svm._base.types import Floats, Integers, Matrix
from pu_svm._pu.result import PUResult
from pu_svm.exceptions import InputError

MOST_RECORDS = 20_000_000
_OTHER_MARK = str.maketrans(".,", ",.")


def check_size(n_records: int) -> None:
    if n_records > MOST_RECORDS:
        raise InputError(f"a review holds at most {MOST_RECORDS:,} rows; review the top of a list")


def read_records(
    chunks: Sequence[Batch], preparation: Preparation, decimal: str, first: PUResult | None = None
) -> StoredRows:
    """Unlabeled records. `first`, the result of the first fit, scores those it has not seen."""
    features, margins = features_of(chunks, preparation, first)
    places = stack([rows.places for rows in chunks])
    metadata = {"known": np.zeros(len(places), bool), "place": places}
    if margins is not None:
        metadata["first_margin"] = margins
    if preparation.takes_matrix:  # It has no cells by which to know a row again.
        metadata["fingerprint"] = stack([fingerprints(rows, ()) for rows in chunks])
    return StoredRows(cells_of(chunks, preparation, decimal), metadata, features)


def features_of(
    chunks: Sequence[Batch], preparation: Preparation, first: PUResult | None
) -> tuple[Matrix, Floats | None]:
    """The features, and the margins of the first fit if there was one."""
    # Words come last, and the review has its own features for them.
    width = preparation.width - sum(len(s.features) for s in preparation.spans if s.kind == "words")
    features, margins = [], []
    for rows in chunks:
        X = preparation.transform(rows)[0] if width or first else np.empty((len(rows), 0))
        features.append(sparse.csr_matrix(X[:, :width], dtype=np.float32))
        if first:
            margins.append(first.ranking_margin(X))
    return stack(features), stack(margins) if margins else None


def cells_of(chunks: Sequence[Batch], preparation: Preparation, decimal: str) -> pa.Table:
    # Labels and other tools' decisions would sway a reader, and pandas' unnamed index says nothing.
    unnamed = {name for rows in chunks for name in rows.index_names if name.startswith("__index")}
    left_out = unnamed.difference(id_names(preparation.columns))
    left_out.update(names_with(preparation.columns, "label"))
    numbers = [c.name for c in preparation.columns if c.role == "feature" and DATE not in c.unit]
    shown = (_with_mark(without_decisions(rows), numbers, decimal) for rows in chunks)
    return stack_tables([own_columns(rows, left_out) for rows in shown])


def _with_mark(rows: Batch, numbers: Sequence[str], decimal: str) -> Batch:
    """A column holds the numbers of all the review's files, so they share one decimal mark."""
    if decimal == (rows.decimal or ".") == ".":
        return rows
    parts = {part for whole in rows.nested for part in rows.parts_of(whole)}
    swapped = {}
    for name in [name for name in numbers if name in rows.columns and name not in parts]:
        own_mark = rows.decimal if is_text(rows.columns[name].type) else "."
        if own_mark not in (None, decimal):
            codes, texts = rows.text_codes(name)
            texts = [text.translate(_OTHER_MARK) if is_number(text) else text for text in texts]
            swapped[name] = pa.array(texts, pa.string()).take(codes)
    return replace(rows, columns=rows.columns | swapped)


def file_names(earlier: list[str], chunks: Sequence[Batch]) -> list[str]:
    """Next month's search may be saved under last month's name, so a name can get a number."""
    by_index = {rows.file_index: rows.file for rows in chunks}
    names = dict.fromkeys(earlier)
    for index in range(len(earlier), max(by_index) + 1):
        unique = name = by_index.get(index, "")
        number = 1
        while unique in names:
            number += 1
            unique = f"{name} ({number})"
        names[unique] = None
    return list(names)


def with_doubtful(
    origins: Origins, links: Sequence[Link], numbers: Integers
) -> tuple[Origins, Pairs]:
    origins, rules = origins.with_rules([link.rule for link in links])
    first, second = [link.first for link in links], [link.second for link in links]
    return origins, Pairs(numbers[first], numbers[second], rules)


def warn_of_doubtful(n_doubtful: int) -> None:
    if n_doubtful:
        warn(
            f"kept {count_of(n_doubtful, 'pair')} of similar records apart;"
            " `pu-svm review duplicates --doubtful` lists them"
        )


def as_read(table: pa.Table, settings: ReviewSettings) -> Batch:
    return replace(as_batch(table), decimal=settings["decimal"], missing=tuple(settings["missing"]))


def save_later(
    state: State,
    action: str,
    records: StoredRows,
    by_rules: Origins,
    doubtful: Pairs,
    settings: ReviewSettings,
) -> None:
    """Save the rows of a review whose records have grown. Its splits and merges stand."""
    settings = settings | {"roles": _later_roles(state.contents, records)}
    origins = after_events(state, by_rules, records)
    save_records(state.store, action, settings, records, origins, by_rules, doubtful)
    state.catch_up()


def _later_roles(contents: Contents, records: StoredRows) -> list[list[str]]:
    """A later search may bring the first abstracts or keywords, which are then learnt from too."""
    roles = {column.name: column.role for column in contents.columns}
    before = contents.records
    given = {column.name for column in contents.preparation.columns if column.basis == "given"}
    names = [name for name in records.table.column_names if name]
    if "text" in roles.values() and are_references(names):
        for name in text_columns([as_batch(records.table)], names):
            if name in given:
                continue
            had_text = name in before.names and text_lengths(before.table, name).any()
            if not had_text and text_lengths(records.table, name).any():
                roles[name] = "text"
    return [[name, role] for name, role in roles.items()]
