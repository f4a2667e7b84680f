"""The rows of many classes over one pile: read once, and handed out as each class's own inputs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.inputs import Given, Inputs
from pu_svm._app.dataset.nodes import with_network
from pu_svm._app.dataset.opening import open_sources
from pu_svm._app.dataset.sampling import MOST_UNLABELED
from pu_svm._app.io.batch import Batch, SharedChunk
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.cells import to_key
from pu_svm._app.io.columns import concatenate, to_text
from pu_svm._app.io.data_file import DataFile, Held, HeldFile, name_of, open_files
from pu_svm._app.io.names import NameIndex, output_names, resolve
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.writing import unprotect
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm._base.progress import task
from pu_svm._base.types import Integers, Mask
from pu_svm.exceptions import InputError

_LABEL = "(is of the class)"  # This column is added to a table, to mark one class's rows.


@dataclass(frozen=True)
class Classes:
    """It can be sent to another process. A class is known by its name as text."""

    inputs: Inputs  # All its files are held.
    column: str
    title: str  # The list and the table of classes call the column so.
    values: pa.Array  # These name the classes as the user did, in the order of their first rows.

    @classmethod
    def read(cls, inputs: Inputs, by: str, reserved: Collection[str]) -> Self:
        """`reserved` are the names that the outputs need for columns of their own."""
        if inputs.roles.get("label") or inputs.positive_labels or inputs.unlabeled_labels:
            raise InputError("the column of classes marks the known rows, so give no label as well")
        inputs = with_network(inputs)
        if inputs.network:
            _ = inputs.network.vectors  # They are made here, once for all the classes.
        files, heads = open_sources(inputs, [by])
        if heads[0].matrix is not None and not heads[0].columns:
            raise InputError(f"{heads[0].file}: is a matrix, so it has no column of classes")
        column = resolve(by, list(heads[0].columns))
        title = output_names([column], reserved)[column]
        n_known = len(inputs.positive)
        known = _held([file for file in files if file.argument < n_known], inputs.sources)
        pile = _held([file for file in files if file.argument >= n_known], inputs.sources)
        n_rows = sum(map(len, _batches(pile)))
        if n_rows <= MOST_UNLABELED:  # The counts of a larger pile's terms would fill the memory.
            pile = _changed(pile, _as_shared)
        values = _distinct_classes(known or pile, column, are_all_known=bool(known))
        inputs = replace(
            inputs,
            positive=known,
            unlabeled=[] if inputs.tables else pile,
            tables=pile if inputs.tables else [],
            reviewed=_read_sheets(inputs, title, to_text(values).to_pylist()),
            links=[name_of(source) for source in inputs.links],
            scheduler=None,
        )
        return cls(inputs, column, title, values)

    @property
    def names(self) -> list[str]:
        return to_text(self.values).to_pylist()

    def n_rows_of(self, name: str) -> int:
        chunks = _batches(self.inputs.positive or self.inputs.tables)
        return sum(int(_is_member(self.column, name, rows).sum()) for rows in chunks)

    def inputs_of(self, name: str) -> Inputs:
        """What the job would be given for this class alone."""
        inputs, column = self.inputs, self.column
        sheets = _changed(inputs.reviewed, partial(_rows_of, self.title, name))
        roles = dict(inputs.roles)
        # The pile's own cells of that column may hold the answers.
        if inputs.tables or any(r.named and r.has(column) for r in _batches(inputs.unlabeled)):
            roles["ignored"] = [*roles.get("ignored", ()), column]
        if inputs.tables:
            roles["label"] = [_LABEL]
        return replace(
            inputs,
            positive=_changed(inputs.positive, partial(_rows_of, column, name)),
            tables=_changed(inputs.tables, partial(_with_labels, column, name)),
            reviewed=sheets,
            roles=roles,
        )


def _read_sheets(inputs: Inputs, title: str, names: Sequence[str]) -> list[Held]:
    """The sheets of verdicts, with each class by its name, whatever a spreadsheet made of that."""
    verdict = inputs.verdict_column
    keys = Counter(map(to_key, names))
    by_key = {to_key(name): name for name in names if keys[to_key(name)] == 1}
    by_text = {name: name for name in names}

    def with_names(rows: Batch) -> Batch:
        codes, texts = rows.text_codes(title)
        own = [by_text.get(text) or by_key.get(to_key(text), "") for text in map(unprotect, texts)]
        found = np.array(own, object)[codes]
        is_lost = (found == "") & (rows.texts(verdict) != "")
        if is_lost.any():
            warn(
                f"{rows.file}: left out {count_of(is_lost.sum(), 'verdict')} of a class that no"
                f" known row has: {quote_some(dict.fromkeys(rows.texts(title)[is_lost]))}"
            )
        return replace(rows, columns=_without(title, rows).columns | {title: pa.array(found)})

    files = open_files(inputs.reviewed, ReadOptions(known_names=(title, verdict)))
    return _changed(_held(files, inputs.reviewed), with_names)


def _held(files: Sequence[DataFile], sources: Sequence[Given]) -> list[Held]:
    held = []
    with task("reading", unit="rows") as advance:
        for argument, own in groupby(files, lambda file: file.argument):
            parts = [HeldFile(file.source.name, list(file.chunks())) for file in own]
            held.append(Held(name_of(sources[argument]), list(filter(len, parts))))
            advance(sum(map(len, parts)))
    return held


def _changed(sources: Sequence[Given], change: Callable[[Batch], Batch]) -> list[Held]:
    changed = (source.changed(change) for source in sources if isinstance(source, Held))
    return [source for source in changed if source.files]


def _as_shared(rows: Batch) -> Batch:
    return replace(rows, whole=SharedChunk(rows))


def _batches(sources: Sequence[Given]) -> Iterator[Batch]:
    held = (source for source in sources if isinstance(source, Held))
    return (rows for source in held for file in source.files for rows in file.batches)


def _memberships(rows: Batch, column: str) -> tuple[Integers, pa.Array]:
    """Pairs of a row and one of its classes. A cell may be a list of classes."""
    values, positions = rows.arrow(column), np.arange(len(rows))
    if pa.types.is_nested(values.type) and hasattr(values.type, "value_type"):
        positions = np.repeat(positions, pc.list_value_length(values).fill_null(0))
        values = pc.list_flatten(values)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    is_named = pc.not_equal(to_text(values), "").to_numpy(zero_copy_only=False)
    return positions[is_named], values.filter(pa.array(is_named))


def _distinct_classes(sources: Sequence[Held], column: str, are_all_known: bool) -> pa.Array:
    chunks = list(_batches(sources))
    pairs = [_memberships(rows, column) for rows in chunks]
    if not any(len(positions) for positions, _ in pairs):
        raise InputError(f"no row has a class in column {quote(column)}")
    n_without = sum(map(len, chunks)) - sum(len(np.unique(positions)) for positions, _ in pairs)
    if n_without and are_all_known:
        warn(f"left out {count_of(n_without, 'known row')} with no class in {quote(column)}")
    values = concatenate([values for _, values in pairs if len(values)])
    _, firsts = np.unique(to_text(values).dictionary_encode().indices, return_index=True)
    return values.take(firsts)


def _is_member(column: str, name: str, rows: Batch) -> Mask:
    positions, values = _memberships(rows, column)
    is_named = pc.equal(to_text(values), name).to_numpy(zero_copy_only=False)
    return np.bincount(positions[is_named], minlength=len(rows)) > 0


def _without(column: str, rows: Batch) -> Batch:
    own = NameIndex(rows.columns).find(column)
    slots = {name: slot for name, slot in rows.columns.slots().items() if name != own}
    return replace(rows, columns=Columns.of_slots(slots))


def _rows_of(column: str, name: str, rows: Batch) -> Batch:
    return _without(column, rows.take(_is_member(column, name, rows)))


def _with_labels(column: str, name: str, rows: Batch) -> Batch:
    labels = {_LABEL: pa.array(_is_member(column, name, rows))}
    return replace(rows, columns=rows.columns | labels)
