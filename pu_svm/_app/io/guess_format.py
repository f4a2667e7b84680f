"""Telling a file's format from its content and its extension, and refusing the others by kind."""

import re
import zipfile

from pu_svm._app.io.cells import COLOUR_CODE
from pu_svm._app.io.limits import take_batch
from pu_svm._app.io.readers import CUT, FORMATS, Head
from pu_svm._app.io.readers.delimited import guess_delimiter
from pu_svm._base.source import Line, Source

_AS_TABLE = "export the table as CSV or Parquet"
_AS_TEXT = "save its text as a text file"
_AS_RIS = "export the references as RIS"
_UNPACK = "unpack it first"
# What the first bytes of a file match, and what to say.
_BINARY_KINDS = {
    rb"\x89PUSVM": "a model, where a data file was expected",
    rb"\x93NUMPY": "a .npy file; save it with numpy.savez",
    rb"%PDF-": f"a PDF file; {_AS_TEXT}",
    rb"SQLite format 3\0": f"a SQLite database, or a review file; {_AS_TABLE}",
    rb".{8}DUCK.\0": f"a DuckDB database; {_AS_TABLE}",
    rb"\0\x01\0\0Standard (Jet|ACE)": f"an Access database; {_AS_TABLE}",
    rb"ARROW1\0|FEA1\0|\xff{4}..\0\0": f"an Arrow or Feather file; {_AS_TABLE}",
    rb"\x89HDF|MATLAB \d\.\d MAT|CDF[\x01\x02]": f"an HDF5, MATLAB or NetCDF file; {_AS_TABLE}",
    rb"Obj\x01|ORC[\0-\x1f]": f"an Avro or ORC file; {_AS_TABLE}",
    rb"\x80[\x02-\x05]": f"a pickle, which could run code; {_AS_TABLE}",
    rb"RD[XA][23]\n|X\n\0\0\0": f"an R data file; {_AS_TABLE}",
    rb"<stata_dta>|\$FL[23]@": f"a Stata or SPSS file; {_AS_TABLE}",
    rb"\0{12}\xc2\xea|HEADER RECORD\*": f"a SAS file; {_AS_TABLE}",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": "an image",
    rb"RIFF....(WAVE|AVI |WEBP)|ID3[\x02-\x04]|\0\0\0.ftyp|OggS\0": "a sound, image or video file",
    rb"\x7fELF|MZ\x90\0|\xcf\xfa\xed\xfe": "a program",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]": f"an archive; {_UNPACK}",
    rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18": f"compressed with Zstandard or LZ4; {_UNPACK}",
}
_ZIPPED_KINDS = {
    "xl/workbook.bin": "a binary workbook; save it as .xlsx",
    "word/document.xml": f"a Word document; {_AS_TEXT}",
    "ppt/presentation.xml": f"a PowerPoint file; {_AS_TEXT}",
    "content.xml": "an OpenDocument file; save it as .xlsx or CSV",
    "Index/Document.iwa": "a Numbers or Pages file; save it as .xlsx or CSV",
}
_TEXT_KINDS = {
    r"(?i)\s*<(!doctype html|html[ >]|table[ >])": f"a web page; {_AS_TABLE}",
    r"\s*<(\?xml |!DOCTYPE )|\s*<[\w:]+[^<>\n]*>\n\s*<\w": f"XML; {_AS_TABLE}, or {_AS_RIS}",
    r'\s*(\[\s*[{[]\s*["\d{[-]|\[\s*\n\s*["\d-]|\{\s*"[^"\n]*"\s*:)': (
        "one JSON value, not JSON Lines; write each row as an object on a line of its own"
    ),
    r"\{\\rtf": f"an RTF document; {_AS_TEXT}",
    r"(?i)(%.*\n|\s)*+@relation\s": f"an ARFF file; {_AS_TABLE}",
    r"%%MatrixMarket": "a Matrix Market file; save the matrix with scipy.sparse.save_npz",
    r"RT [A-Z][\w ,]+\n[A-Z][A-Z0-9] ": f"a RefWorks export; {_AS_RIS}",
    r'(.*\n){0,20}?"?TITLE"?,.+\n(.*\n){0,2}"?AUTHOR NAMES"?,': (
        f"Embase's export with its fields by row; export them by column, or {_AS_RIS}"
    ),
    r"1[.:] (?s:.*?)\bPMID:\s\d+": "PubMed's summaries or abstracts; save in the format PubMed",
    r"From \S+ .*\d{4}\n[\w-]+: ": "a mailbox; save each message as a text file in one folder",
    r"##(fileformat=VCF|gff-version)": f"a VCF or GFF file; {_AS_TABLE}",
    r"@\S.*\n[ACGTN]{20,}\n\+": "a FASTQ file; convert it to FASTA",
    r"svm_type \w+\n": "a libSVM model, where a data file was expected",
    r"version https://git-lfs": "a Git LFS pointer; fetch the file with git lfs pull",
}
_UNREAD_SUFFIXES = (".json", ".xml", ".arff", ".html", ".htm", ".yaml", ".yml", ".sql")
# Most other tools put each field on a line of its own, after a tag.
_TAGGED_FIELDS = ("TI|Title", "AB|AU|Abstract|Authors?")
_HEAD_BYTES = 8192
_HEAD_LINES = 200
_LEAST_EVEN_SHARE = 0.7  # Prose has commas too, but not the same number on so many lines.
_PROSE_WORDS = 6  # A line with more words may be prose.
_PROSE_SHARE_OF_LETTERS = 0.6
_BYTES_A_CONTROL = 50  # Text may have a stray control character in so many bytes.
_LABEL = r"(?:[-+]?[\d.]++(?:[eE][-+]?\d+)?|\?)"
_PAIR = rf"\+?\d+:\s*{_LABEL}"
_ROW_START = re.compile(rf"{_LABEL}\s+[-+\w.]+:|(?:{_PAIR}(?:\s+|$)){{2}}|\d+:{_LABEL}$")


