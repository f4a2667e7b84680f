"""Writing tables of results."""

import sys
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._io import columns
from pu_svm._io.atomic import StrPath, write_bytes
from pu_svm._io.limits import CHUNK_ROWS
from pu_svm._io.messages import printable
from pu_svm._io.spreadsheet import protect


def _csv_cells(column: pa.Array, delimiter: str, on_screen: bool) -> pa.Array:
    if pa.types.is_dictionary(column.type) and len(column.dictionary) <= len(column):
        return _csv_cells(column.dictionary, delimiter, on_screen).take(column.indices)
    if columns.is_number(column.type):
        return columns.to_text(column)
    texts = column.cast("string") if columns.is_text(column.type) else columns.to_text(column)
    texts = protect(texts.fill_null(""))
    if on_screen:
        texts = pa.array(map(printable, texts.to_pylist()), pa.string())
    if not pc.any(special := pc.match_substring_regex(texts, f'[{delimiter}"\r\n]')).as_py():
        return texts
    # A lone CR would end the row for some readers.
    escaped = pc.replace_substring(pc.replace_substring(texts, '"', '""'), "\r", "\n")
    return pc.if_else(special, pc.binary_join_element_wise('"', escaped, '"', ""), texts)


def _csv_blocks(tables: Iterable[pa.Table], delimiter: str, on_screen: bool) -> Iterator[bytes]:
    """Arrow's own writer would put quotes around every text, which tools such as cut keep."""
    for number, table in enumerate(tables):
        if number == 0:
            names = _csv_cells(pa.array(table.column_names), delimiter, on_screen)
            yield (delimiter.join(names.to_pylist()) + "\n").encode()
        for part in filter(len, table.to_batches(CHUNK_ROWS)):
            cells = (_csv_cells(column, delimiter, on_screen) for column in part.columns)
            lines = pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            yield bytes(text[0].as_buffer()) + b"\n"


def write_table(path: StrPath, tables: Iterable[pa.Table]) -> None:
    """Write `tables`, the parts of one table, as CSV or TSV. The path "-" is standard output."""
    if path == "-":
        sys.stdout.flush()
        for block in _csv_blocks(tables, ",", sys.stdout.isatty()):
            if hasattr(sys.stdout, "buffer"):
                sys.stdout.buffer.write(block)
            else:
                sys.stdout.write(block.decode())
        return
    is_tsv = str(path).lower().removesuffix(".gz").endswith(".tsv")
    with write_bytes(path) as stream:
        for block in _csv_blocks(tables, "\t" if is_tsv else ",", stream.isatty()):
            stream.write(block)
