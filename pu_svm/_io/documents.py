"""Text files with one document a line."""

from collections.abc import Iterator

import numpy as np

from pu_svm._io.batch import Batch, text_array
from pu_svm._io.delimited import take_batch
from pu_svm._io.source import Source

LAYOUT = "text, one document a line"


def read_documents(source: Source) -> Iterator[Batch]:
    documents = ((number, text) for number, line in source.lines() if (text := line.strip()))
    first_row = 1
    while batch := take_batch(documents):
        lines, texts = zip(*batch, strict=True)
        row = first_row + np.arange(len(texts))
        yield Batch(source.name, row, {"text": text_array(texts)}, None, np.array(lines), LAYOUT)
        first_row += len(texts)
