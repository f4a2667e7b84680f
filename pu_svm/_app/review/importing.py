"""Putting records into a review, at the start and later, with the verdicts that they bring."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np
import pyarrow as pa
from scipy import sparse

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.fingerprints import fingerprints
from pu_svm._app.dataset.identity import EXACT_COPY, Identity, first_in_each
from pu_svm._app.dataset.inputs import Given
from pu_svm._app.dataset.overlap import find_overlap
from pu_svm._app.dataset.papers import Link
from pu_svm._app.dataset.roles import FEATURE_ROLES, name_with, names_with
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.decisions import without_decisions
from pu_svm._app.io.frames import library_of
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.references import TEXT_FIELDS, are_references, column_for
from pu_svm._app.jobs.estimators import Estimator
from pu_svm._app.jobs.file_model import open_for
from pu_svm._app.jobs.training import Training, fit_rows, prepare
from pu_svm._app.review.earlier_verdicts import take_answers, take_decisions
from pu_svm._app.review.file.contents import (
    Contents,
    Pairs,
    ReviewSettings,
    StoredRows,
    save_object,
)
from pu_svm._app.review.file.keys import tag_of
from pu_svm._app.review.file.records import RULE_CODE, Origins, as_batch, own_columns, stack_tables
from pu_svm._app.review.file.state import State
from pu_svm._app.review.merging import abstract_lengths, save_records, text_lengths
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm._base.types import Integers
from pu_svm._base.words import YES
from pu_svm._pu.result import PUResult
from pu_svm.exceptions import DoubtfulCountWarning, FewLabelsWarning, InputError, SmallSampleWarning

MOST_RECORDS = 20_000_000
# With fewer known positives there is no first fit, and the review's own ranker starts alone.
LEAST_FOR_A_FIT = 10
LEAST_FOR_A_FIT_TO_TEXT = 30
_WARNINGS_ABOUT_THE_COUNT = (DoubtfulCountWarning, FewLabelsWarning, SmallSampleWarning)


def start(
    state: State, dataset: Dataset, estimator: Estimator, query: str, reasons: list[str]
) -> None:
    """Fill a new review. `reasons` are its exclusion reasons."""
    _check_size(len(dataset.places))
    has_text = name_with(dataset.columns, "text") is not None
    if query and not has_text:
        raise InputError("a query is matched to the rows' text, and they have no column of text")
    weights = name_with(dataset.columns, "weight")
    if weights:
        warn(f"a review counts rows: the weights in {quote(weights)} shape only its first ranking")

    training = _first_fit(dataset, estimator)
    if training:
        preparation, dataset = training.model.preparation, training.rows
    else:
        preparation, _, dataset, _ = prepare(dataset)
    records = _read(dataset.chunks, preparation).take(dataset.file_order)
    records.metadata["known"] = dataset.labeled
    if training:
        records.metadata["first_margin"] = training.margins
    origins, doubtful = _first_origins(dataset, records)
    # These links are now in `doubtful`, and would pin the memory in which papers were compared.
    dataset.same_rows.doubtful.clear()
    settings: ReviewSettings = {
        "id": tag_of(
            query, crc32(dataset.same_rows.fingerprints.data), crc32(dataset.labeled.data)
        ),
        "roles": [[column.name, column.role] for column in preparation.columns],
        "seed": dataset.inputs.seed,
        "case_control": dataset.inputs.case_control,
        "drop_overlap": dataset.inputs.drop_overlap,
        "frames": library_of(dataset.inputs.frame),
        "first_count": _first_count(training.model.result_) if training else None,
        "query": query,
        "missing": [],
    }
    with state.store.writing():
        Contents(state.store).set_exclusion_reasons(reasons)
        save_object(state.store, "preparation", preparation)
        save_object(state.store, "estimator", training.model.estimator if training else None)
        save_records(state.store, "add", settings, records, origins, doubtful)

    with state.writing():
        take_answers(state, dataset)
        take_decisions(state, dataset.chunks, origins)
        if not (query or dataset.n_known or (state.ledger.codes == YES).any()):
            raise InputError("a review needs something to start from: known positives, or a query")
        words = state.contents.words if query else None
        if words and not words.of_query(query).nnz:
            warn("no word of the query occurs in two rows, so it cannot order them")
        _warn_of_duplicates(origins, preparation)
        _warn_of_doubtful(len(state.contents.doubtful.first))


def add(state: State, sources: Sequence[Given], options: ReadOptions) -> int:
    """Add a later search. Gives the number of rows that were new. Call it inside `writing`."""
    contents = state.contents
    preparation, before = contents.preparation, contents.by_rules
    chunks = _read_later_search(sources, options, preparation, len(before.files))
    _check_size(len(before.places) + sum(map(len, chunks)))
    new = _read(chunks, preparation, contents.estimator.result_ if contents.estimator else None)
    records = contents.records_as_read().followed_by(new)
    missing = list(dict.fromkeys([*contents.settings["missing"], *chunks[0].missing]))
    settings = contents.settings | {"missing": missing, "roles": _later_roles(contents, records)}
    origins, doubtful = _later_origins(contents, settings, records, chunks)
    if not _was_added_before(origins, len(before.files)):
        n_doubtful = len(contents.doubtful.first)
        by_hand = state.splits_and_merges()
        save_records(state.store, "add", settings, records, origins, doubtful, by_hand)
        state.catch_up()
        _warn_of_doubtful(len(state.contents.doubtful.first) - n_doubtful)
    take_decisions(state, chunks, origins)
    return len(origins.leads) - len(before.leads)


def _later_roles(contents: Contents, records: StoredRows) -> list[list[str]]:
    """A later search may bring the first abstracts or keywords, which are then learnt from too."""
    roles = {column.name: column.role for column in contents.columns}
    before = contents.records
    given = {column.name for column in contents.preparation.columns if column.basis == "given"}
    names = [name for name in records.table.column_names if name]
    if "text" in roles.values() and are_references(names):
        for field in TEXT_FIELDS:
            name = column_for(field, names)
            if not name or name in given:
                continue
            had_text = name in before.names and text_lengths(before.table, name).any()
            if not had_text and text_lengths(records.table, name).any():
                roles[name] = "text"
    return [[name, role] for name, role in roles.items()]


def _was_added_before(origins: Origins, n_earlier: int) -> bool:
    """Files that repeat earlier ones, in name and row for row, are not another search."""
    starts = origins.places.searchsorted(np.arange(1, len(origins.files)) * PLACES_PER_FILE)
    files = [
        (re.sub(r" \(\d+\)$", "", name), rows.tobytes())
        for name, rows in zip(origins.files, np.split(origins.positions, starts), strict=True)
    ]
    return set(files[n_earlier:]) <= set(files[:n_earlier])


def _check_size(n_records: int) -> None:
    if n_records > MOST_RECORDS:
        raise InputError(f"a review holds at most {MOST_RECORDS:,} rows; review the top of a list")


def _first_fit(dataset: Dataset, estimator: Estimator) -> Training | None:
    texts = names_with(dataset.columns, "text")
    is_all_text = bool(texts) and names_with(dataset.columns, *FEATURE_ROLES) == texts
    groups = dataset.groups()
    if groups is None:
        groups = dataset.same_rows.first
    is_own = ~dataset.same_rows.is_repeat
    least = min(
        len(np.unique(groups[kind & is_own])) for kind in (dataset.labeled, dataset.is_open)
    )
    if least < (LEAST_FOR_A_FIT_TO_TEXT if is_all_text else LEAST_FOR_A_FIT):
        return None
    with warnings.catch_warnings():
        for about_the_count in _WARNINGS_ABOUT_THE_COUNT:  # The review has its own count.
            warnings.simplefilter("ignore", about_the_count)
        return fit_rows(dataset, estimator)


def _first_count(result: PUResult) -> dict[str, float] | None:
    """The fields of the first fit's `FirstCount`."""
    if not result.has_prior:
        return None
    low, high = result.interval_if(labels_are_random=True, labels_say_nothing=False)
    counts = {"share": result.counted().n_hidden, "low": low, "high": high}
    if not result.assumes_random_labels:
        counts["most"] = result.n_hidden_interval[1]
    pile = float(result.sample.weights[result.sample.unknown].sum())
    return {name: count / pile for name, count in counts.items()}


