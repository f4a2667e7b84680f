"""What each column is for: as the user set it, or guessed from its name and values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
from pyarrow import types

from pu_svm._app.dataset import hints, labels
from pu_svm._app.dataset.decisions import decision_columns
from pu_svm._app.dataset.schema import text_columns
from pu_svm._app.io import cells, references
from pu_svm._app.io.batch import Batch, date_unit, key_codes
from pu_svm._app.io.columns import is_number
from pu_svm._app.io.names import NameIndex, resolve_all, vector_of
from pu_svm._base.messages import quote, quote_some, warn
from pu_svm._base.types import Floats, Integers, Mask
from pu_svm._storage.kinds import saved_as
from pu_svm.exceptions import InputError

# Their features come in this order.
FEATURE_ROLES = ("feature", "category", "node", "sequence", "characters", "text")
SINGLE_ROLES = ("id", "group", "weight", "label")  # Only one column can have each of these.
ROLES = (*FEATURE_ROLES, *SINGLE_ROLES, "ignored")
USERS_ROLES = tuple(role for role in ROLES if role != "node")  # With links, the id gets that role.
GIVEAWAY = "gives the labels away"  # This is the reason of a column that is ignored for that.

_TWO_STYLES = "codes beside serial numbers"
_MOLECULES = ("protein", "dna", "rna")
_SIGNS_OF_AN_EXPORT = ("authors", "journal", "doi", "pmid")
_SUREST_FIRST = ("given", "name", "values")  # These are the values of `Column.basis`.
# Whole numbers may be the codes of a category if there are at most this many, and each has on
# average this many rows.
_MOST_CODES = 20
_FEWEST_ROWS_PER_CODE = 3
# Words are ids if this share of the cells differ, and there are this many cells.
_LEAST_DISTINCT_NAMES = 0.7
_FEWEST_NAMES = 10
# Words among numbers make a category only if there are at least this many, and at least this share
# of the cells. Fewer are mistakes.
_FEWEST_SCALE_WORDS = 3
_LEAST_SCALE_WORD_SHARE = 0.02
_MANY_COLUMNS = 100  # In a wider table, some column of measurements lacks ties by chance.
_MOST_POSITIVE = 0.5  # A value that more of the pile has is a usual one, and no label.
_MOST_COLUMNS_LISTED = 8


@saved_as("column")
@dataclass
class Column:
    name: str
    role: str
    reason: str = ""  # for display: why it has the role, where that is not plain
    unit: str = ""
    codes: bool = False  # a feature of a few whole numbers, which may be a category
    basis: str = "values"  # what set the role: "given" by the user, the "name" or the "values"
    is_group: bool = False  # An id can name groups too, as a customer's number does.
    is_id: bool = False  # A column that is learnt from can be the id too, as a domain's name is.


def names_with(columns: Sequence[Column], *roles: str) -> list[str]:
    return [column.name for column in columns if column.role in roles]


def name_with(columns: Sequence[Column], role: str) -> str | None:
    return next((column.name for column in columns if column.role == role), None)


def id_names(columns: Sequence[Column]) -> list[str]:
    """The id, followed by pandas' unnamed index if that stands beside it."""
    return [column.name for column in columns if column.is_id] + names_with(columns, "id")


def id_name(columns: Sequence[Column]) -> str | None:
    return next(iter(id_names(columns)), None)


def listed_names(columns: Sequence[Column]) -> list[str]:
    """The columns by which a reader knows a row, and which every list therefore shows."""
    return list(dict.fromkeys(id_names(columns) + names_with(columns, "characters")))


def given_roles(roles: Mapping[str, Sequence[str]], names: Sequence[str]) -> dict[str, str]:
    """From the columns that the user gave for each role, to the role given for each column."""
    given: dict[str, str] = {}
    index = NameIndex(names)
    for role, columns in roles.items():
        if role == "sequence" and index.find(role):
            # {"sequence": "protein"} can also say that the column "sequence" holds proteins.
            columns = [
                role if cells.fold(name) in _MOLECULES and not index.find(name) else name
                for name in columns
            ]
        resolved = resolve_all(columns, names)
        if len(resolved) > 1 and role in SINGLE_ROLES:
            raise InputError(f"only one column can be the {role}")
        for name in resolved:
            earlier = given.setdefault(name, role)
            if {earlier, role} == {"id", "group"}:  # A customer's number names and groups rows.
                given[name] = "id"
            elif earlier != role:
                raise InputError(f"column {quote(name)} is given as {earlier} and as {role}")
    return given


