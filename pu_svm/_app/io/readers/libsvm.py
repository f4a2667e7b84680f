"""Data files in libSVM's text format."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._base.source import Source
from pu_svm._svm.libsvm_text import parse_rows

count_rows = Source.estimate_lines


def read_libsvm(source: Source) -> Iterator[Batch]:
    first_row = 1
    for rows in parse_rows(source, source.blocks()):
        columns = {"label": pa.array(rows.labels)}
        if rows.query_ids.max() >= 0:
            columns["qid"] = pa.array(rows.query_ids, mask=rows.query_ids < 0)
        if rows.comments:
            columns["comment"] = pa.array(rows.comments)
        numbers = first_row + np.arange(len(rows.labels))
        yield Batch(source.name, numbers, columns, rows.matrix, rows.lines, "libSVM", "libsvm")
        first_row += len(numbers)


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    return read_libsvm(source)
