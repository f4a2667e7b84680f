"""Starting a review: its first fit, its first rows, and the verdicts that come with them."""

import warnings
from dataclasses import replace
from zlib import crc32

import numpy as np

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.decisions import is_review_export
from pu_svm._app.dataset.identity import EXACT_COPY, first_in_each
from pu_svm._app.dataset.roles import FEATURE_ROLES, Column, id_name, name_with, names_with
from pu_svm._app.features.preparation import Preparation
from pu_svm._app.jobs.estimators import Estimator
from pu_svm._app.jobs.training import Training, fit_rows, prepare
from pu_svm._app.review.file.contents import (
    Contents,
    Pairs,
    ReviewSettings,
    StoredRows,
    save_object,
)
from pu_svm._app.review.file.keys import tag_of
from pu_svm._app.review.file.records import RULE_CODE, Origins
from pu_svm._app.review.file.state import State
from pu_svm._app.review.fusing import abstract_lengths, save_records
from pu_svm._app.review.importing.earlier_verdicts import take_answers, take_decisions
from pu_svm._app.review.importing.new_records import (
    check_size,
    file_names,
    read_records,
    warn_of_doubtful,
    with_doubtful,
)
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.words import YES
from pu_svm._pu.result import PUResult
from pu_svm.exceptions import DoubtfulCountWarning, FewLabelsWarning, InputError, SmallSampleWarning

# With fewer known positives there is no first fit, and the review's own ranker starts alone.
LEAST_FOR_A_FIT = 10
LEAST_FOR_A_FIT_TO_TEXT = 30
_WARNINGS_ABOUT_THE_COUNT = (DoubtfulCountWarning, FewLabelsWarning, SmallSampleWarning)


def start(
    state: State, dataset: Dataset, estimator: Estimator, query: str, reasons: list[str]
) -> None:
    """Fill a new review. `reasons` are its exclusion reasons."""
    check_size(len(dataset.places))
    if query and not name_with(dataset.columns, "text"):
        dataset = replace(dataset, columns=list(map(_as_text, dataset.columns)))
    if query and not name_with(dataset.columns, "text"):
        raise InputError("a query is matched to the rows' text, and they have no column of text")
    weights = name_with(dataset.columns, "weight")
    if weights:
        warn(f"a review counts rows: the weights in {quote(weights)} shape only its first ranking")

    training = _first_fit(dataset, estimator)
    if training:
        preparation, dataset = training.model.preparation, training.rows
    else:
        preparation, _, dataset, _ = prepare(dataset)
    marks = {rows.decimal for rows in dataset.chunks}
    decimal = "," if marks - {None} == {","} else "."
    records = read_records(dataset.chunks, preparation, decimal).take(dataset.file_order)
    records.metadata["known"] = dataset.labeled
    if training:
        records.metadata["first_margin"] = training.margins
    origins, doubtful = _first_origins(dataset, records)
    # These links are now in `doubtful`, and would pin the memory in which papers were compared.
    dataset.same_rows.doubtful.clear()
    hashes = dataset.same_rows.fingerprints
    settings: ReviewSettings = {
        "id": tag_of(query, crc32(hashes.data), crc32(dataset.labeled.data)),
        "roles": [[column.name, column.role] for column in preparation.columns],
        "seed": dataset.inputs.seed,
        "case_control": dataset.inputs.case_control,
        "drop_overlap": dataset.inputs.drop_overlap,
        "frames": dataset.inputs.library,
        "first_count": _first_count(training.model.result_) if training else None,
        "query": query,
        "missing": [],
        "decimal": decimal,
    }
    for column in preparation.columns:
        if column.is_id:
            settings["id_column"] = column.name
    with state.store.writing():
        Contents(state.store).set_exclusion_reasons(reasons)
        save_object(state.store, "preparation", preparation)
        save_object(state.store, "estimator", training.model.estimator if training else None)
        save_records(state.store, "add", settings, records, origins, origins, doubtful)

    with state.writing():
        take_answers(state, dataset)
        take_decisions(state, dataset.chunks)
        is_second_round = any(map(is_review_export, dataset.open_chunks))
        if not (query or dataset.n_known or is_second_round or (state.ledger.codes == YES).any()):
            raise InputError("a review needs something to start from: known positives, or a query")
        if is_second_round and not dataset.answers and not name_with(dataset.columns, "label"):
            warn("left out the earlier review's verdicts; --reviewed takes them from its log")
        words = state.contents.words if query else None
        if words and not words.of_query(query).nnz:
            warn("no word of the query occurs in two rows, so it cannot order them")
        _warn_of_duplicates(origins, preparation)
        warn_of_doubtful(len(state.contents.doubtful.first))


def _as_text(column: Column) -> Column:
    """A query is made of words, so short strings are read as words too if they must answer it."""
    return replace(column, role="text") if column.role == "characters" else column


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


def _first_origins(dataset: Dataset, records: StoredRows) -> tuple[Origins, Pairs]:
    same = dataset.same_rows
    parents, rules = same.first, same.rules
    if same.is_repeat.any():
        # A known positive leads its row, or else a record that has an abstract.
        parents = first_in_each(same.first, ~dataset.labeled, abstract_lengths(records.table) == 0)
        rules = np.where(same.is_repeat, rules, rules[parents])
    origins = Origins(
        files=file_names([], dataset.chunks),
        places=dataset.places,
        parents=parents,
        rules=np.empty(0, RULE_CODE),
        rule_names=[],
    )
    origins, codes = origins.with_rules(rules)
    return with_doubtful(replace(origins, rules=codes), same.doubtful, np.arange(len(parents)))


def _warn_of_duplicates(origins: Origins, preparation: Preparation) -> None:
    n_duplicates = len(origins.duplicates())
    if n_duplicates:
        lacks_ids = EXACT_COPY in origins.rule_names and not id_name(preparation.columns)
        advice = "; if they are different things, give each row an id" if lacks_ids else ""
        warn(
            f"merged {count_of(n_duplicates, 'duplicate record')}, so that each row is offered"
            f" and counted once{advice}"
        )
