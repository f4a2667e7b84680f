"""The plain text that Web of Science exports. Its tab-delimited export is an ordinary table."""

import re
from collections.abc import Iterator

import rispy

from pu_svm._app.io.batch import Batch
from pu_svm._app.io.read_options import ReadOptions
from pu_svm._app.io.ris_records import ALL_TAGS, ParsedReference, to_batches, translate
from pu_svm._base.messages import warn
from pu_svm._base.source import Source

_PARSER = rispy.WokParser(mapping=ALL_TAGS, list_tags=ALL_TAGS, skip_unknown_tags=True)
_START = re.compile(rb"^PT ", re.MULTILINE)
_END = re.compile(r"^ER\s*$", re.MULTILINE)
_UNINDENTED = re.compile(r"^(?![A-Z][A-Z0-9](?: |$))[ \t]*", re.MULTILINE)
_ONE_VALUE_A_LINE = ("AU", "AF")
_KEYWORDS = ("DE", "ID")
_TYPES = {"B": "CHAP", "C": "CONF", "S": "CHAP", "P": "PAT"}


def _parse(source: Source, line: int, text: str) -> ParsedReference:
    text, *after = _END.split(text, maxsplit=1)
    if not after:
        warn(f"{source.name}, line {line}: the record has no ER line, so it may be cut short")
    elif re.search(r"(?m)^(TI|ER)\b", after[0]):
        raise source.error("the record after this one does not start with a PT line", line)
    # rispy takes the first two letters of any line for a tag, unless the line is indented.
    text = re.sub(r"(?m)^ER ", " ER ", text.rstrip())
    (lines,) = _PARSER.parse(_UNINDENTED.sub("   ", text) + "\nER")
    kind = "".join(lines.pop("PT"))[:1]
    lines.pop("CR", None)  # the cited references would make each record many times as long
    own = {tag: v if tag in _ONE_VALUE_A_LINE else [" ".join(v)] for tag, v in lines.items()}
    own |= {tag: own[tag][0].split(";") for tag in _KEYWORDS if tag in own}
    settled = {"TY": [_TYPES.get(kind, "JOUR")], "EP": own.pop("EP", []), "AN": own.pop("UT", [])}
    return translate(own, "wos", settled | {"DB": ["Web of Science"]})


def read(source: Source, options: ReadOptions) -> Iterator[Batch]:
    texts = (record for record in source.records(_START) if record[1].startswith("PT "))
    records = ((line, _parse(source, line, text)) for line, text in texts)
    return to_batches(source, records, "wos", "Web of Science")
