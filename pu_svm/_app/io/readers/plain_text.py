"""The simple formats of text: documents, lists of ids, FASTA, and libSVM's data files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa

from pu_svm._app.io.accession_forms import HEADER_START, SEQUENCE_ID
from pu_svm._app.io.batch import Batch, text_batches
from pu_svm._app.io.blocks import Columns
from pu_svm._app.io.names import position_names
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.tables import names_strings
from pu_svm._base.messages import quote
from pu_svm._base.source import Source
from pu_svm._svm.libsvm_text import parse_rows

# A semicolon can also stand inside a DOI, as in 10.1002/...3.0.CO;2-X.
_BETWEEN_IDS = re.compile(rf"[\s,]+|;(?=\s|$|10\.|(?:\d+|{SEQUENCE_ID})(?:[\s,;]|$))")
# The words after a header's id describe the protein, unless they are ids too.
_HEADER = re.compile(rf"({HEADER_START})\s(?!{SEQUENCE_ID}(?:[\s,;]|$))|(>\S+)")
_UNIPROT_ACCESSION = re.compile(r"^(?:sp|tr)\|([^|\s]+)\|")  # The entry's name follows it.
_FASTA_START = re.compile(rb"^[ \t]*>", re.MULTILINE)
_FASTA_COMMENT = re.compile(r"^[;#!].*", re.MULTILINE)
# Every letter is a residue or an ambiguity code. The signs are a stop and gaps of an alignment.
_NO_RESIDUE = re.compile(r"[^A-Za-z*.\-\s]")


def read_documents(source: Source, options: ReadOptions) -> Iterator[Batch]:
    documents = ((number, [text]) for number, line in source.lines() if (text := line.strip()))
    first = next(documents, None)
    if first is None:
        return iter(())
    layout = "text, one document a line"
    line, (cell,) = first
    is_header = names_strings(cell) if options.header is None else options.header
    if is_header:
        return text_batches(source, documents, [cell], f"{layout}, header on line {line}", "text")
    return text_batches(source, chain([first], documents), ["text"], layout, "text")


def _ids_in(line: str) -> list[str]:
    header = _HEADER.match(line)
    if header:
        return [header[1] or header[2]]
    return [word for word in _BETWEEN_IDS.split(line) if word]


def read_ids(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """Ids side by side, as they are pasted from a search box, or the headers of a FASTA file."""
    ids = ((number, [one]) for number, line in source.lines() for one in _ids_in(line))
    for rows in text_batches(source, ids, position_names(1), "a list of ids", "ids"):
        yield replace(rows, named=False)


def _parse_sequence(source: Source, line: int, text: str) -> list[str]:
    header, _, body = text.lstrip().removeprefix(">").partition("\n")
    words = _UNIPROT_ACCESSION.sub(r"\1 ", header.strip()).split(maxsplit=1)
    name = words[0] if words else ""
    description = words[1] if len(words) > 1 else ""
    if "\0" in header:
        raise source.error("the header holds a NUL byte, so the file may be damaged", line)
    stray = _NO_RESIDUE.search(body)
    if stray:  # It may be only a comment.
        body = _FASTA_COMMENT.sub("", body)
        stray = _NO_RESIDUE.search(body)
    if stray:
        line += 1 + body.count("\n", 0, stray.start())
        raise source.error(f"{quote(stray[0])} is no letter of a sequence", line)
    return [name, description, "".join(body.split()).upper().removesuffix("*")]


def _sequences(source: Source) -> Iterator[tuple[int, list[str]]]:
    for line, text in source.records(_FASTA_START):
        if text.lstrip().startswith(">"):
            yield line, _parse_sequence(source, line, text)
        elif _FASTA_COMMENT.sub("", text).strip():
            raise source.error("expected a header that starts with '>'", line)


def read_fasta(source: Source, options: ReadOptions) -> Iterator[Batch]:
    """Protein or DNA sequences, each under a header that starts with ">"."""
    names = ["id", "description", "sequence"]
    return text_batches(source, _sequences(source), names, "FASTA, one sequence a row", "fasta")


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
            columns=Columns.of(columns),
            matrix=rows.matrix,
            line=rows.lines,
            layout="libSVM",
            format="libsvm",
        )
        first_row += len(rows.labels)
