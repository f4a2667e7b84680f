"""Arrow columns of any type: making them, splitting them, and reading them as text."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from pu_svm._app.io import cells
from pu_svm._app.io.blocks import Block, Slot, alone
from pu_svm._app.io.limits import MAX_COLUMNS
from pu_svm._base.messages import number_to_text
from pu_svm._base.words import BOOLEANS

_NOT_CONVERTED = (pa.ArrowException, ValueError, TypeError, OverflowError)
_EXACT_WHOLE = 1e16  # From here on, Python too writes a float with an exponent.
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f\x7f]")


def _bytes_text(value: bytes) -> str:
    """Some writers store text as bytes. Other bytes, such as a hash, are spelt in hexadecimal."""
    with suppress(UnicodeDecodeError):
        if not _CONTROL.search(value):
            return value.decode()
    return value.hex()


def _cell_text(value: object) -> bytes | None:
    text = _bytes_text(value) if isinstance(value, bytes) else str(value)
    # pandas' kinds of gap are known by their text, so that pandas need not be imported.
    is_gap = text in ("None", "nan", "NaT", "<NA>") and not isinstance(value, str | bytes)
    return None if is_gap else text.encode(errors="replace")


def _as_text(values: Iterable[object]) -> pa.Array:
    return pa.array(map(_cell_text, values), pa.string())


def to_arrow(values: Iterable[object]) -> pa.Array:
    """A sequence as an Arrow column. Values that share no type become text."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    with suppress(*_NOT_CONVERTED):
        column = pa.array(values, from_pandas=True)
        if "extension<pandas" not in str(column.type):  # Periods and intervals read best as text.
            return column
    return _as_text(values)


def is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind)


def _is_bytes(kind: pa.DataType) -> bool:
    return types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind)


def is_number(kind: pa.DataType) -> bool:
    return is_plain_number(kind) or types.is_decimal(kind)


def is_plain_number(kind: pa.DataType) -> bool:
    """Whether NumPy has the same type of number. It has no decimals."""
    return types.is_integer(kind) or types.is_floating(kind)


def _holds_flags(texts: pa.Array) -> bool:
    """Whether a column of text has only True, False and missing values."""
    _, first = to_codes(texts[:9])  # A few cells rule out most columns.
    if any(text and text.lower() not in BOOLEANS for text in first):
        return False
    _, distinct = to_codes(texts)
    words = {text.lower() for text in distinct if not cells.is_missing(text)}
    return bool(words) and words <= BOOLEANS.keys()


def kind_of(column: pa.Array) -> str:
    kind = column.type
    if is_number(kind):
        return "number"
    if types.is_timestamp(kind) or types.is_date(kind):
        return "date"
    if types.is_dictionary(kind):
        return "category"
    if types.is_boolean(kind) or (is_text(kind) and _holds_flags(column)):
        return "boolean"
    return "text"


def _in_one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _plain_type(kind: pa.DataType) -> pa.DataType:
    """The same type with no views in it, at any depth."""

    def plain(field: pa.Field) -> pa.Field:
        return field.with_type(_plain_type(field.type))

    if types.is_string_view(kind):
        return pa.string()
    if types.is_binary_view(kind):
        return pa.binary()
    if types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _plain_type(kind.value_type), kind.ordered)
    if types.is_struct(kind):
        return pa.struct(map(plain, kind))
    if types.is_map(kind):
        return pa.map_(plain(kind.key_field), plain(kind.item_field), kind.keys_sorted)
    if types.is_fixed_size_list(kind):
        return pa.list_(plain(kind.value_field), kind.list_size)
    if types.is_list(kind) or types.is_list_view(kind):
        return pa.list_(plain(kind.value_field))
    if types.is_large_list(kind) or types.is_large_list_view(kind):
        return pa.large_list(plain(kind.value_field))
    return kind


def to_plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`column` in one piece, and in a layout that Arrow can select rows from."""
    column = _in_one_piece(column)
    if isinstance(column, pa.FixedShapeTensorArray | pa.JsonArray):
        column = column.storage
    if types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    kind = _plain_type(column.type)
    if "list_view" in str(column.type):  # A cast loses the values of those that are out of order.
        return pa.array(column.to_pylist(), kind)
    return column if kind == column.type else column.cast(kind)


def _vector_width(column: pa.Array) -> int:
    """The length of the column's vectors, or 0 unless it holds numbers in lists of one length."""
    kind = column.type
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return 0
    if not (is_number(kind.value_type) or types.is_boolean(kind.value_type)):
        return 0
    lengths = column.value_lengths().drop_null().unique().to_pylist()
    return lengths[0] if len(lengths) == 1 else 0


