"""FASTA: protein or DNA sequences, each under a header that starts with ">"."""

import re
from collections.abc import Iterator

from pu_svm._app.io.batch import Batch, text_batches
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._base.messages import quote
from pu_svm._base.source import Source

_START = re.compile(rb"^[ \t]*>", re.MULTILINE)
_COMMENT = re.compile(r"^;.*", re.MULTILINE)
_UNIPROT = re.compile(r"^(?:sp|tr)\|([^|\s]+)\|")  # the entry's name follows the accession
# Every letter is a residue or an ambiguity code. The signs are a stop and gaps of an alignment.
_STRAY = re.compile(r"[^A-Za-z*.\-\s]")


def _parse(source: Source, line: int, text: str) -> tuple[str, str, str]:
    header, _, body = text.lstrip()[1:].partition("\n")
    name, description, *_ = *_UNIPROT.sub(r"\1 ", header.strip()).split(maxsplit=1), "", ""
    body = _COMMENT.sub("", body) if ";" in body else body
    if stray := _STRAY.search(body):
        line += 1 + body.count("\n", 0, stray.start())
        raise source.error(f"{quote(stray[0])} is no letter of a sequence", line)
    return name, description, "".join(body.split()).upper().removesuffix("*")


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    def records() -> Iterator[tuple[int, list[str]]]:
        for line, text in source.records(_START):
            if text.lstrip().startswith(">"):
                yield line, [*_parse(source, line, text)]
            elif _COMMENT.sub("", text).strip():
                raise source.error("expected a header that starts with '>'", line)

    names = ("id", "description", "sequence")
    return text_batches(source, records(), names, "FASTA, one sequence a row", "fasta")
