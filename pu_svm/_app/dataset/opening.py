"""Opening the files of a job, and finding out how their known positives are marked.

There are three ways: by files of their own, by a list of their ids, or by a column of labels. The
`Labeler` that results tells them from the other rows in any chunk.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pu_svm._app.dataset import hints, labels, nodes
from pu_svm._app.dataset.decisions import NOTE_COLUMNS, decision_columns
from pu_svm._app.dataset.id_lists import IdList, find_id_list, warn_of_absent
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.network import Network
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles import given_roles
from pu_svm._app.dataset.schema import Schema
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.frames import Frame
from pu_svm._app.io.names import resolve, resolve_all
from pu_svm._app.io.references import are_references
from pu_svm._base.messages import quote, warn
from pu_svm._base.types import Mask
from pu_svm.exceptions import InputError

HELD_BYTES = 32 * 2**20  # A larger pile is read again for each pass, unless all is to be held.


@dataclass(frozen=True)
class Labeler(Schema):
    """Says which rows of an aligned chunk are known positives, and which were rejected."""

    positive_files: frozenset[int] = frozenset()
    id_list: IdList | None = None  # the positives, if they were given by their ids
    column: str | None = None  # the labels, unless whole files are positive or unlabeled
    positive_values: Sequence[str] = ()
    rejected_values: Sequence[str] = ()

    def is_labeled(self, rows: Batch) -> Mask:
        if self.id_list is not None:
            return self.id_list.holds(rows)
        if self.column is None:
            return np.full(len(rows), rows.file_index in self.positive_files)
        return labels.has_value(rows, self.column, self.positive_values)

    def unlabeled(self, rows: Batch) -> Batch:
        """The other rows of any chunk, aligned."""
        rows = self.align(rows)
        return rows.where(~self.is_labeled(rows))

    def is_rejected(self, rows: Batch) -> Mask:
        if self.column is None or not self.rejected_values:
            return np.zeros(len(rows), bool)
        return labels.has_value(rows, self.column, self.rejected_values)


def open_sources(inputs: Inputs, names: Sequence[str] = ()) -> tuple[list[DataFile], list[Batch]]:
    """The files of the rows, and their `first_chunks`. A row with one of `names` is a header."""
    named = [name for role in ("characters", "text") for name in inputs.roles.get(role, ())]
    files = open_files(inputs.sources, replace(inputs.read, known_names=(*names, *named)))
    heads = list(first_chunks(files))
    if len({rows.named for rows in heads}) > 1:
        # One file's header settles a doubtful first row in another.
        known = (*names, *(name for rows in heads if rows.named for name in rows.columns))
        files = [replace(file, options=replace(file.options, known_names=known)) for file in files]
        heads = list(first_chunks(files))
    return files, heads


def open_labeled(inputs: Inputs) -> tuple[Pile, Labeler, dict[str, str]]:
    """The rows, what tells the positives among them, and the roles that are not to be guessed."""
    files, heads = open_sources(inputs)
    if inputs.network:
        pile, labeler, node = _split_nodes(inputs, inputs.network, files, heads)
        given = given_roles(inputs.roles, labeler.names) | {node: "node"}
    else:
        pile, labeler = split_known(inputs, files, heads)
        given = given_roles(inputs.roles, labeler.names)
    _warn_of_unknown_columns(inputs.read.missing, heads)
    if inputs.tables:
        labeler = _by_label_column(inputs, pile, labeler, given)
    if labeler.column:
        given[labeler.column] = "label"
    if labeler.id_list is not None and not hints.is_id_name(labeler.id_list.columns[0]):
        name = labeler.id_list.columns[0]
        has_id = "id" in given.values() or any(map(hints.is_id_name, labeler.names))
        # The values that the list names must not be learnt, but their spelling may be.
        if _are_distinct_names(labeler.align(heads[-1]), name):
            given.setdefault(name, "characters")
        given.setdefault(name, "ignored" if has_id else "id")
    return pile, labeler, given


def _are_distinct_names(rows: Batch, name: str) -> bool:
    if not rows.has(name) or rows.is_references:
        return False
    sample = hints.sample_of_cells([rows], hints.sample_rows([rows]), name)
    return hints.are_names(name, sample) and hints.are_distinct([rows], name)


def first_chunks(files: Sequence[DataFile]) -> Iterator[Batch]:
    """One chunk for each path that the user gave."""
    arguments = set()
    for file in files:
        rows = None if file.argument in arguments else next(file.chunks(), None)
        if rows:
            arguments.add(file.argument)
            yield rows
    if not arguments:
        raise files[0].source.no_rows()


def _warn_of_unknown_columns(missing: Sequence[str], heads: Sequence[Batch]) -> None:
    for word in missing:
        name, _, value = word.partition("=")
        if name and value and not any(rows.has(name) for rows in heads):
            warn(f"--missing names a column {quote(name)}, but there is none")


def split_known(
    inputs: Inputs,
    files: Sequence[DataFile],
    heads: Sequence[Batch],
    aligner: Callable[[Batch], Batch] | None = None,
) -> tuple[Pile, Labeler]:
    """The rows, and a labeler for the positives of `inputs.positive`: whole rows, or their ids.

    If a model's `aligner` is given, the columns take the names that it learnt.
    """
    known, known_heads, others, other_heads = _known_apart(inputs, files, heads)
    if known_heads and other_heads:
        pile = _pile_of(inputs, others)
        labeler = Labeler.of(other_heads, aligner)
        id_column = _given_id_column(inputs, labeler.names)
        id_list = find_id_list(known, known_heads, pile, other_heads[0], labeler, id_column)
        if id_list and inputs.case_control:
            raise InputError("under case-control the positives are a sample of their own, not ids")
        if id_list:
            return pile, replace(labeler, id_list=id_list)
    return _as_whole_rows(inputs, files, heads, aligner)


def _as_whole_rows(
    inputs: Inputs,
    files: Sequence[DataFile],
    heads: Sequence[Batch],
    aligner: Callable[[Batch], Batch] | None = None,
) -> tuple[Pile, Labeler]:
    known = frozenset(file.index for file in files if file.argument < len(inputs.positive))
    return _pile_of(inputs, files), replace(Labeler.of(heads, aligner), positive_files=known)


def _split_nodes(
    inputs: Inputs, network: Network, files: Sequence[DataFile], heads: Sequence[Batch]
) -> tuple[Pile, Labeler, str]:
    """As `split_known`, for the nodes of a network; and the column of their ids."""
    known, known_heads, others, other_heads = _known_apart(inputs, files, heads)
    if not other_heads:
        raise InputError("the input has no unlabeled rows")
    pile, labeler = _pile_of(inputs, others), Labeler.of(other_heads, None)
    head = labeler.align(other_heads[0])
    named = [name for names in inputs.roles.values() for name in names]
    node = _given_id_column(inputs, labeler.names) or nodes.node_column(head, network, named)

    listed = nodes.listed_nodes(known, known_heads, head, node, network) if known else None
    if listed is not None:
        ids = nodes.all_ids(pile, labeler, node)
        absent = nodes.without(listed, ids)
        n_present = len(listed) - len(absent)
        # A table that lacks most of the known nodes holds only the others.
        are_apart = network.has(absent).true_count > n_present
        if not (are_apart or inputs.case_control):
            warn_of_absent(known[0].source.name, absent.to_pylist(), n_present, [node])
            nodes.warn_of_unmatched(network, ids, node)
            return pile, replace(labeler, id_list=IdList.of(node, listed)), node
        source = Frame({node: listed}, known[0].source.name)
        files = [replace(known[0], source=source, format="frame", folder_keys={}), *others]
        heads = [*first_chunks(files[:1]), *other_heads]
    pile, labeler = _as_whole_rows(inputs, files, heads)
    node = resolve(node, labeler.names)
    nodes.warn_of_unmatched(network, nodes.all_ids(pile, labeler, node), node)
    return pile, labeler, node


def _known_apart(
    inputs: Inputs, files: Sequence[DataFile], heads: Sequence[Batch]
) -> tuple[Sequence[DataFile], Sequence[Batch], Sequence[DataFile], Sequence[Batch]]:
    """The files of `inputs.positive` and their heads, and then the other files and theirs."""
    seen = set()
    for file in files:
        if file.identity in seen:
            raise file.source.error("the file is given twice")
        seen.add(file.identity)
    n_files = sum(file.argument < len(inputs.positive) for file in files)
    n_heads = sum(rows.file_index < n_files for rows in heads)
    return files[:n_files], heads[:n_heads], files[n_files:], heads[n_heads:]


def _pile_of(inputs: Inputs, files: Sequence[DataFile]) -> Pile:
    hold_bytes = math.inf
    if inputs.purpose == "rank" or inputs.max_unlabeled is not None:
        hold_bytes = HELD_BYTES if inputs.scheduler is None else 0
    return Pile(files, inputs.scheduler, hold_bytes, inputs.n_threads)


def _given_id_column(inputs: Inputs, names: Sequence[str]) -> str | None:
    try:
        found = resolve_all(inputs.roles.get("id", ()), names)
    except InputError:  # The id may be a column that only the known positives have.
        return None
    return found[0] if found else None


def _by_label_column(
    inputs: Inputs, pile: Pile, labeler: Labeler, given: Mapping[str, str]
) -> Labeler:
    """A labeler for a table: it finds the column of labels, and what each of its values means."""
    candidates = labels.label_candidates([name for name in labeler.names if name not in given])
    # A review can start from an export that has no labels: by a query, or by its decisions.
    may_have_none = inputs.purpose == "review" and are_references(labeler.names)
    if may_have_none:
        others = {*map(cells.fold, decision_columns(labeler.names)), *NOTE_COLUMNS}
        candidates = [name for name in candidates if cells.fold(name) not in others]

    named = [name for name, role in given.items() if role == "label"]
    named += [name for name in candidates if cells.fold(name) in labels.LABEL_NAMES]
    counts = labels.count_labels(pile, labeler, named[:1] or candidates)
    column = named[0] if named else labels.guess_label_column(counts, inputs.positive_labels)
    file = pile.files[0].source.name
    if column is None:
        if may_have_none and not inputs.positive_labels:
            return labeler
        raise InputError(
            f"{file}: cannot tell which column holds the labels; name it with --label, or give the"
            " rows as --positive FILE --unlabeled FILE"
        )

    if cells.fold(column) == "presence" and not (inputs.is_scenario_given or inputs.case_control):
        raise InputError(
            f"{file}: column {quote(column)} suggests sightings beside background sites, whose"
            " probabilities need --scenario case-control (in Python, scenario='case_control')."
            " If the rows are one sample, in which some positives were labeled, say --scenario"
            " single"
        )
    try:
        positive = labels.positive_values(column, counts[column], inputs.positive_labels)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    rejected = labels.rejected_values(column, counts[column], positive, inputs.unlabeled_labels)
    return replace(labeler, column=column, positive_values=positive, rejected_values=rejected)
