"""CSV, TSV and their relatives."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from pu_svm._io.batch import Batch
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.readers import layout, tables
from pu_svm._io.readers.splitting import read_runs, split_records, take_batch
from pu_svm._io.source import Source


def _choose_delimiter(source: Source, options: ReadOptions) -> tuple[str, int]:
    """The delimiter, and the number of lines that only declare it."""
    head = take_batch(source.lines(), tables.HEAD_ROWS)
    if head and (declared := re.fullmatch(r'"?sep=([^"\n])"?\n?', head[0][1], re.IGNORECASE)):
        return options.delimiter or declared[1], 1
    given = options.delimiter or ("\t" if options.format == "tsv" else None)
    return given or layout.guess_delimiter(source, head) or layout.NO_DELIMITER, 0


def read_delimited(source: Source, options: ReadOptions) -> Iterator[Batch]:
    delimiter, n_declarations = _choose_delimiter(source, options)
    lines = dropwhile(lambda line: line[0] <= n_declarations, source.lines())
    records = split_records(source, lines, delimiter, quiet=True)
    if not (head := take_batch(records, tables.HEAD_ROWS)):
        return
    header, body, width = tables.split_head(source, head, options)
    if not body:
        return
    separator = {**layout.DELIMITERS, " ": "space"}.get(delimiter, repr(delimiter))
    description = "one column" if width == 1 else f"{separator}-separated"
    runs = read_runs(source, delimiter, width, first_line=body[0][0])
    # Semicolons are the separator of the countries that write 1.234 for 1234.
    yield from tables.to_batches(
        source, runs, header, width, options, description, "csv", presume_point=delimiter != ";"
    )