def assign_roles(
    chunks: Sequence[Batch], names: Sequence[str], given: Mapping[str, str], labeled: Mask
) -> list[Column]:
    """A role for each of `names`. `given` maps names to the roles that the user set."""
    guesser = _Guesser(chunks, names, given)
    has_label = "label" in given.values()
    leftovers = guesser.leftover_labels(labeled, has_label)
    columns = []
    lacked: dict[str, list[str]] = defaultdict(list)
    for name in names:
        file = guesser.file_lacking.get(name)
        if name in given:
            if file and given[name] not in ("ignored", "label"):
                raise InputError(f"{file}: has no column {quote(name)}")
            column = guesser.with_role(name, given[name])
        elif file:
            if guesser.could_be_feature(name):
                lacked[file].append(name)
            column = Column(name, "ignored", f"not in {file}")
        elif name in leftovers and has_label:
            column = Column(name, "ignored", "may hold labels")
        elif name in leftovers:
            column = Column(name, "label", "labels inside the files are not used")
        else:
            column = guesser.guess(name)
        columns.append(column)

    for file, absent in lacked.items():
        warn(f"{file} lacks {quote_some(absent)}, so no row's value there is used")
    if guesser.is_table and not names_with(columns, *FEATURE_ROLES):
        roles = "; ".join(map(_in_words, columns[:_MOST_COLUMNS_LISTED]))
        raise InputError(
            f"no column is left to learn from: {roles}. See --feature, --text, --characters and"
            " --sequence"
        )
    _keep_one_of_each(columns, guesser.sampled)
    own_id = id_name(columns)
    if own_id is None or hints.is_unnamed_index(own_id, guesser.index_names):
        strings = (column for column in columns if column.role == "characters")
        distinct = next((c for c in strings if hints.are_distinct(chunks, c.name)), None)
        if distinct:
            distinct.is_id = True
    return columns


def _in_words(column: Column) -> str:
    text = f"{column.name} is {column.role}"
    return f"{text} ({column.reason})" if column.reason else text


def _keep_one_of_each(columns: list[Column], sampled: Sequence[Batch]) -> None:
    """Of several ids, groups, weights or labels, the surest and then the fullest keeps its role."""

    def doubt(column: Column) -> tuple[int, int]:
        n_blank = 0
        if column.role == "id":
            n_blank = sum((rows.ids(column.name) == "").sum() for rows in sampled)
        return _SUREST_FIRST.index(column.basis), n_blank

    for role in SINGLE_ROLES:
        rivals = [column for column in columns if column.role == role]
        if len(rivals) > 1:
            for column in sorted(rivals, key=doubt)[1:]:
                column.role = "ignored"
                column.reason = f"like the {role}: {column.reason}"