def split_nested(name: str, column: pa.Array) -> dict[str, Slot]:
    """A struct's fields, or the entries of vectors of one length. Any other column stays whole."""
    if types.is_struct(column.type):
        parts: dict[str, Slot] = {}
        for field, values in zip(column.type, column.flatten(), strict=True):
            parts |= split_nested(f"{name}.{field.name}", values)
        return parts
    width = _vector_width(column)
    if not 0 < width <= MAX_COLUMNS:
        return {name: alone(column)}
    # One `take` transposes the vectors, so that each entry's values lie together.
    present = column.is_valid().to_numpy(zero_copy_only=False)
    starts = (present.cumsum() - 1) * width
    places = (np.arange(width)[:, None] + starts).ravel()
    gaps = None if present.all() else np.tile(~present, width)
    block = Block(column.flatten().take(pa.array(places, mask=gaps)), width)
    return {f"{name}[{index}]": (block, index) for index in range(width)}


def to_text(column: pa.Array) -> pa.Array:
    """The cells as text without padding: a gap is empty, 12.0 is "12" and True is "1"."""
    kind = column.type
    if types.is_dictionary(kind):
        return to_text(column.dictionary).take(column.indices).fill_null("")
    if types.is_boolean(kind):
        return to_text(column.cast("int8"))
    if types.is_integer(kind):
        return column.cast("string").fill_null("")
    if types.is_floating(kind):
        values = column.to_numpy(zero_copy_only=False).astype(float)
        texts = pa.array(values, from_pandas=True).cast("string").fill_null("")
        whole = (values == np.trunc(values)) & (abs(values) < _EXACT_WHOLE)
        if whole.any():
            integers = pa.array(values[whole].astype(np.int64)).cast("string")
            return pc.replace_with_mask(texts, pa.array(whole), integers)
        return texts
    if not isinstance(kind, pa.BaseExtensionType) and not _is_bytes(kind):
        with suppress(*_NOT_CONVERTED):
            return pc.utf8_trim_whitespace(column.cast("string")).fill_null("")
    try:
        return to_text(_as_text(column.to_pylist()))
    except _NOT_CONVERTED:  # A list may hold dates past the year 9999.
        return to_text(_as_text(column[index : index + 1] for index in range(len(column))))


def as_shown(column: pa.Array) -> list[str]:
    """The cells as a person would know them: True rather than 1, and a date without midnight."""
    if types.is_boolean(column.type):
        return ["" if flag is None else str(flag) for flag in column.to_pylist()]
    texts = to_text(column)
    if types.is_timestamp(column.type):
        texts = pc.replace_substring_regex(texts, r" 00:00:00(\.0+)?$|\.0+$", "")
    return texts.to_pylist()


def concatenate(parts: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Array:
    """The parts of a column, in a type that holds them all, or failing that as text."""
    try:
        tables = [pa.table([part], ["cells"]) for part in parts]
        return pa.concat_tables(tables, promote_options="permissive")[0].combine_chunks()
    except pa.ArrowException:
        texts = [to_text(_in_one_piece(part)).cast(pa.large_string()) for part in parts]
        return pa.concat_arrays(texts)


def to_python(column: pa.Array) -> list[object]:
    """The cells as Python's own values, or as text where it has none for them or they are bytes."""
    kind = column.type
    if _is_bytes(kind.value_type if types.is_dictionary(kind) else kind):
        return pc.if_else(column.is_valid(), to_text(column), None).to_pylist()
    try:
        return column.to_pylist()
    except _NOT_CONVERTED:
        return to_text(column).to_pylist()


def distinct_texts(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """For each cell a place in the array of distinct texts, and that array."""
    coded = to_text(column).dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary


def _plain_spelling(texts: pa.Array) -> pa.Array:
    """In lower case, -9999.0 as -9999, and a date without its midnight."""
    idle = r"^([-+]?\d+)[.,]00?$|^([\d-]{10}) 00:00:00(?:\.0+)?$"
    return pc.replace_substring_regex(pc.utf8_lower(texts), idle, r"\1\2")


def without(column: pa.Array, words: list[str]) -> pa.Array:
    """`column` with a gap wherever it holds one of `words`."""
    if types.is_floating(column.type):
        values = column.to_numpy(zero_copy_only=False)
        numbers = [cells.split_number(word) for word in words]
        codes = [number[0] for number in numbers if number]
        codes += [float(word) for word in words if word.lower() in ("inf", "-inf")]
        with np.errstate(over="ignore"):
            gaps = np.isin(values, np.array(codes, values.dtype))
    else:
        places, texts = distinct_texts(column)
        found = pc.is_in(_plain_spelling(texts), _plain_spelling(to_text(pa.array(words))))
        gaps = found.to_numpy(zero_copy_only=False)[places]
    return column.take(pa.array(np.arange(len(column)), mask=gaps)) if gaps.any() else column


def to_codes(column: pa.Array) -> tuple[np.ndarray, list[str]]:
    """As `distinct_texts`, with a list of texts as Python writes them.

    That is how files and saved models have their floats.
    """
    if types.is_floating(column.type):
        codes, texts = to_codes(to_text(column))
        return codes, [number_to_text(float(text)) if text else "" for text in texts]
    if not is_text(column.type) and not types.is_integer(column.type):
        column = to_text(column)
    raw = column.dictionary_encode(null_encoding="encode")  # So each value is converted only once.
    places, trimmed = distinct_texts(raw.dictionary)
    return places[raw.indices.to_numpy()], trimmed.to_pylist()
