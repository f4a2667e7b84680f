"""Reading a table of links as a network, and knowing such a table when it is given as rows."""

import re
from collections.abc import Sequence
from contextlib import suppress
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
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.data_file import DataFile, open_files
from pu_svm._app.io.names import position_names
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.tables import HEAD_ROWS, is_header
from pu_svm._base.messages import collecting_warnings, count_of, quote_some, warn
from pu_svm.exceptions import InputError

_END_NAME = re.compile(r"(.* )?(source|target|from|to|src|dst|head|tail|parent|child)( .*)?")
_NUMBERED_END_NAME = re.compile(rf"{_END_NAME.pattern}|(.* )?[ab]|\D+[12]")  # such as `protein1`
_WEIGHT_NAME = re.compile(r"(.* )?(weight|score|strength|confidence|count|similarity)s?")
# These are times, and measures that are lower for a stronger link.
_NO_WEIGHT_NAME = re.compile(r"time|date|year|dist|length|cost|rank|fdr|\b[peq] ?(val|adj|$)")
_MOST_DISTINCT_ENDS = 0.9  # A larger share of distinct values makes a column of ids.
_LEAST_SHARED_ENDS = 0.25  # In a list of links, this share of the first ends are second ends too.
_MOST_COLUMNS_OF_LINKS = 4
_FEWEST_NODES = 20  # Columns with fewer values are more likely counts or ratings.


def read_network(sources: Sequence[Given], options: ReadOptions) -> Network:
    """The first two columns of each table are the ends of its links."""
    firsts, seconds, weights = [], [], []
    for file in open_files(sources, options):
        chunks = _with_layout_settled(file).chunks()
        head = next(chunks, None)
        if head is None:
            continue
        first, second, *others = _link_columns(head)
        weight = _weight_column(head, others)
        for rows in chain([head], chunks):
            firsts.append(rows.id_array(first).cast(pa.large_string()))
            seconds.append(rows.id_array(second).cast(pa.large_string()))
            weights.append(rows.weights(weight) if weight else np.ones(len(rows)))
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
    """The two ends, and then the other columns."""
    names = own_names(rows) if rows.matrix is None else []
    names = [name for name in names if any(rows.text_codes(name)[1])]
    if len(names) < 2:
        raise InputError(
            f"{rows.file}: links must be a table whose first two columns are ids, and this is"
            f" {'a matrix' if rows.matrix is not None else 'one column'}"
        )
    if rows.file.lower().endswith(".sif") and len(names) == 3:  # The link's type stands between.
        return names[::2]
    named = [name for name in names if cells.fold(name) in ("source", "target", "from", "to")]
    return list(dict.fromkeys([*named, *names])) if len(named) == 2 else names


def _first_rows(file: DataFile) -> Batch | None:
    """With the first row as their header. The reading that follows gives any warning or error."""
    with collecting_warnings(), suppress(InputError):
        return next(replace(file, options=replace(file.options, header=True)).chunks(), None)
    return None


def _with_layout_settled(file: DataFile) -> DataFile:
    """With the delimiter and the header that suit links, unless the user gave them."""
    options = file.options
    rows = _first_rows(file) if file.format in ("csv", "tsv", "xlsx") else None
    is_one_column = file.format == "csv" and rows is not None and len(rows.columns) == 1
    if not options.delimiter and (is_one_column or file.format in ("text", "ids")):
        # Two words on each line are a link here, though elsewhere they would be a short text.
        file = replace(file, format="csv", options=replace(options, delimiter=" "))
        rows = _first_rows(file)
    if options.header is not None or not rows or len(rows.columns) < 2:
        return file
    return replace(file, options=replace(file.options, header=_has_header(rows)))


def _has_header(rows: Batch) -> bool:
    """A first line such as `0,1` looks like a header, and `from,to` like a link.

    What tells them apart is that a node usually has other links too.
    """
    if rows.index_names:
        return True
    first, ends = list(rows.columns), own_names(rows)[:2]
    others = {end for name in ends for end in rows.texts(name)}
    if all(map(cells.is_number, ends)) or not others.isdisjoint(ends):
        return False
    body = [*map(list, zip(*(rows.texts(name)[:HEAD_ROWS] for name in first), strict=True))]
    are_names = all(_NUMBERED_END_NAME.fullmatch(cells.words_of(end)) for end in ends)
    if are_names or is_header(first, body, ()):
        return True
    if all(re.search(r"\d", end) for end in ends):
        return False
    warn(
        f"{rows.file}: took {quote_some(ends)} for a header, as no other link names them;"
        " --no-header makes them a link"
    )
    return True


def _weight_column(rows: Batch, others: Sequence[str]) -> str | None:
    """The column that is named as a weight, or else a third and last one that holds numbers."""
    named = [name for name in others if _WEIGHT_NAME.fullmatch(cells.words_of(name))]
    if named:
        return named[0]
    is_other = any(_NO_WEIGHT_NAME.search(cells.words_of(n)) or is_id_name(n) for n in others)
    if len(others) == 1 and not is_other and cells.is_number(rows.texts(others[0])[0]):
        return others[0]
    if others:
        warn(f"{rows.file}: {quote_some(others)} is not used; a weight is a column named 'weight'")
    return None


def refuse_links(rows: Batch) -> None:
    """Raises an error if a pile whose positives are given as ids is a list of links."""
    if _look_like_links(_split_at_spaces(rows)):
        raise InputError(
            f"{rows.file}: looks like the links of a network, so give it as --links (in Python,"
            " links=) in place of --unlabeled. If its rows are to be ranked, set --id"
        )


def _split_at_spaces(rows: Batch) -> Batch:
    """Lines of two or three words as a table of the first two. Other rows stay as they are."""
    if len(rows.columns) != 1 or rows.line is None:
        return rows
    words = [text.split() for text in rows.texts(next(iter(rows.columns))) if text[:1] not in "#%"]
    if set(map(len, words)) not in ({2}, {3}):
        return rows
    ends = {name: pa.array(own[k] for own in words) for k, name in enumerate(position_names(2))}
    return replace(rows, row=rows.row[: len(words)], columns=Columns.of(ends))


def _look_like_links(rows: Batch) -> bool:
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
    both_repeat = _FEWEST_NODES <= n_distinct < _MOST_DISTINCT_ENDS * len(rows)
    return both_repeat and n_shared >= _LEAST_SHARED_ENDS * n_distinct