def _read(
    chunks: Sequence[Batch], preparation: Preparation, first: PUResult | None = None
) -> StoredRows:
    """Unlabeled records. `first`, the result of the first fit, scores those it has not seen."""
    # Words come last, and the review has its own features for them.
    width = preparation.width - sum(len(s.features) for s in preparation.spans if s.kind == "words")
    features, margins = [], []
    for rows in chunks:
        X = preparation.transform(rows)[0] if width or first else np.empty((len(rows), 0))
        features.append(sparse.csr_matrix(X[:, :width], dtype=np.float32))
        if first:
            margins.append(first.ranking_margin(X))
    places = stack([rows.places for rows in chunks])
    metadata = {"known": np.zeros(len(places), bool), "place": places}
    if margins:
        metadata["first_margin"] = stack(margins)
    if preparation.takes_matrix:  # It has no cells by which to know a row again.
        metadata["fingerprint"] = stack([fingerprints(rows, ()) for rows in chunks])
    # Labels and other tools' decisions would sway a reader, and pandas' unnamed index says nothing.
    unnamed = {name for rows in chunks for name in rows.index_names if name.startswith("__index")}
    left_out = unnamed.difference(names_with(preparation.columns, "id"))
    left_out.update(names_with(preparation.columns, "label"))
    table = stack_tables([own_columns(without_decisions(rows), left_out) for rows in chunks])
    return StoredRows(table, metadata, stack(features))