def _looks_like_libsvm(lines: list[str]) -> bool:
    if lines and all(re.fullmatch(r"[-+]?[01]", line) for line in lines):
        return True  # The rows have labels and no features.
    lines = [line for line in lines if line[0] != "#" and not re.fullmatch(_LABEL, line)]
    return bool(lines) and 2 * sum(bool(_ROW_START.match(line)) for line in lines) >= len(lines)


def _recognised(head: Head) -> str | None:
    return next((name for name, format in FORMATS.items() if format.recognises(head)), None)


def _by_suffix(suffix: str) -> str | None:
    return next((name for name, own in FORMATS.items() if suffix in own.suffixes.split()), None)


def _zip_members(source: Source) -> list[str]:
    try:
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError) as error:
        raise source.error(f"the file is damaged or cut short ({error})") from error


def binary_format(source: Source) -> str | None:
    """The format of a file that is not text, and None for text."""
    start = source.head()
    is_zip = start.startswith(b"PK\3\4")
    members = _zip_members(source) if is_zip else []
    found = _recognised(Head(source.suffix, start, "".join(f"{name}\n" for name in members)))
    if found:
        return found
    if is_zip:
        for name, kind in _ZIPPED_KINDS.items():
            if name in members:
                raise source.error(f"this is {kind}")
        raise source.error(f"this is a zip archive; {_UNPACK}")
    for magic, kind in _BINARY_KINDS.items():
        if re.match(magic, start, re.DOTALL):
            raise source.error(f"this is {kind}")
    text = next(source.blocks(), b"")[:_HEAD_BYTES]
    controls = re.findall(rb"[\0-\x08\x0e-\x1a]", text.rstrip(b"\0"))  # Final NULs are padding.
    if len(controls) > len(text) / _BYTES_A_CONTROL + 1:
        raise source.error("this is not text, nor a binary format that can be read")
    return None


def _first_lines(source: Source) -> tuple[list[Line], Head]:
    lines = [line for line in take_batch(source.lines(), _HEAD_LINES) if line[1].strip()]
    # Each line is cut by itself, so that one long line does not hide those after it.
    starts = (text if len(text) <= _HEAD_BYTES else text[:_HEAD_BYTES] + CUT for _, text in lines)
    return lines, Head(source.suffix, b"", text=re.sub(COLOUR_CODE, "", "".join(starts)))


def _is_prose(lines: list[Line], mark: str) -> bool:
    """Whether `mark` is the punctuation of sentences, though it splits the lines evenly."""
    if not all(f"{mark} " in text and len(text.split()) > _PROSE_WORDS for _, text in lines):
        return False
    _, last = lines[-1]
    return sum(map(str.isalpha, last)) > len(last) * _PROSE_SHARE_OF_LETTERS


def _text_format(source: Source, lines: list[Line]) -> str:
    """libSVM, a table or documents, for a file whose extension does not say."""
    if _looks_like_libsvm([text.strip() for _, text in lines]):
        return "libsvm"
    delimiter = guess_delimiter(source, lines, _LEAST_EVEN_SHARE)
    if delimiter and (delimiter == "\t" or not _is_prose(lines, delimiter)):
        return "csv"
    return "text"


def is_plain_text(source: Source) -> bool:
    """Whether neither the content nor the extension of a file shows a format."""
    if _by_suffix(source.suffix) or binary_format(source):
        return False
    return _recognised(_first_lines(source)[1]) in (None, "ids", "jsonl", "text")


def guess_format(source: Source) -> str:
    """A key of `FORMATS`. The extension decides, unless the content is clearly another's."""
    found = binary_format(source)
    if found:
        return found
    lines, head = _first_lines(source)
    by_suffix = _by_suffix(source.suffix)
    if by_suffix and FORMATS[by_suffix].recognises(head):
        return by_suffix
    found = _recognised(head)
    if found:
        return found
    if by_suffix == "jsonl" and not head.text.lstrip().startswith("["):
        return by_suffix
    text = head.text[:_HEAD_BYTES]
    for pattern, kind in _TEXT_KINDS.items():
        if re.match(pattern, text):
            raise source.error(f"this is {kind}. If it is not, set --format")
    if source.suffix in _UNREAD_SUFFIXES:
        raise source.error(f"{source.suffix} files are not read; convert it, or set --format")
    is_tagged = all(re.search(rf"(?m)^({tags}) *([-:]\s|$)", text) for tags in _TAGGED_FIELDS)
    if is_tagged and not by_suffix:
        raise source.error(f"these are references in tagged text; {_AS_RIS}. If not, set --format")
    return by_suffix or _text_format(source, lines)
