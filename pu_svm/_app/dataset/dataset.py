"""The rows of a job. `discover`, `fit_files`, `evaluate` and a review all start from a Dataset.

A Dataset holds the known positives, the rows that have a verdict, and the open rows or a sample of
them. Its `pile` can read every row again, and its `row_filter` sorts any chunk of the pile as the
held rows were sorted.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pu_svm._app.dataset import sampling
from pu_svm._app.dataset.identity.rules import Identity, KnownRows, SameRows
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.names import resolve_all
from pu_svm._app.dataset.opening import Labeler, open_labeled
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles.column import Column, name_with
from pu_svm._app.dataset.roles.guessing import assign_roles
from pu_svm._app.dataset.roles.hints import is_group_name
from pu_svm._app.dataset.sheets.answers import Answer, read_answers
from pu_svm._app.dataset.sheets.pile_lookup import PileLookup
from pu_svm._app.dataset.verdicts import BLANK, NO, YES, code_of, latest_by, standing
from pu_svm._app.io.batch import Batch
from pu_svm._base.arrays import stack
from pu_svm._base.messages import count_of, quote, warn
from pu_svm._base.types import Floats, Integers, Mask, Matrix
from pu_svm.exceptions import InputError


class SortedRows(NamedTuple):
    """The unlabeled rows of one chunk."""

    still_open: Batch
    reviewed: Batch
    n_merged: int  # how many were a known positive over again


@dataclass(frozen=True)
class RowFilter:
    """Sorts the unlabeled rows of any chunk. It can be sent to another process."""

    labeler: Labeler
    known: KnownRows
    confirmed: Integers  # the places of the rows that a sheet confirms
    rejected: Integers

    def verdicts_of(self, rows: Batch) -> np.ndarray:
        """+1 for a confirmed row and -1 for a rejected one. A sheet overrules the label column."""
        is_rejected = self.labeler.is_rejected(rows) | np.isin(rows.places, self.rejected)
        is_confirmed = np.isin(rows.places, self.confirmed)
        return np.select([is_confirmed, is_rejected], [YES, NO], BLANK).astype(np.int8)

    def sort(self, rows: Batch) -> SortedRows:
        rows = self.labeler.align(rows)
        rows = rows.where(~self.labeler.is_labeled(rows))
        merged = self.known.found_in(rows)
        reviewed = self.verdicts_of(rows) != BLANK
        return SortedRows(
            still_open=rows.where(~merged & ~reviewed),
            reviewed=rows.take(~merged & reviewed),
            n_merged=int(merged.sum()),
        )


@dataclass(kw_only=True)
class Dataset:
    """Every array that it gives has one value for each held row, in the order of the files."""

    inputs: Inputs
    pile: Pile
    row_filter: RowFilter
    columns: list[Column]
    group_column: str | None
    identity: Identity
    answers: list[Answer]  # all the verdicts of `inputs.reviewed`, the unsure ones too
    known_chunks: list[Batch]
    open_chunks: list[Batch]  # rows that are unlabeled and have no yes or no
    reviewed_chunks: list[Batch]
    files: list[sampling.FileCounts]
    # These count the whole input, of which only a sample may be held.
    n_known: int
    n_open: int
    n_merged: int  # unlabeled rows that are a known positive over again, and were left out

    @property
    def chunks(self) -> list[Batch]:
        return [*self.known_chunks, *self.open_chunks, *self.reviewed_chunks]

    @cached_property
    def file_order(self) -> Integers:
        """What puts the rows of `chunks` in the order of the files."""
        return np.argsort(np.concatenate([rows.places for rows in self.chunks]), kind="stable")

    def collect(self, function: Callable[[Batch], Matrix]) -> Matrix:
        """`function` of each chunk, as one vector or matrix in the order of the files."""
        return stack([function(rows) for rows in self.chunks])[self.file_order]

    @cached_property
    def places(self) -> Integers:
        return self.collect(lambda rows: rows.places)

    @cached_property
    def labeled_by_chunk(self) -> Mask:
        """`labeled`, for the rows in the order of `chunks`."""
        return sampling.known_first(self.known_chunks, self.open_chunks + self.reviewed_chunks)

    @cached_property
    def labeled(self) -> Mask:
        return self.labeled_by_chunk[self.file_order]

    @cached_property
    def reviewed(self) -> np.ndarray:
        """+1 for a confirmed row, -1 for a rejected one, and 0 for any other."""
        return np.where(self.labeled, BLANK, self.collect(self.row_filter.verdicts_of))

    @property
    def is_open(self) -> Mask:
        return ~self.labeled & (self.reviewed == BLANK)

    @cached_property
    def same_rows(self) -> SameRows:
        by_chunk = self.identity.same_rows(self.chunks, self.labeled_by_chunk)
        return by_chunk.reordered(self.file_order)

    def groups(self) -> Integers | None:
        if self.group_column is None:
            return None
        codes = self.collect(partial(sampling.group_codes, group=self.group_column))
        return np.unique(codes, return_inverse=True)[1]

    def weights(self) -> Floats | None:
        name = name_with(self.columns, "weight")
        return None if name is None else self.collect(partial(read_weights, name=name))

    def with_open_sampled(self) -> "Dataset":
        """With no more open rows than a fit has use for."""
        size = sampling.sample_size(max(self.n_known, 1), self.n_open)
        drawn = self._draw(self.open_chunks, size)
        return self if drawn is self.open_chunks else replace(self, open_chunks=drawn)

    def with_known_sampled(self) -> "Dataset":
        drawn = self._draw(self.known_chunks, sampling.MOST_KNOWN)
        return self if drawn is self.known_chunks else replace(self, known_chunks=drawn)

    def _draw(self, chunks: list[Batch], size: int) -> list[Batch]:
        return sampling.thinned(chunks, size, self.group_column, self.inputs.seed)


def read_weights(rows: Batch, name: str) -> Floats:
    weights = rows.numbers(name)
    bad = np.flatnonzero(np.isnan(weights) | (weights < 0))
    if len(bad):
        raise rows.error(bad[0], f"the weight in column {quote(name)} is missing or negative")
    return weights


def read_dataset(inputs: Inputs) -> Dataset:
    """Read the user's rows, and guess the roles that the user did not give."""
    pile, labeler, given = open_labeled(inputs)
    group = _group_column(inputs, labeler.names, given)
    held = sampling.read_sample(inputs, pile, labeler, group)
    if not held.unlabeled:
        raise InputError("the input has no unlabeled rows")
    if not held.known and inputs.purpose != "review":
        raise InputError("the input has no positive rows")

    columns = assign_roles(held.chunks, labeler.names, given, held.labeled)
    columns = [replace(column, is_group=column.name == group) for column in columns]

    dataset = _sort_rows(inputs, pile, labeler, held, columns, group)
    if not dataset.open_chunks:
        raise InputError("every unlabeled row is a known positive or has been reviewed")
    return dataset


