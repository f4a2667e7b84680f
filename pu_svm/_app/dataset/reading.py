"""From the user's files to a Dataset. `read_dataset` has the steps in their order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from pu_svm._app.dataset import sampling
from pu_svm._app.dataset.dataset import Dataset, RowFilter
from pu_svm._app.dataset.events import codes_by_place
from pu_svm._app.dataset.hints import is_group_name
from pu_svm._app.dataset.identity import Identity, marked
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.nodes import with_network
from pu_svm._app.dataset.opening import Labeler, open_labeled
from pu_svm._app.dataset.overlap import find_overlap
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles import Column, assign_roles, id_name
from pu_svm._app.dataset.sheets.answers import read_answers
from pu_svm._app.dataset.sheets.pile_lookup import PileLookup
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.names import resolve_all
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.words import NO, YES
from pu_svm.exceptions import InputError


def read_dataset(inputs: Inputs) -> Dataset:
    """Read the user's rows, and guess the roles that the user did not give."""
    inputs = with_network(inputs)
    pile, labeler, given = open_labeled(inputs)
    # The group is found before the other roles are guessed, since a sample draws whole groups.
    groups = resolve_all(inputs.roles.get("group", ()), labeler.names)
    groups += [name for name in labeler.names if is_group_name(name) and name not in given]
    group = groups[0] if groups else None
    held = sampling.read_sample(inputs, pile, labeler, group)
    if not held.unlabeled:
        raise InputError("the input has no unlabeled rows")
    if not held.known and inputs.purpose != "review":
        raise InputError("the input has no positive rows")

    columns = assign_roles(held.chunks, labeler.names, given, held.labeled)
    columns = [replace(c, is_group=True) if c.name == group else c for c in columns]

    dataset = _sort_rows(inputs, pile, labeler, held, columns, group)
    check_open_rows(dataset)
    return dataset


def check_open_rows(dataset: Dataset) -> None:
    if dataset.n_open and not dataset.open_chunks:
        raise InputError("the sample drew only known and reviewed rows; raise --max-unlabeled")
    if not dataset.open_chunks:
        raise InputError("every unlabeled row is a known positive or has been reviewed")


def dataset_with_roles(
    inputs: Inputs, pile: Pile, labeler: Labeler, columns: list[Column], group: str | None = None
) -> Dataset:
    """The rows of `pile`, whose columns have their roles already."""
    held = sampling.read_sample(inputs, pile, labeler, group)
    return _sort_rows(inputs, pile, labeler, held, columns, group)


def _sort_rows(
    inputs: Inputs,
    pile: Pile,
    labeler: Labeler,
    held: sampling.HeldRows,
    columns: list[Column],
    group: str | None,
) -> Dataset:
    """Merge the rows that are known positives over again, and set aside those with a verdict."""
    identity = Identity.of(
        columns, held.chunks, merges=not inputs.case_control, drop_overlap=inputs.drop_overlap
    )
    scan = partial(_scan, pile, labeler, held)
    is_review = inputs.purpose == "review"
    overlap = find_overlap(identity, held.known, scan, held.n_unlabeled, as_papers=not is_review)
    # A review keeps every record, so that it can show each merge and take it back.
    known, merged = held.known, np.empty(0, np.int64)
    if not is_review:
        known, merged = _without_repeats(held.known, identity), overlap.rows

    lookup = PileLookup(pile, labeler, id_name(columns), held.n_unlabeled)
    answers = read_answers(inputs.reviewed, lookup, inputs.verdict_column, to_save=is_review)
    if inputs.reviewed and not answers:
        column = quote(inputs.verdict_column)
        warn(f"column {column} holds no verdict, so no row counts as reviewed")
    standing = codes_by_place(answers)
    places, codes = np.array(list(standing), np.int64), np.array(list(standing.values()), np.int8)
    confirmed, rejected = places[codes == YES], places[codes == NO]
    row_filter = RowFilter(labeler, merged, confirmed=confirmed, rejected=rejected)

    parts = [row_filter.sort(rows) for rows in held.unlabeled]
    still_open = [part.still_open for part in parts if len(part.still_open)]
    reviewed = [part.reviewed for part in parts if len(part.reviewed)]
    if held.is_sample and (answers or labeler.rejected_values):
        # Every reviewed row joins the fit, whether the sample drew it or not.
        reviewed = list(filter(len, pile.map(partial(_reviewed_in, row_filter), "matching")))
    _warn_of_verdicts_on_known(row_filter, reviewed)

    dataset = Dataset(
        inputs=inputs,
        pile=pile,
        row_filter=row_filter,
        columns=columns,
        group_column=group,
        identity=identity,
        overlap=overlap,
        answers=answers,
        known_chunks=known,
        open_chunks=still_open,
        reviewed_chunks=reviewed,
        files=held.files,
        n_known=sum(map(len, known)),
        n_open=held.n_unlabeled - len(merged) - sum(map(len, reviewed)),
        n_merged=len(merged),
    )
    if dataset.n_copies:
        warn(
            f"left out {count_of(dataset.n_copies, 'unlabeled row')}, each an exact copy of a known"
            " positive; if they are different things, give each row an id"
        )
    return dataset


def _scan(
    pile: Pile, labeler: Labeler, held: sampling.HeldRows, function: Callable[[Batch], Any]
) -> Iterator[Any]:
    """`function` of the unlabeled rows of each chunk. They are read again unless all are held."""
    if not held.is_sample:
        return map(function, held.unlabeled)
    return chain.from_iterable(pile.map(partial(_of_unlabeled, labeler, function), "matching"))


def _of_unlabeled(labeler: Labeler, function: Callable[[Batch], Any], rows: Batch) -> list[Any]:
    rows = labeler.unlabeled(rows)
    return [function(rows)] if len(rows) else []


def _without_repeats(chunks: list[Batch], identity: Identity) -> list[Batch]:
    """A positive that is listed twice would count twice, and make c too high."""
    if not (chunks and identity.merges):
        return chunks
    repeats = identity.repeats_among(chunks)
    if not repeats.any():
        return chunks
    count = count_of(int(repeats.sum()), "positive row")
    warn(f"merged {count} with an equal one of the same id, or with another record of the paper")
    return [rows for rows in marked(chunks, ~repeats) if len(rows)]


def _reviewed_in(row_filter: RowFilter, rows: Batch) -> Batch:
    return row_filter.sort(rows).reviewed


def _warn_of_verdicts_on_known(row_filter: RowFilter, reviewed: Sequence[Batch]) -> None:
    moved = np.union1d(row_filter.confirmed, row_filter.rejected)
    if reviewed:
        moved = np.setdiff1d(moved, np.concatenate([rows.places for rows in reviewed]))
    if len(moved):
        warn(
            f"{count_of(len(moved), 'reviewed row')} now stand among the positives. They were"
            " picked by score, not at random, so that makes the hidden count too low; leave them"
            " in the unlabeled files"
        )
