"""One parser each for what Rayyan, ASReview and an earlier review write into a reference.

A tool writes named fields, either as columns or into the reference's notes. `split_note` takes
them out of a note. Each parser is given all of a reference's fields, and reads those of its tool.
"""

import ast
import html
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pu_svm._app.dataset.sheets.column_names import BESIDE_A_VERDICT
from pu_svm._app.io.cells import fold, to_key
from pu_svm._app.io.references import one_line

Field = tuple[str, str]  # its name and its value


class Decision(NamedTuple):
    tool: str
    reviewer: str
    verdict: str
    note: str
    exclusion_reason: str = ""


Finding = Decision | str  # A text is a label or a note, as `IMPORTED_NOTES` shows it.

# This column holds the labels and notes that a record came with. They could sway a reader.
IMPORTED_NOTES = "imported_notes"
# A review's export has these columns. In RIS they are one note, after the record's other columns.
REVIEW_COLUMN = "|".join(("probability", "verdict", *BESIDE_A_VERDICT, IMPORTED_NOTES))
# Before version 2, ASReview writes its decisions over the input's labels, whichever name they have.
ASREVIEW_LABELS = (
    "asreview_label", "included", "final_included", "label", "label_included", "included_label",
    "included_final", "included_flag", "include",
)  # fmt: skip
ASREVIEW_NOTE = r"asreview_note|exported_notes(?:_\d+)?"
# A note that lacks this has no fields.
SIGN_OF_FIELDS = r"(?i:asreview_)|RAYYAN-|USER-NOTES|; row: \d"

_RAYYAN_VERDICTS = {
    "included": "yes", "true": "yes", "excluded": "no", "false": "no", "maybe": "unsure",
}  # fmt: skip
_ASREVIEW_VERDICTS = {"1": "yes", "relevant": "yes", "0": "no", "irrelevant": "no"}
_GAPS = ("", "NA", "nan")  # R and pandas write these in a blank cell. A "?" is somebody's note.

