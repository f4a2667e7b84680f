"""Text files with one document a line."""

from collections.abc import Iterator

from pu_svm._app.io.batch import Batch, text_batches
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._base.source import Source

count_rows = Source.estimate_lines


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    documents = ((number, [text]) for number, line in source.lines() if (text := line.strip()))
    return text_batches(source, documents, ["text"], "text, one document a line", "text")
