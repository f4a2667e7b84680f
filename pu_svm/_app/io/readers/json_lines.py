"""JSON Lines: one object a line, whose keys are the columns.

Arrow's reader refuses a key whose values change type, which would let an ignored column stop a run.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from pu_svm._app.io import numbers
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.columns import is_text, to_arrow
from pu_svm._app.io.frames import typed_batch
from pu_svm._app.io.limits import MAX_CELLS, take_batch
from pu_svm._app.io.names import vector_of
from pu_svm._app.io.options import ReadOptions
from pu_svm._base.messages import quote_some, warn
from pu_svm._base.source import Source

_MOST_FIELDS = 1000  # An object with more keys is a mapping, such as word counts, and stays text.
_MOST_DEPTH = 8

Value = str | float | bool | None | list["Value"] | dict[str, "Value"]
Object = dict[str, Value]


def _parse(source: Source, number: int, line: str) -> Object:
    try:
        row = json.loads(line)
    except json.JSONDecodeError as error:
        raise source.error(
            f"not JSON ({error.msg}, at character {error.pos + 1})", number
        ) from None
    except (ValueError, RecursionError):
        raise source.error("a number is too long, or the nesting too deep", number) from None
    if not isinstance(row, dict):
        raise source.error('expected an object, such as {"name": 1}', number)
    return row


def _to_column(values: list[Value], depth: int = 0) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {dict, list}:  # Some writers put "" or [] for a missing one.
        values = [None if value in ("", []) else value for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict} and depth < _MOST_DEPTH:
        objects = [value if isinstance(value, dict) else {} for value in values]
        keys = _keys_of(objects)
        if 0 < len(keys) <= _MOST_FIELDS:
            return _to_table(objects, keys, depth + 1).to_struct_array().combine_chunks()
    if kinds == {list}:
        kinds = {type(entry) for value in values if isinstance(value, list) for entry in value}
    if kinds & {dict, list}:
        values = [value if value is None else str(value) for value in values]
    return to_arrow(values)


def _keys_of(objects: list[Object]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(objects)))


def _to_table(objects: list[Object], keys: list[str], depth: int = 0) -> pa.Table:
    columns = [_to_column([row.get(key) for row in objects], depth) for key in keys]
    return pa.table(columns, [key.encode(errors="replace").decode() for key in keys])


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    lines = (line for line in source.lines() if not line[1].isspace())
    names: dict[str, None] = {}
    decimal = options.decimal
    first_row = 1
    while batch := take_batch(lines):
        objects = [_parse(source, number, line) for number, line in batch]
        keys = _keys_of(objects)
        if not keys or len(keys) * len(objects) > MAX_CELLS:
            raise source.error("the objects share too few keys to be rows of a table", batch[0][0])
        table = _to_table(objects, keys)
        rows = typed_batch(source.name, table, first_row, layout="JSON Lines", format="jsonl")
        late = [name for name in rows.columns if name not in names and f"{name}[0]" not in names]
        if names and late:
            warn(
                f"{source.name}: the first rows lack {quote_some(late)}, which training leaves out"
            )
        names |= dict.fromkeys(rows.columns)
        # A key that these rows leave out is a gap. Vectors that differ in length are not.
        gaps = {
            name: pa.nulls(len(rows)) for name in names if not rows.has(vector_of(name) or name)
        }
        texts = {name: column for name, column in rows.columns.items() if is_text(column.type)}
        decimal = decimal or numbers.guess_decimal(pa.table(texts), presume_point=True)
        line = np.array([number for number, _ in batch])
        yield replace(rows, columns=rows.columns | gaps, line=line, decimal=decimal)
        first_row += len(rows)
