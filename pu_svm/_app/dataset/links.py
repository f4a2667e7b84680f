"""Reading a table of links as a network, and knowing such a table when it is given as rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.hints import is_id_name
from pu_svm._app.dataset.inputs import Given
from pu_svm._app.dataset.network import Network
from pu_svm._app.dataset.schema import own_names
from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.tables import HEAD_ROWS, is_header
from pu_svm._base.messages import collecting_warnings, count_of, quote, quote_some, warn
from pu_svm._base.types import Floats
from pu_svm.exceptions import InputError

_END_NAME = re.compile(r"(.* )?(source|target|from|to|src|dst|head|tail|parent|child)( .*)?")
_NUMBERED_END_NAME = re.compile(rf"{_END_NAME.pattern}|(.* )?[ab]|\D+[12]")  # such as `protein1`
_WEIGHT_NAME = re.compile(r"(.* )?(weight|score|strength|confidence|count|similarity|value)s?")
_MOST_DISTINCT_ENDS = 0.9  # A larger share of distinct values makes a column of ids.
_LEAST_SHARED_ENDS = 0.25  # In a list of links, this share of the first ends are second ends too.
_MOST_COLUMNS_OF_LINKS = 4


def read_network(sources: Sequence[Given], options: ReadOptions) -> Network:
    """The first two columns of each table are the ends of its links."""
    firsts, seconds, weights = [], [], []
    for file in open_files(sources, options):
        chunks = _with_header_settled(_with_spaces_as_delimiter(file)).chunks()
        head = next(chunks, None)
        if head is None:
            continue
        first, second, *others = _link_columns(head)
        weight = _weight_column(head, others)
        for rows in chain([head], chunks):
            firsts.append(rows.id_array(first).cast(pa.large_string()))
            seconds.append(rows.id_array(second).cast(pa.large_string()))
            weights.append(_weights(rows, weight) if weight else np.ones(len(rows)))
    if not weights:
        raise InputError("the table of links has no rows")
    ends = pa.concat_arrays(firsts), pa.concat_arrays(seconds)
    n_blank = pc.or_(*(pc.equal(own, "") for own in ends)).true_count
    if n_blank:
        warn(f"left out {count_of(n_blank, 'link')} with a blank end")
    network = Network.of(*ends, np.concatenate(weights))
    if not network.weights.nnz:
        raise InputError("no link joins two different nodes with a weight above 0")
    return network


def _link_columns(rows: Batch) -> list[str]:
    names = own_names(rows) if rows.matrix is None else []
    if len(names) < 2:
        raise InputError(
            f"{rows.file}: links must be a table whose first two columns are ids, and this is"
            f" {'a matrix' if rows.matrix is not None else 'one column'}"
        )
    return names


def _first_rows(file: DataFile) -> Batch | None:
    """With any header as the first row. The reading that follows gives the warnings."""
    with collecting_warnings():
        return next(replace(file, options=replace(file.options, header=False)).chunks(), None)


def _with_spaces_as_delimiter(file: DataFile) -> DataFile:
    """Two words on each line are a link here, though elsewhere they would be a short text."""
    if file.options.delimiter or file.format not in ("csv", "text", "ids"):
        return file
    rows = _first_rows(file) if file.format == "csv" else None
    if rows and len(rows.columns) > 1:
        return file
    return replace(file, format="csv", options=replace(file.options, delimiter=" "))


def _with_header_settled(file: DataFile) -> DataFile:
    """A first line such as `0,1` looks like a header, and `from,to` like a link.

    What tells them apart is that a node usually has other links too.
    """
    if file.options.header is not None or file.format not in ("csv", "tsv", "xlsx"):
        return file
    rows = _first_rows(file)
    if not rows or len(rows.columns) < 2:
        return file
    names = list(rows.columns)
    first, *body = map(list, zip(*(rows.texts(name)[:HEAD_ROWS] for name in names), strict=True))
    ends = first[:2]
    # Files that were joined end to end repeat their header.
    pairs = zip(rows.texts(names[0]), rows.texts(names[1]), strict=True)
    others = {end for pair in pairs if list(pair) != ends for end in pair}
    body = [row for row in body if row != first]
    is_link = all(map(cells.is_number, ends)) or not others.isdisjoint(ends)
    are_names = all(_NUMBERED_END_NAME.fullmatch(cells.words_of(end)) for end in ends)
    has_header = not is_link and (are_names or is_header(first, body, ()))
    return replace(file, options=replace(file.options, header=has_header))


def _weight_column(rows: Batch, others: Sequence[str]) -> str | None:
    """The column that is named as a weight, or else a third and last one that holds numbers."""
    named = [name for name in others if _WEIGHT_NAME.fullmatch(cells.words_of(name))]
    if named:
        return named[0]
    if len(others) == 1 and cells.is_number(rows.texts(others[0])[0]):
        is_time = re.search("time|date|year", others[0].lower())
        if not (is_time or is_id_name(others[0])):
            return others[0]
    if others:
        warn(f"{rows.file}: {quote_some(others)} is not used; a weight is a column named 'weight'")
    return None


def _weights(rows: Batch, name: str) -> Floats:
    weights = rows.numbers(name)
    bad = np.flatnonzero(~(weights >= 0))
    if len(bad):
        raise rows.error(bad[0], f"the weight in column {quote(name)} is missing or negative")
    return weights


def look_like_links(rows: Batch) -> bool:
    """Whether the first two columns are named as ends, or repeat and name the same things."""
    names = own_names(rows) if rows.matrix is None else []
    if not 2 <= len(names) <= _MOST_COLUMNS_OF_LINKS:
        return False
    if all(_END_NAME.fullmatch(cells.words_of(name)) for name in names[:2]):
        return True
    if is_id_name(names[0]) != is_id_name(names[1]):
        return False
    first, second = (rows.id_array(name).cast(pa.large_string()).unique() for name in names[:2])
    n_distinct, n_shared = max(len(first), len(second)), pc.is_in(first, second).true_count
    both_repeat = n_distinct < _MOST_DISTINCT_ENDS * len(rows)
    return both_repeat and n_shared >= _LEAST_SHARED_ENDS * n_distinct