class _Guesser:
    """Guesses the roles of one table's columns, mostly from a sample of its rows."""

    def __init__(
        self, chunks: Sequence[Batch], names: Sequence[str], given: Mapping[str, str]
    ) -> None:
        self.chunks = chunks
        self.names = names
        self.is_table = chunks[0].matrix is None
        self.sampled = hints.sample_rows(chunks)
        self.index_names = {name for rows in chunks for name in rows.index_names}
        self.vectors = {name for rows in chunks for name in rows.nested}
        self.formats = {rows.format for rows in chunks}
        not_learnt = {name for name, role in given.items() if role not in FEATURE_ROLES}
        self._is_alone = len(set(names) - self.index_names - not_learnt) == 1

    @cached_property
    def file_lacking(self) -> dict[str, str]:
        """For each column that some file lacks, the first such file."""
        return {
            name: rows.file
            for rows in reversed(self.chunks)
            for name in self.names
            if name not in rows.columns and not rows.can_read(name)
        }

    def guess(self, name: str) -> Column:
        """The surer signs come first: the name, the kind of file, the type, and then the cells."""
        if self._is_component(name):
            return Column(name, "feature")
        if cells.words_of(name) in ("sample weight", "row weight"):
            return Column(name, "weight", "by its name", basis="name")
        if hints.is_group_name(name):
            return Column(name, "group", "by its name", basis="name")
        by_format = self._by_format(name)
        if by_format:
            return by_format
        has_id_name = hints.is_id_name(name) or self._reference_roles.get(name) == "own id"
        if self.is_table and not has_id_name and name in self._by_plain_numbers:
            return self._by_plain_numbers[name]
        sample = self._cells(name)
        if not sample:
            return Column(name, "ignored", "empty")
        if has_id_name and not hints.are_measurements(sample):
            return self._as_id(name)
        if not self.is_table:
            return Column(name, "ignored")
        return self._by_type(name, sample) or self._by_text(name, sample)

    def leftover_labels(self, labeled: Mask, has_label: bool) -> list[str]:
        """The columns that have the name of labels, or with no header the place of labels."""
        if self.is_table and len(self.names) == 1:
            return []
        may_go_by_place = not (has_label or any(rows.named for rows in self.chunks))
        doubtful = set(labels.label_candidates(self.names)) if may_go_by_place else set()
        doubtful |= {n for n in self.names if labels.may_be_outcome(n, n == self.names[-1])}
        return [
            name
            for name in self.names
            if cells.fold(name) in labels.LABEL_NAMES
            or (name in doubtful and self._is_class(name, labeled))
        ]

    def _is_class(self, name: str, labeled: Mask) -> bool:
        """Whether all the known rows have one value, and most of the others do not."""
        if name in self.file_lacking or labeled.sum() < 2 or labeled.all():
            return False
        codes, _ = key_codes(self.chunks, name)
        is_same = codes == codes[labeled][0]
        return bool(is_same[labeled].all() and is_same[~labeled].mean() < _MOST_POSITIVE)

    def with_role(self, name: str, role: str) -> Column:
        """A column whose role the user gave. A feature still needs its unit."""
        if role != "feature" or self._is_component(name) or name in self._by_plain_numbers:
            return Column(name, role, basis="given", is_id=role == "node")
        sample = self._cells(name)
        if hints.are_dates(sample):
            unit = date_unit(self.chunks, name)
        else:
            unit, _ = hints.usual_unit(sample)
        return Column(name, role, unit=unit, basis="given")

    def could_be_feature(self, name: str) -> bool:
        """Whether it is a loss that some file lacks this column."""
        if not self.is_table or labels.is_label_name(name) or self._is_aside(name):
            return False
        return any(_is_filled(rows, name) for rows in self.sampled if rows.has(name))

    def _is_aside(self, name: str) -> bool:
        """Whether a column is no feature for certain: an index, a file's name, a paper's source."""
        return (
            hints.UNNAMED_INDEX.fullmatch(name) is not None
            or name in self.index_names
            or self._reference_roles.get(name, "text") != "text"
            or ("folder" in self.formats and name == "id")
            or ("fasta" in self.formats and name in ("id", "description"))
        )

    def _cells(self, name: str) -> list[str]:
        return hints.sample_of_cells(self.chunks, self.sampled, name)

    def _is_component(self, name: str) -> bool:
        return name.endswith("]") and vector_of(name) in self.vectors

    def _by_format(self, name: str) -> Column | None:
        """The role that the kind of file, or pandas' index, settles."""
        first_format = self.chunks[0].format
        if first_format == "text" or (name == "text" and first_format == "folder"):
            sample = self._cells(name)
            if hints.are_sequences(name, sample):
                return Column(name, "sequence")
            are_strings = first_format == "text" and hints.are_short_strings("", sample)
            return Column(name, "characters" if are_strings else "text")
        if name in self.index_names:
            is_id = hints.are_distinct(self.chunks, name)
            return Column(name, "id" if is_id else "ignored", "the index")
        if "fasta" in self.formats and name == "sequence":
            return Column(name, "sequence")
        if "fasta" in self.formats and name == "description":
            # A description names the protein, and so often gives its class away.
            return Column(name, "ignored", "a header")
        role = self._reference_roles.get(name)
        if role == "ignored":
            return Column(name, role, "not what the paper is about")
        if role in ("text", "id") and self._cells(name):
            return Column(name, role, "by its name" if role == "id" else "", basis="name")
        return None

    def _as_id(self, name: str) -> Column:
        # Two searches may both return a paper, so its DOI can well repeat.
        may_repeat = cells.words_of(name) in references.ID_FIELDS
        if may_repeat or hints.are_distinct(self.chunks, name):
            return Column(name, "id", "by its name", basis="name")
        return Column(name, "ignored", "an id that repeats: if its rows are alike, use --group")

    @cached_property
    def _reference_roles(self) -> dict[str, str]:
        """For a table of papers: "text", "id", "own id" or "ignored" for each column it settles.

        A database's export is learnt from its text alone. In a table that a user made, of titles
        and abstracts, the columns that are no field of a reference are the user's own features.
        """
        if not any(rows.is_references for rows in self.chunks):
            return {}

        def columns_for(fields: Sequence[str]) -> list[str]:
            return [name for field in fields for name in references.columns_for(field, self.names)]

        is_export = bool(columns_for(_SIGNS_OF_AN_EXPORT))
        fields = [name for name in self.names if is_export or references.field_of(name)]
        roles = dict.fromkeys([*fields, *decision_columns(self.names)], "ignored")
        own_id = references.own_id_column(self.names)
        if own_id:
            roles[own_id] = "own id"
        roles |= dict.fromkeys(columns_for(references.ID_FIELDS), "id")
        return roles | dict.fromkeys(text_columns(self.chunks, self.names), "text")

    @cached_property
    def _by_plain_numbers(self) -> dict[str, Column]:
        """The columns that hold plain numbers are judged as one block, and never become text."""
        names = [n for n in self.names if n not in self.file_lacking and not self._is_component(n)]
        blocks = [rows.plain_numbers(names) for rows in self.sampled]
        values = np.concatenate([block for block, _ in blocks])
        is_used = np.all([is_plain for _, is_plain in blocks], axis=0)
        is_used &= ~np.isnan(values).all(axis=0)
        found = self._by_numbers(list(compress(names, is_used)), values[:, is_used])
        return {column.name: column for column in found}

    def _by_numbers(self, names: Sequence[str], values: Floats) -> list[Column]:
        """`values` is a sample of rows by `names`, with NaN for gaps."""
        columns = [Column(name, "feature") for name in names]
        has_fraction = np.abs(values - values.round()) > 0
        whole = np.flatnonzero(~has_fraction.any(axis=0))
        numbers = values[:, whole]

        n_distinct = _n_distinct(numbers)
        n_filled = (~np.isnan(numbers)).sum(axis=0)
        most_codes = np.minimum(n_filled / _FEWEST_ROWS_PER_CODE, _MOST_CODES)
        for j in whole[(n_distinct > 2) & (n_distinct <= most_codes)]:
            columns[j].codes = True

        # Each file may number its rows anew, so only ties within one chunk rule serial numbers out.
        parts = np.split(numbers, np.cumsum([len(rows) for rows in self.sampled])[:-1])
        has_no_ties = np.all([_n_distinct(part) >= len(part) for part in parts], axis=0)
        is_one_of_many = len(names) > _MANY_COLUMNS
        for j in whole[has_no_ties]:
            is_first = names[j] == self.names[0]
            if hints.are_ids_of_two_styles(self.chunks, names[j]):
                columns[j] = Column(names[j], "id", _TWO_STYLES)
            elif hints.is_serial(self.chunks, names[j], is_first, is_one_of_many):
                columns[j] = Column(names[j], "id", "numbers the rows")

        for j in np.flatnonzero(hints.are_numeric_dates(names, values)).tolist():
            columns[j] = Column(names[j], "ignored", "dates")
        return columns

    def _by_type(self, name: str, sample: list[str]) -> Column | None:
        """The role that the file's own type of the column settles."""
        kinds = {rows.kind(name) for rows in self.sampled if _is_filled(rows, name)}
        if kinds == {"boolean"}:
            return Column(name, "feature")
        if "date" in kinds:
            return Column(name, "ignored", "dates")
        if "category" in kinds:
            tests = hints.are_phrases, hints.are_sequences, hints.are_names
            is_free = any(test(name, sample) for test in tests)
            return None if is_free or hints.are_dates(sample) else Column(name, "category")
        if any(_is_list_of_values(rows.arrow(name).type) for rows in self.sampled):
            return Column(name, "ignored", "lists that are no vectors of one length")
        return None

    def _by_text(self, name: str, sample: list[str]) -> Column:
        unit, others = hints.usual_unit(sample)
        if others and hints.are_dates(sample):
            return Column(name, "ignored", "dates")
        # A scale such as 1, 2, "3+" is a category, but a stray word among numbers is a mistake.
        fewest_words = max(_FEWEST_SCALE_WORDS, _LEAST_SCALE_WORD_SHARE * len(sample))
        is_scale = len(set(sample)) <= _MOST_CODES and len(others) >= fewest_words
        if 2 * len(others) < len(sample) and not is_scale:
            if others and hints.are_ids_of_two_styles(self.chunks, name):
                return Column(name, "id", _TWO_STYLES)
            if unit or others:
                return Column(name, "feature", unit=unit)
            values = [number[0] for number in map(cells.split_number, sample) if number]
            if not values:
                return Column(name, "feature")
            return self._by_numbers([name], np.array(values)[:, None])[0]
        if hints.are_sequences(name, sample):
            return Column(name, "sequence")
        # A lone column is all that there is to learn from, so even codes will do.
        if (hints.are_short_strings if self._is_alone else hints.are_names)(name, sample):
            return Column(name, "characters")
        if len(self.names) == 1 or hints.are_phrases(name, sample):
            return Column(name, "text")
        if len(sample) >= _FEWEST_NAMES and len(set(sample)) > _LEAST_DISTINCT_NAMES * len(sample):
            if hints.look_like_data(sample):
                warn(
                    f"column {quote(name)} is not learnt from, since nearly every value differs, as"
                    " ids do. If it holds data, such as SMILES, turn it into numbers such as"
                    " fingerprints, or learn from its spelling with --characters; else name it with"
                    " --id or --ignore"
                )
            return Column(name, "id", "nearly every value differs")
        return Column(name, "category")


def _n_distinct(values: Floats) -> Integers:
    """For each column, the number of distinct values. Gaps do not count."""
    return 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)


def _is_filled(rows: Batch, name: str) -> bool:
    return any(rows.text_codes(name)[1])


def _is_list_of_values(kind: pa.DataType) -> bool:
    """Whether it is a list of numbers, or of lists or structs."""
    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return False
    return is_number(kind.value_type) or types.is_nested(kind.value_type)
