"""Data files in libSVM's text format."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._base.source import Source
from pu_svm._svm.libsvm_text import parse_rows


def read_libsvm(source: Source, options: ReadOptions | None = None) -> Iterator[Batch]:
    first_row = 1
    for rows in parse_rows(source, source.blocks()):
        columns = {"label": pa.array(rows.labels)}
        if rows.query_ids.max() >= 0:
            columns["qid"] = pa.array(rows.query_ids, mask=rows.query_ids < 0)
        if rows.comments:
            columns["comment"] = pa.array(rows.comments)
        yield Batch(
            file=source.name,
            row=first_row + np.arange(len(rows.labels)),
            columns=columns,
            matrix=rows.matrix,
            line=rows.lines,
            layout="libSVM",
            format="libsvm",
        )
        first_row += len(rows.labels)
