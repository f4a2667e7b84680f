"""Text files with one document a line."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pu_svm._io.batch import Batch
from pu_svm._io.readers.splitting import take_batch
from pu_svm._io.source import Source

_LAYOUT = "text, one document a line"


def read_documents(source: Source) -> Iterator[Batch]:
    documents = ((number, text) for number, line in source.lines() if (text := line.strip()))
    first_row = 1
    while batch := take_batch(documents):
        lines, texts = zip(*batch, strict=True)
        row, columns = first_row + np.arange(len(texts)), {"text": pa.array(texts)}
        yield Batch(source.name, row, columns, None, np.array(lines), _LAYOUT, "text")
        first_row += len(texts)
