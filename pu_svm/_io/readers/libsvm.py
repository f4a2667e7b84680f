"""Data files in libSVM's text format."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from pu_svm import _core
from pu_svm._io.batch import Batch
from pu_svm._io.limits import MAX_FEATURE_INDEX
from pu_svm._io.messages import quote
from pu_svm._io.read_options import ReadOptions
from pu_svm._io.source import Source

count_rows = Source.estimate_lines


def parse_blocks(source: Source, blocks: Iterable[bytes], first_line: int = 1) -> Iterator[Batch]:
    first_row = 1
    for block in blocks:
        parsed = _core.parse_libsvm_text(block, MAX_FEATURE_INDEX)
        if parsed["error"]:
            token = f" (at {quote(parsed['error_token'])})" if parsed["error_token"] else ""
            raise source.error(parsed["error"] + token, first_line + parsed["n_lines"])
        if n_rows := len(parsed["labels"]):
            columns = {"label": pa.array(parsed["labels"])}
            if (query_ids := parsed["query_ids"]).max() >= 0:
                columns["qid"] = pa.array(query_ids, mask=query_ids < 0)
            if np.diff(spans := parsed["comments"].reshape(-1, 2)).any():
                columns["comment"] = pa.array([block[a:b].decode() for a, b in spans.tolist()])
            matrix = sparse.csr_matrix(
                (parsed["values"], parsed["indices"], parsed["row_starts"]),
                shape=(n_rows, MAX_FEATURE_INDEX + 1),
            )
            row, line = first_row + np.arange(n_rows), first_line + parsed["lines"]
            yield Batch(source.name, row, columns, matrix, line, "libSVM", "libsvm")
        first_row += n_rows
        first_line += parsed["n_lines"]


def read_libsvm(source: Source) -> Iterator[Batch]:
    return parse_blocks(source, source.blocks())


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    return read_libsvm(source)
