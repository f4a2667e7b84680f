"""Putting rows into a review: the first ones, and those of later searches."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from pu_svm._base.matrices import stack
from pu_svm._dataset.dataset import Dataset
from pu_svm._dataset.for_review import hashes_and_sets
from pu_svm._dataset.hashing import fingerprints
from pu_svm._dataset.roles import FEATURE_ROLES, name_with, names_with
from pu_svm._features.preparation import Preparation
from pu_svm._io.batch import Batch
from pu_svm._io.data_file import open_files
from pu_svm._io.frames import typed_batch
from pu_svm._io.messages import count_of, quote, quote_some, warn
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.references import column_for
from pu_svm._review.duplicates import first_of_each_record
from pu_svm._review.file.contents import NO_PAIRS, Contents, Rows, save_object
from pu_svm._review.file.records import PLACEHOLDER, Origins, own_columns, stack_tables
from pu_svm._review.file.store import Store
from pu_svm._review.merging import save_records
from pu_svm._workflow.training import fit_rows, prepare
from pu_svm.exceptions import FewLabelsWarning, InputError, SmallSampleWarning

MOST_ROWS = 20_000_000
# With fewer known positives there is no first fit, and the review's own ranker starts alone.
LEAST_FOR_A_FIT, LEAST_FOR_A_FIT_TO_TEXT = 10, 30


def _read(chunks: Sequence[Batch], preparation: Preparation, result: Any = None) -> Rows:
    """`result`, of the first fit, scores rows that it has not seen."""
    if sum(map(len, chunks)) > MOST_ROWS:
        raise InputError(f"a review holds at most {MOST_ROWS:,} rows; review the top of a list")
    # Words come last, and the review has its own features for them.
    width = preparation.width - sum(len(s.features) for s in preparation.spans if s.kind == "words")
    features, margins = [], []
    for rows in chunks:
        needed = width or result is not None
        X = preparation.transform(rows)[0] if needed else np.empty((len(rows), 0))
        features.append(sparse.csr_matrix(X[:, :width], dtype=np.float32))
        if result is not None:
            margins.append(result.ranking_margin(X))
    marks = {
        "known": np.zeros(sum(map(len, chunks)), bool),
        "place": stack([rows.places for rows in chunks]),
        "fingerprint": stack([fingerprints(rows, preparation.columns) for rows in chunks]),
    }
    marks |= {"first_margin": stack(margins)} if margins else {}
    # Labels would sway a reader, and an index that pandas left unnamed says nothing.
    left_out = names_with(preparation.columns, "label")
    ids = names_with(preparation.columns, "id")
    unnamed = {name for rows in chunks for name in rows.index_names if name.startswith("__index")}
    table = stack_tables(
        [own_columns(rows, [*left_out, *unnamed.difference(ids)]) for rows in chunks]
    )
    return Rows(table, marks, stack(features))


def _firsts(
    rows: Rows,
    preparation: Preparation,
    case_control: bool,
    n_old: int = 0,
    copy_sets: np.ndarray | None = None,
) -> np.ndarray:
    """For each row, the one that stands for it: a known positive, or else the fullest copy."""
    if case_control:  # the pile is a sample of the population, and must stay whole
        return np.arange(len(rows.places))
    columns = preparation.columns
    whole = typed_batch("", rows.table.drop_columns(PLACEHOLDER), 1)
    texts = (whole.text_array(name) for name in names_with(columns, "text"))
    n_blank = sum(
        (pc.equal(text, "").to_numpy(zero_copy_only=False) for text in texts), 0 * rows.places
    )
    is_new = np.arange(len(n_blank)) >= n_old
    order = np.lexsort([n_blank, is_new, ~rows.marks["known"]])
    sets = None if copy_sets is None else copy_sets[order]
    fingerprints = rows.marks["fingerprint"][order]
    firsts = first_of_each_record(whole.take(order), fingerprints, columns, is_new[order], sets)
    return order[firsts][np.argsort(order)]


def _can_fit(rows: Dataset) -> bool:
    has_only_text = names_with(rows.columns, *FEATURE_ROLES) == names_with(rows.columns, "text")
    is_text = has_only_text and name_with(rows.columns, "text") is not None
    groups = np.arange(len(rows.labeled)) if (given := rows.groups()) is None else given
    least = min(len(np.unique(groups[which])) for which in (rows.labeled, rows.is_open))
    return least >= (LEAST_FOR_A_FIT_TO_TEXT if is_text else LEAST_FOR_A_FIT)


def start(store: Store, gathered: Dataset, estimator: Any, frames: str | None) -> np.ndarray:
    """Fill a new store. Gives each of the review's rows' verdict from the input: 1, -1 or 0."""
    with warnings.catch_warnings():
        for about_the_count in (FewLabelsWarning, SmallSampleWarning):  # the review has its own
            warnings.simplefilter("ignore", about_the_count)
        training = fit_rows(gathered, estimator) if _can_fit(gathered) else None
    if name := name_with(gathered.columns, "weight"):
        warn(f"a review counts rows: the weights in {quote(name)} shape only its first ranking")
    preparation = training.model.preparation if training else prepare(gathered)[0]
    rows = _read(gathered.chunks, preparation)
    rows = rows.take(np.argsort(rows.places))
    rows.marks["known"] = gathered.labeled
    first_count = None
    if training:
        rows.marks["first_margin"] = training.margins
        if (result := training.model.estimator.result_).has_prior:
            counts = np.array([result.counted().n_hidden, *result.n_hidden_interval])
            total = result.sample.weights[result.sample.unknown].sum()
            first_count = dict(
                zip(("share", "low", "high"), (counts / total).tolist(), strict=True)
            )

    # Two texts are hardly equal by chance, as two rows of a few coarse columns can be.
    sets = None if names_with(preparation.columns, "text") else hashes_and_sets(gathered)[1]
    firsts = _firsts(rows, preparation, gathered.inputs.case_control, copy_sets=sets)
    kept = np.flatnonzero(firsts == np.arange(len(firsts)))
    if gathered.labeled[kept].all():
        raise InputError("every unlabeled row is a copy of a known positive")
    _warn_of_duplicates(len(firsts) - len(kept), preparation)
    files, rules = _file_names([], gathered.chunks), np.zeros(len(firsts), np.int8)
    origins = Origins(files, rows.places, kept.searchsorted(firsts), kept, rules, ["same record"])
    settings = {
        "roles": [[column.name, column.role] for column in preparation.columns],
        "seed": gathered.inputs.seed,
        "case_control": gathered.inputs.case_control,
        "frames": frames,
        "first_count": first_count,
        "n_overlap_dropped": gathered.n_merged,
        "query": "",
        "merged_after": [],
        "imported": {},
    }
    save_object(store, "preparation", preparation)
    save_object(store, "estimator", training and training.model.estimator)
    save_records(store, "add", settings, rows, origins, NO_PAIRS)
    return np.sign(np.bincount(origins.positions, gathered.reviewed))


def _with_all_texts(rows: Batch, preparation: Preparation) -> Batch:
    """Another database may export no keywords, or call its abstract otherwise."""
    rows, texts = preparation.align(rows), names_with(preparation.columns, "text")
    own = {
        name: name if rows.has(name) else column_for(name.lower(), rows.columns) for name in texts
    }
    if not any(own.values()) or all(map(rows.has, texts)):
        return rows
    if lacking := [name for name in texts if not own[name]]:
        warn(f"{rows.file}: has no column {quote_some(lacking)}, so it is blank in these rows")
    blank = pa.nulls(len(rows), pa.string())
    others = {name: column for name, column in rows.columns.items() if name not in own.values()}
    found = {name: rows.arrow(source) if source else blank for name, source in own.items()}
    return replace(rows, columns=others | found)


def add(store: Store, contents: Contents, sources: Sequence[Any], options: ReadOptions) -> int:
    """Gives the number of rows that were new."""
    preparation, before = contents.preparation, contents.origins
    names = tuple(column.name for column in preparation.columns if preparation.named)
    chunks = [
        replace(_with_all_texts(rows, preparation), file_index=len(before.files) + file.index)
        for file in open_files(sources, replace(options, known_names=names))
        for rows in file.chunks()
    ]
    if not chunks:
        raise InputError("the input has no rows")
    if contents.n_rows + sum(map(len, chunks)) > MOST_ROWS:
        raise InputError(f"a review holds at most {MOST_ROWS:,} rows")
    new = _read(chunks, preparation, contents.estimator and contents.estimator.result_)
    old = contents.records_as_read()
    records, n_old = old.followed_by(new), len(old.places)
    firsts = _firsts(records, preparation, contents.settings["case_control"], n_old)[n_old:]
    places = np.append(before.places, new.places)
    own_leads = np.append(before.lead_of, np.arange(len(before.places), len(places)))
    lead_of = np.append(before.lead_of, own_leads[places.searchsorted(records.places[firsts])])
    origins = replace(
        before,
        files=_file_names(before.files, chunks),
        places=places,
        rules=np.pad(before.rules, (0, len(new.places))),
    ).with_leads(lead_of)
    if len(origins.leads) > contents.n_rows:
        save_records(store, "add", contents.settings, records, origins, contents.doubtful)
    return len(origins.leads) - contents.n_rows


def _file_names(earlier: list[str], chunks: Sequence[Batch]) -> list[str]:
    """Next month's search may be saved under last month's name, so a name can get a number."""
    by_index = {rows.file_index: rows.file for rows in chunks}
    names = [*earlier]
    for index in range(len(earlier), max(by_index) + 1):
        name, number = by_index.get(index, ""), 1
        while (unique := name + f" ({number})" * (number > 1)) in names:
            number += 1
        names.append(unique)
    return names


def _warn_of_duplicates(n_duplicates: int, preparation: Preparation) -> None:
    if n_duplicates:
        has_id = name_with(preparation.columns, "id") is not None
        advice = "" if has_id else "; if they are different things, give each row an id"
        warn(
            f"merged {count_of(n_duplicates, 'duplicate row')}, so that each record is offered"
            f" and counted once{advice}"
        )
