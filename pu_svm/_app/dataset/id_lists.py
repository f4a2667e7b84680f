"""Known positives that are given as a bare list of ids, PMIDs or DOIs of rows in the pile."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from pathlib import PureWindowsPath
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.hints import is_id_name
from pu_svm._app.dataset.links import refuse_links
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.roles import FEATURE_ROLES, Column, names_with
from pu_svm._app.dataset.schema import Schema, column_names, own_names
from pu_svm._app.io.accessions import accession_of, ids_of_headers, meant_by
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.data_file import DataFile
from pu_svm._app.io.names import NameIndex
from pu_svm._app.io.references import ID_FIELDS, columns_for
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm._base.types import Mask
from pu_svm.exceptions import InputError

_WRAPPING = (
    r"(?i)^(?:(?:https?://)?(?:(?:dx\.|www\.)?doi\.org|pubmed\.ncbi\.nlm\.nih\.gov)/"
    r"|doi:? *|(?:pmid|pubmed)[:-]? *)(10\.\S+?|\d+)/?$"
)
_CODES = r"^(?:[^\s\d]*\d\S*\s*)+$"  # Each of its words has a digit.
# Unless its name says that it holds ids, a column whose values recur more often is a feature.
_MOST_ROWS_PER_ID = 3
_MOST_WORDS_PER_ID = 2  # Cells that are longer than this on average are documents.
# A column that could be a feature holds ids only if the pile has this share of its values.
_LEAST_SHARE_FOUND = 0.5

# For each column of the pile, how often it holds each listed id, as the pile spells that.
_Matches = dict[str, Counter[str]]


@dataclass(frozen=True)
class IdList:
    columns: tuple[str, ...]  # of the pile: one, or else its DOI and its PMID
    ids: pa.Array

    @classmethod
    def of(cls, column: str, ids: pa.Array) -> Self:
        return cls((column,), _unwrapped(ids).cast(pa.string()))

    def holds(self, rows: Batch) -> Mask:
        matches = (pc.is_in(_plain_ids(rows, name), self.ids) for name in self.columns)
        return np.any([match.to_numpy(zero_copy_only=False) for match in matches], axis=0)


def find_id_list(
    known: Sequence[DataFile],
    heads: Sequence[Batch],
    pile: Pile,
    pile_head: Batch,
    schema: Schema,
    id_column: str | None,
) -> IdList | None:
    """The ids that the `known` files list, or None if those files hold whole rows.

    `heads` are the first chunks of those files, and `schema` has the columns of the pile.
    """
    index = NameIndex(schema.names)
    head_of = {head.file_index: head for head in heads}
    # Each of the user's arguments has one head, which speaks for all the files of a folder.
    keys = {
        file.argument: _key_column(head_of[file.index], index, id_column)
        for file in known
        if file.index in head_of
    }
    if not all(keys.values()):
        return None
    if len(schema.names) < 2:
        refuse_links(pile_head)
        return None
    lists = []
    for file in known:
        if file.argument in keys:
            names = head_of[file.index].columns if file.index in head_of else ()
            for name in _with_partner(keys[file.argument], names):
                lists.append(_read_ids(file, name, index))
    listed = list(dict.fromkeys(one for own in lists for one in own))
    if all(file.format == "folder" for file in pile.files):
        listed = _as_in_folder(listed, pile)
    ids = accession_of(pa.array(listed, pa.string()))

    # The ids are sought first in the pile's column of the same name, or else in its ids.
    same_name = index.find(next(iter(keys.values())))
    if same_name:
        likely = _with_partner(same_name, schema.names)
    else:
        named = id_column, *_ids_of_papers(schema.names)
        likely = [name for name in schema.names if name in named or is_id_name(name)]
    found = _search(pile, schema, likely, ids)
    # Lines of text are a column "text" by our own naming, which says nothing of the pile's.
    if not found and (not same_name or known[0].format == "text"):
        found = _search(pile, schema, [name for name in schema.names if name not in likely], ids)
    column = max(found, key=lambda name: (len(found[name]), name == id_column), default=None)
    head = schema.align(pile_head)
    if id_column is None and column in (None, *head.index_names, *own_names(head)[:2]):
        refuse_links(pile_head)
    may_be_feature = same_name and same_name != id_column and not is_id_name(same_name)
    if may_be_feature and (column is None or len(found[column]) < _LEAST_SHARE_FOUND * len(ids)):
        return None

    source = known[0].source.name
    if column is None:
        where = f"column {quote(same_name)}" if same_name else "any column"
        raise InputError(
            f"{source}: has nothing to learn from, so it was taken for a list of ids, but"
            f" none of {quote_some(listed, 3)} is in {where} of the unlabeled rows"
        )
    chosen = _with_partner(column, found)
    rivals = [name for name in found if len(found[name]) == len(found[column])]
    if not set(rivals) <= set(chosen) and column != id_column:
        raise InputError(f"{source}: its ids fit {quote_some(rivals)} alike; choose with --id")

    # A first line with no digit is likely a header, so it is not missed.
    headers = {own[0] for own in lists if own and not any(map(str.isdigit, own[0]))}
    present = {one for name in chosen for one in found[name]}
    meant = meant_by(listed, present)
    absent = [one for one in listed if not meant[one] and one not in headers]
    warn_of_absent(source, absent, sum(map(bool, meant.values())), chosen)
    known_ids = sorted({one for own in meant.values() for one in own})
    return IdList(tuple(chosen), pa.array(known_ids, pa.string()))


def warn_of_absent(source: str, absent: list[str], n_present: int, columns: Sequence[str]) -> None:
    if absent:
        warn(
            f"{source}: {len(absent):,} of {count_of(len(absent) + n_present, 'id')} not found"
            f" in column {quote_some(columns)} of the unlabeled rows, and so not used:"
            f" {quote_some(absent)}"
        )


def is_list_of_ids(rows: Batch, pile: Batch, columns: Sequence[Column]) -> bool:
    """Whether a file of one column names rows, and so cannot be more rows for the `pile`.

    It does if it lists the pile's ids, or has codes where the pile has sequences or prose.
    """
    (name,) = rows.columns
    learnt = names_with(columns, *FEATURE_ROLES)
    if rows.matrix is not None or (rows.format != "text" and NameIndex(learnt).find(name)):
        return False
    listed = accession_of(_plain_ids(rows, name))
    for own in filter(pile.has, names_with(columns, "id")):
        if _holds_for_most(pc.is_in(listed, accession_of(_plain_ids(pile, own)).cast(listed.type))):
            return True
    texts = [pile.text_array(own) for own in names_with(columns, "text", "characters", "sequence")]
    return bool(texts) and _are_codes(listed) and not any(map(_are_codes, texts))


def _are_codes(texts: pa.Array) -> bool:
    return _holds_for_most(pc.match_substring_regex(texts, _CODES))


def _holds_for_most(flags: pa.Array) -> bool:
    return 2 * flags.true_count >= len(flags)


def _plain_ids(rows: Batch, column: str) -> pa.Array:
    return _unwrapped(rows.id_array(column))


def _unwrapped(ids: pa.Array) -> pa.Array:
    """Ids without the prefix or address of a DOI or a PMID, or the rest of a FASTA header.

    The case of a DOI does not count.
    """
    ids = ids_of_headers(pc.replace_substring_regex(ids, _WRAPPING, r"\1"))
    return pc.if_else(pc.starts_with(ids, "10."), pc.utf8_lower(ids), ids)


def _ids_of_papers(names: Iterable[str]) -> list[str]:
    """The columns that hold DOIs or PMIDs."""
    return [name for field in ID_FIELDS for name in columns_for(field, names)]


def _with_partner(column: str, names: Iterable[str]) -> list[str]:
    """Some papers have only a DOI and others only a PMID, so the two are searched together."""
    partners = _ids_of_papers(names)
    return partners if column in partners else [column]


def _key_column(head: Batch, names: NameIndex, id_column: str | None) -> str:
    """The column of ids in a file of positives, or "" if the file has something to learn from."""
    own = column_names(head) if head.matrix is None else []
    shared = [name for name in own if head.named and names.find(name)]
    if shared and all(is_id_name(name) or names.find(name) == id_column for name in shared):
        return max(shared, key=lambda name: (head.ids(name) != "").sum())
    own = own_names(head) if own else []
    if len(own) != 1:
        return ""
    n_words = pc.list_value_length(pc.utf8_split_whitespace(_plain_ids(head, own[0])))
    return own[0] if pc.mean(n_words).as_py() <= _MOST_WORDS_PER_ID else ""


def _read_ids(file: DataFile, column: str, names: NameIndex) -> list[str]:
    """The ids in one column of a file.

    The first id can be mistaken for a header, so a header that names no column of the pile counts
    as an id.
    """
    ids: list[str] = []
    for rows in file.chunks():
        has_header_line = rows.named and rows.line is not None and rows.format != "text"
        if not ids and has_header_line and not names.find(column):
            header = Batch(rows.file, rows.row[:1], Columns.of({column: pa.array([column])}))
            ids += _plain_ids(header, column).to_pylist()
        ids += filter(None, _plain_ids(rows, column).to_pylist())
    return ids


def _as_in_folder(listed: Iterable[str], pile: Pile) -> list[str]:
    """A document may be listed with its folder, or without its extension."""
    by_stem = defaultdict(list)
    for names in pile.map(methodcaller("ids", "id"), "finding ids"):
        for name in names:
            by_stem[PureWindowsPath(name).stem].append(name)
    ids = []
    for one in listed:
        documents = by_stem.get(one) or by_stem.get(PureWindowsPath(one).stem, [])
        ids.append(documents[0] if len(documents) == 1 else one)
    return list(dict.fromkeys(ids))


def _search(pile: Pile, schema: Schema, names: Sequence[str], ids: pa.Array) -> _Matches:
    """Those of the columns that name rows by these ids."""
    if not names:
        return {}
    found: _Matches = {name: Counter() for name in names}
    for part in pile.map(partial(_matches_in, schema, names, ids), "finding ids"):
        for name, matches in part.items():
            found[name].update(matches)
    return {
        name: counts
        for name, counts in found.items()
        if counts and (is_id_name(name) or counts.total() <= _MOST_ROWS_PER_ID * len(counts))
    }


def _matches_in(schema: Schema, names: Sequence[str], ids: pa.Array, rows: Batch) -> _Matches:
    rows = schema.align(rows)
    matches = {}
    for name in filter(rows.has, names):
        own = _plain_ids(rows, name)
        matches[name] = Counter(own.filter(pc.is_in(accession_of(own), ids)).to_pylist())
    return matches