def dataset_with_roles(
    inputs: Inputs, pile: Pile, labeler: Labeler, columns: list[Column]
) -> Dataset:
    """The rows of `pile`, whose columns have the roles that a model learnt."""
    held = sampling.read_sample(inputs, pile, labeler, group=None)
    return _sort_rows(inputs, pile, labeler, held, columns, group=None)


def _group_column(inputs: Inputs, names: Sequence[str], given: Collection[str]) -> str | None:
    """It is needed before the other roles are guessed, since a sample draws whole groups."""
    groups = resolve_all(inputs.roles.get("group", ()), names)
    groups += [name for name in names if is_group_name(name) and name not in given]
    return groups[0] if groups else None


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
        columns,
        held.chunks,
        held.labeled,
        merges=not inputs.case_control,
        drop_overlap=inputs.drop_overlap,
    )
    # A review keeps every record, so that it can show each merge and take it back.
    known_rows = KnownRows(identity, [] if inputs.purpose == "review" else held.known)
    known = _without_repeats(held.known, known_rows)

    lookup = PileLookup(pile, labeler, name_with(columns, "id"), held.n_unlabeled)
    answers = _read_sheets(inputs, lookup)
    confirmed, rejected = _decided_places(answers)
    row_filter = RowFilter(labeler, known_rows, confirmed=confirmed, rejected=rejected)

    parts = [row_filter.sort(rows) for rows in held.unlabeled]
    still_open = [part.still_open for part in parts if len(part.still_open)]
    # Ranking reads every row again and counts the merged ones, so it can spare a pass for them.
    has_merged = any(part.n_merged for part in parts)
    must_count_merged = known_rows.can_recur and (inputs.purpose == "fit" or has_merged)
    if held.is_sample and (must_count_merged or answers or labeler.rejected_values):
        # Every reviewed row joins the fit, whether the sample drew it or not.
        parts = list(pile.map(partial(_sort_without_open, row_filter), "matching"))
    reviewed = [part.reviewed for part in parts if len(part.reviewed)]
    n_merged = sum(part.n_merged for part in parts)
    _warn_of_verdicts_on_known(row_filter, reviewed)

    return Dataset(
        inputs=inputs,
        pile=pile,
        row_filter=row_filter,
        columns=columns,
        group_column=group,
        identity=identity,
        answers=answers,
        known_chunks=known,
        open_chunks=still_open,
        reviewed_chunks=reviewed,
        files=held.files,
        n_known=sum(map(len, known)),
        n_open=held.n_unlabeled - n_merged - sum(map(len, reviewed)),
        n_merged=n_merged,
    )


def _without_repeats(chunks: list[Batch], known: KnownRows) -> list[Batch]:
    """A positive that is listed twice would count twice, and make c too high."""
    if not known.can_recur:
        return chunks
    repeats = known.repeats()
    if not repeats.any():
        return chunks
    count = count_of(int(repeats.sum()), "positive row")
    warn(f"merged {count} with an equal one of the same id, or with another record of the paper")
    parts = np.split(~repeats, np.cumsum([len(rows) for rows in chunks])[:-1])
    return [rows.take(kept) for rows, kept in zip(chunks, parts, strict=True) if kept.any()]


def _read_sheets(inputs: Inputs, lookup: PileLookup) -> list[Answer]:
    if not inputs.reviewed:
        return []
    answers = read_answers(inputs.reviewed, lookup, inputs.verdict_column)
    if not answers:
        column = quote(inputs.verdict_column)
        warn(f"column {column} holds no verdict, so no row counts as reviewed")
    return answers


def _decided_places(answers: Sequence[Answer]) -> tuple[Integers, Integers]:
    """The rows that stand at yes and those that stand at no, as they would in a review."""
    histories: dict[int, list[Answer]] = defaultdict(list)
    for answer in answers:
        history = histories[answer.place]
        if answer.action == "undo":
            undone = latest_by(history, answer.reviewer)
            histories[answer.place] = [earlier for earlier in history if earlier is not undone]
        elif answer.code != BLANK:
            history.append(answer)
    places = np.array(list(histories), np.int64)
    codes = np.array([code_of(standing(history)) for history in histories.values()], np.int8)
    return places[codes == YES], places[codes == NO]


def _sort_without_open(row_filter: RowFilter, rows: Batch) -> SortedRows:
    """The open rows of a whole pile may not fit in memory, so they are left out."""
    part = row_filter.sort(rows)
    return part._replace(still_open=Batch(rows.file, row=np.empty(0, np.int64)))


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