_QUOTED = r'(?<!\\)"(?:[^"\\]|\\.)*+"'
_ESCAPE = re.compile(r"\\(?:u([\da-fA-F]{4})|u\{([\da-fA-F]{1,5})\}|(.))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\", "/": "/", "#": "#"}
_RAYYAN_NAME = r"RAYYAN-[A-Z-]{1,40}|USER-NOTES"
_ASREVIEW_NAME = r"asreview_tag_[^:\n]{1,200}|asreview_\w{1,40}"
_ASREVIEW_MARK = r"ASReview_(?:(?P<label>relevant|irrelevant)|not_seen|prior|validate_\w+)\b"
# Reference managers join notes with line breaks. A line that is indented, or starts with a small
# letter, is taken to be wrapped. Such a value also ends where the next field starts.
_UNQUOTED = rf"(?:(?!(?:{_RAYYAN_NAME}|{_ASREVIEW_NAME}):|ASReview_)(?:[^\n]|\n(?=[ \ta-z])))*+"
_HASH = rf'\{{(?:(?:{_QUOTED}|[^"{{}}])*+\}}|.*)'  # One that was cut short runs to the end.
_FIELD = re.compile(
    rf"\b(?:{_ASREVIEW_MARK}"
    rf"|(?P<rayyan>{_RAYYAN_NAME}):\s*(?P<hash_or_list>(?=\{{\s*[\"}}]){_HASH}|{_UNQUOTED})"
    rf"|(?P<asreview>{_ASREVIEW_NAME}):\s*(?P<json>{_QUOTED}|{_UNQUOTED}))",
    re.DOTALL,
)
_BETWEEN_FIELDS = " \t\n|;"
_HASH_ITEM = re.compile(
    rf"({_QUOTED})\s*(?:=>|:)\s*({_QUOTED}|\w+|\[(?:[\s,]*+{_QUOTED})*+\s*\])|{_QUOTED}", re.DOTALL
)
# Rayyan puts no space after its commas. The others were typed, as in "mice, rats" or "n < 1,000".
_BETWEEN_REASONS = re.compile(r",(?! )(?!(?<=\d,)\d{3}\b)")
_ENTITY = re.compile(r"&(?:amp;)*(lt|gt|quot|amp|#39);")
_HTML_BREAK = re.compile(r"</?(?:p|div|br)\b[^<>]*>")
_REVIEW_NOTE = re.compile(
    rf"^file: (?>.*?; row: \d+; )(?:(?P<others>.*?); )??(?P<own>(?:{REVIEW_COLUMN}): .*)",
    re.MULTILINE,
)


def split_note(note: str) -> tuple[list[Field], str]:
    """The tools' fields in a note, and the text that remains."""
    text = _as_written(note)
    fields: list[Field] = []
    for match in _REVIEW_NOTE.finditer(text):
        _, *parts = re.split(rf"(?:^|; )({REVIEW_COLUMN}): ", match["own"])
        fields += zip(parts[::2], parts[1::2], strict=True)
    text = _REVIEW_NOTE.sub(r"\g<others>", text)
    remains, start = [], 0
    for match in _FIELD.finditer(text):
        remains.append(text[start : match.start()])
        start = match.end()
        if match["rayyan"]:
            fields.append((match["rayyan"], match["hash_or_list"].rstrip(_BETWEEN_FIELDS)))
        elif match["asreview"]:
            fields.append((match["asreview"], _unquoted(match["json"].rstrip(_BETWEEN_FIELDS))))
        else:
            fields.append(("asreview_label", match["label"]) if match["label"] else (match[0], ""))
    remains.append(text[start:])
    rest = " | ".join(filter(None, (part.strip(_BETWEEN_FIELDS) for part in remains)))
    return fields, rest if fields else note


def _as_written(note: str) -> str:
    """A note without the encoding that a later program gave it."""
    if note.startswith(("['", '["')):  # ASReview 1 puts a Python list of notes into a table.
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            note = "\n".join(ast.literal_eval(note)).encode(errors="replace").decode()
    if note.startswith(("<p>", "<div")) or "=&gt;" in note:  # Zotero keeps notes as HTML.
        note = html.unescape(_HTML_BREAK.sub("\n", note))
    if re.search(r'(INCLUSION|USER-NOTES): \{\\"', note):
        note = re.sub(r'\\(["\\])', r"\1", note)
    return note


def _unquoted(value: str) -> str:
    """The text of a string of Ruby or of JSON. Any other value stays as it is."""
    if not re.fullmatch(_QUOTED, value, re.DOTALL):
        return value

    def unescaped(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(int(code, 16)) if code else _ESCAPED.get(escape[3], escape[0])

    unwrapped = " ".join(line.strip(" ") for line in value[1:-1].split("\n"))
    text = _ESCAPE.sub(unescaped, unwrapped)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # It joins pairs.


def _by_person(value: str) -> tuple[dict[str, str], bool]:
    """What a Ruby hash has under each name, and whether that is all that it holds."""
    items = {}
    for name, own in _HASH_ITEM.findall(value):
        if name:
            texts = re.findall(_QUOTED, own, re.DOTALL) if own.startswith("[") else [own]
            items[_unquoted(name)] = "; ".join(map(_unquoted, texts))
    rest = _HASH_ITEM.sub(lambda item: "" if item[1] else item[0], value)
    return items, not rest.strip("{}, \n")


def parse_rayyan(fields: Sequence[Field]) -> Iterator[Finding]:
    """Rayyan ends a reference's note with these fields, in every format:

        RAYYAN-INCLUSION: {"Ann"=>"Excluded", "Bo"=>"Maybe"} | RAYYAN-LABELS: bees,wasps |
        RAYYAN-EXCLUSION-REASONS: no data,wrong animal | USER-NOTES: {"Ann"=>["ask Bo"]}

    It does not say who gave a reason, so each no gets them all, in alphabetical order. A reference
    that went through Rayyan twice has the fields twice.
    """
    votes: dict[str, tuple[str, list[str]]] = {}
    notes: dict[str, str] = {}
    reasons: list[str] = []  # The votes of one round share this list.
    for name, value in fields:
        if not (value and re.fullmatch(_RAYYAN_NAME, name)):
            continue
        kind = name.removeprefix("RAYYAN-").lower().replace("-", " ")
        is_read = False
        if kind == "inclusion":
            words, is_read = _by_person(value)
            reasons = [] if votes else reasons
            for reviewer, word in words.items():
                if word.lower() in _RAYYAN_VERDICTS:
                    votes[reviewer] = _RAYYAN_VERDICTS[word.lower()], reasons
                else:
                    is_read = False
        elif kind == "user notes":
            own, is_read = _by_person(value)
            notes |= own
            yield from (f"{author}: {note}" for author, note in own.items() if note)
        else:
            value = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), one_line(value))
            if kind == "exclusion reasons":
                reasons += filter(None, map(str.strip, _BETWEEN_REASONS.split(value)))
        if not is_read:
            yield f"{kind}: {value}"
    for reviewer, (verdict, given) in votes.items():
        reason = "; ".join(sorted(dict.fromkeys(given), key=fold)) if verdict == "no" else ""
        yield Decision("Rayyan", reviewer, verdict, notes.get(reviewer, ""), reason)


def parse_asreview(fields: Sequence[Field]) -> Iterator[Finding]:
    """ASReview's columns. In RIS each is a note, as in: asreview_note: "check the dose"

    Version 1 has a column of notes for each round, with the latest last. A reference manager that
    merges two people's copies keeps the fields of both, one copy after the other.
    """
    copies: list[dict[str, str]] = [{}]
    for name, value in fields:
        key, cell = fold(name), "" if value in _GAPS else value
        if key in copies[-1] and key.startswith("asreview_"):
            copies.append({})
        copies[-1][key] = cell
        if re.fullmatch(ASREVIEW_NOTE, key):
            copies[-1]["latest note"] = cell
            yield cell
        elif key.startswith("asreview_tag_") and to_key(cell) == "1":
            yield f"labels: {name.split('_', 2)[-1]}"
    latest = {}
    for cells in copies:
        label = next((cells[key] for key in ASREVIEW_LABELS if key in cells), "")
        verdict = _ASREVIEW_VERDICTS.get(to_key(label))
        reviewer = cells.get("asreview_user_name") or cells.get("asreview_user_email", "")
        if verdict:
            latest[reviewer] = Decision("ASReview", reviewer, verdict, cells.get("latest note", ""))
    yield from latest.values()


def parse_review(fields: Sequence[Field]) -> Iterator[Finding]:
    """What people wrote in an earlier review. Its verdicts are left out: a round decides anew."""
    for name, value in fields:
        if name in ("exclusion_reason", "verdict_note", IMPORTED_NOTES) and value not in _GAPS:
            yield value
