"""Ids side by side, as they are pasted from a search box, or the headers of a UniProt file."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pu_svm._app.io.batch import Batch, position_names, text_batches
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._base.source import Source

# A semicolon can also stand inside a DOI, as in 10.1002/...3.0.CO;2-X.
_SEPARATOR = re.compile(r"[\s,]+|;(?=\s|$|10\.|\d+(?:[\s,;]|$))")
_UNIPROT_HEADER = re.compile(r">?(?:sp|tr)\|\S+")


def _split(line: str) -> list[str]:
    """The words after a header's first describe the protein, and are no ids."""
    header = _UNIPROT_HEADER.match(line)
    return [header[0]] if header else _SEPARATOR.split(line)


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    lines = source.lines()
    ids = ((number, [one]) for number, line in lines for one in _split(line) if one)
    batches = text_batches(source, ids, position_names(1), "a list of ids", "ids")
    return (replace(rows, named=False) for rows in batches)