def _read_later_search(
    sources: Sequence[Given], options: ReadOptions, preparation: Preparation, n_files: int
) -> list[Batch]:
    chunks = [
        replace(_aligned(rows, preparation), file_index=n_files + file.index)
        for file in open_for(preparation, sources, options)
        for rows in file.chunks()
    ]
    if not chunks:
        raise InputError("the input has no rows")
    return chunks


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


def _file_names(earlier: list[str], chunks: Sequence[Batch]) -> list[str]:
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


def _first_origins(dataset: Dataset, records: StoredRows) -> tuple[Origins, Pairs]:
    same = dataset.same_rows
    parents, rules = same.first, same.rules
    if same.is_repeat.any():
        # A known positive leads its row, or else a record that has an abstract.
        parents = first_in_each(same.first, ~dataset.labeled, abstract_lengths(records.table) == 0)
        rules = np.where(same.is_repeat, rules, rules[parents])
    origins = Origins(
        files=_file_names([], dataset.chunks),
        places=dataset.places,
        parents=parents,
        rules=np.empty(0, RULE_CODE),
        rule_names=[],
    )
    origins, codes = origins.with_rules(rules)
    return _with_doubtful(replace(origins, rules=codes), same.doubtful, np.arange(len(parents)))


def _later_origins(
    contents: Contents, settings: ReviewSettings, records: StoredRows, chunks: Sequence[Batch]
) -> tuple[Origins, Pairs]:
    """`records` end with those of `chunks`. Only these are placed, so splits and merges stand."""
    before, preparation = contents.by_rules, contents.preparation
    n_new = sum(map(len, chunks))
    places = np.append(before.places, records.places[-n_new:])
    origins = replace(before, files=_file_names(before.files, chunks), places=places)
    # Where rows are equal by chance, each matches one new record, however often it was added.
    origins, (exact,) = origins.with_rules([EXACT_COPY])
    exact_copies = before.places[before.is_duplicate & (before.rules == exact)]
    compared = np.flatnonzero(~np.isin(records.places, exact_copies))
    numbers = places.searchsorted(records.places[compared])
    n_old = len(compared) - n_new

    # The file holds cells as their own files wrote them, so they are read as the new ones are.
    earlier = as_batch(records.table.take(compared[:n_old]))
    earlier = replace(earlier, decimal=chunks[0].decimal or ".", missing=tuple(settings["missing"]))
    ids = names_with(preparation.columns, "id")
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
        identity, positives, lambda function: map(function, every[1:]), n_new, as_papers=False
    )
    same = identity.same_rows(every, known, overlap, n_old, features)

    parents = np.append(before.parents, numbers[same.first[n_old:]])
    origins, rules = origins.with_rules(same.rules[n_old:])
    origins = replace(origins, parents=parents, rules=np.append(before.rules, rules))
    links = [link for link in same.doubtful if max(link.first, link.second) >= n_old]
    origins, doubtful = _with_doubtful(origins, links, numbers)
    return origins, contents.doubtful.followed_by(doubtful)


def _with_doubtful(
    origins: Origins, links: Sequence[Link], numbers: Integers
) -> tuple[Origins, Pairs]:
    origins, rules = origins.with_rules([link.rule for link in links])
    first, second = [link.first for link in links], [link.second for link in links]
    return origins, Pairs(numbers[first], numbers[second], rules)


def _warn_of_duplicates(origins: Origins, preparation: Preparation) -> None:
    n_duplicates = len(origins.duplicates())
    if n_duplicates:
        lacks_ids = EXACT_COPY in origins.rule_names and not name_with(preparation.columns, "id")
        advice = "; if they are different things, give each row an id" if lacks_ids else ""
        warn(
            f"merged {count_of(n_duplicates, 'duplicate row')}, so that each record is offered"
            f" and counted once{advice}"
        )


def _warn_of_doubtful(n_doubtful: int) -> None:
    if n_doubtful:
        warn(
            f"kept {count_of(n_doubtful, 'pair')} of similar records apart;"
            " `pu-svm review duplicates --doubtful` lists them"
        )
