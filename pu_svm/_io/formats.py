"""Telling a file's format from its content and its extension, and refusing the others by kind."""

import json
import re
import zipfile
from contextlib import suppress

from pu_svm._io.readers import layout
from pu_svm._io.readers.libsvm import looks_like_libsvm
from pu_svm._io.readers.splitting import take_batch
from pu_svm._io.source import Source

SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], "libsvm"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".nbib", ".medline"], "medline"),
    ".npz": "npz",
    ".ris": "ris",
}

_AS_TABLE = "export the table as CSV or Parquet"
_AS_TEXT = "save its text as a text file"
_AS_RIS = "export the references as RIS"
_UNPACK = "unpack it first"
# What the first bytes of a file match, and what to say.
_BINARY_KINDS = {
    rb"\x89PUSVM": "a model, where a data file was expected",
    rb"\x93NUMPY": "a .npy file; save it with numpy.savez",
    rb"\xd0\xcf\x11\xe0": "an .xls workbook, or an old or locked Office file; save it as .xlsx",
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
    r"(.*\n){0,20}?@[A-Za-z]+ ?\{[^,\n]*,\s*\w+\s*=": f"BibTeX; {_AS_RIS}",
    r"\s*%0 .*\n%\S ": f"an EndNote export; {_AS_RIS}",
    r"FN .*\nVR \d|PT [A-Z]\n[A-Z]{2} ": f"a Web of Science export; {_AS_RIS}",
    r"RT [A-Z][\w ,]+\n[A-Z][A-Z0-9] ": f"a RefWorks export; {_AS_RIS}",
    r"1[.:] (?s:.*?)\bPMID:\s\d+": "PubMed's summaries or abstracts; save in the format PubMed",
    r"From \S+ .*\d{4}\n[\w-]+: ": "a mailbox; save each message as a text file in one folder",
    r"##(fileformat=VCF|gff-version)": f"a VCF or GFF file; {_AS_TABLE}",
    r">\S.*\n[A-Z*-]{20,}\n": "a FASTA file; make a table of features from it",
    r"@\S.*\n[ACGTN]{20,}\n\+": "a FASTQ file; make a table of features from it",
    r"svm_type \w+\n": "a libSVM model, where a data file was expected",
    r"version https://git-lfs": "a Git LFS pointer; fetch the file with git lfs pull",
}
_UNREAD_SUFFIXES = (".json", ".xml", ".arff", ".bib", ".html", ".htm", ".yaml", ".yml", ".sql")
# Some tools write a few lines about the export above the first record.
_REFERENCES = {
    "ris": re.compile(r"(.*\n){0,20}?TY {1,2}- .*\n+[A-Z][A-Z0-9] {1,2}-"),
    "medline": re.compile(r"(.*\n){0,20}?PMID- ?\d+ *\n+[A-Z][A-Z ]{3}- "),
}
# Most other tools put each field on a line of its own, after a tag.
_TAGGED_FIELDS = ("TI|Title", "AB|AU|Abstract|Authors?")
_HEAD_BYTES = 8192
_LEAST_EVEN_SHARE = 0.7  # prose has commas too, but not the same number on so many lines


def _zipped_format(source: Source) -> str:
    try:
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OverflowError) as error:
        raise source.error(f"the file is damaged or cut short ({error})") from error
    if "xl/workbook.xml" in names:
        return "xlsx"
    if all(name.endswith(".npy") for name in names):
        return "npz"
    kinds = (kind for name, kind in _ZIPPED_KINDS.items() if name in names)
    raise source.error(f"this is {next(kinds, f'a zip archive; {_UNPACK}')}")


def binary_format(source: Source) -> str | None:
    """The format of a file that is not text, and None for text."""
    head = source.head()
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    if head.startswith(b"PK\3\4"):
        return _zipped_format(source)
    for magic, kind in _BINARY_KINDS.items():
        if re.match(magic, head, re.DOTALL):
            raise source.error(f"this is {kind}")
    text = next(source.blocks(), b"")[:_HEAD_BYTES]
    # Text has a stray control character at most; NULs at the end are padding.
    if len(re.findall(rb"[\0-\x08\x0e-\x1a]", text.rstrip(b"\0"))) > len(text) / 50 + 1:
        raise source.error("this is not text, nor a binary format that can be read")
    return None


def _is_json_row(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict)
    return False


def _text_format(source: Source, lines: list[tuple[int, str]]) -> str:
    """libSVM, a table or documents, for a file whose extension does not say."""
    if looks_like_libsvm([text.strip() for _, text in lines]):
        return "libsvm"
    if lines and all(re.fullmatch(r"[-+]?[01]", text.strip()) for _, text in lines):
        return "libsvm"  # rows without features
    if delimiter := layout.guess_delimiter(source, lines, _LEAST_EVEN_SHARE):
        is_prose = all(f"{delimiter} " in text and len(text.split()) > 6 for _, text in lines)
        has_words = sum(c.isalpha() for c in lines[-1][1]) > len(lines[-1][1]) * 0.6
        if delimiter == "\t" or not (is_prose and has_words):
            return "csv"
    return "text"


def reference_format(head: str) -> str | None:
    return next((name for name, start in _REFERENCES.items() if start.match(head)), None)


def guess_format(source: Source) -> str:
    if found := binary_format(source):
        return found
    lines = [line for line in take_batch(source.lines(), 200) if line[1].strip()]
    head = "".join(text for _, text in lines)[:_HEAD_BYTES]
    if found := reference_format(head):
        return found
    is_one_value = source.suffix == ".json" and len(lines) == 1
    if lines and _is_json_row(lines[0][1]) and not is_one_value:
        return "jsonl"
    if SUFFIXES.get(source.suffix) == "jsonl" and not head.lstrip().startswith("["):
        return "jsonl"
    for pattern, kind in _TEXT_KINDS.items():
        if re.match(pattern, head):
            raise source.error(f"this is {kind}. If it is not, set --format")
    if source.suffix in _UNREAD_SUFFIXES:
        raise source.error(f"{source.suffix} files are not read; convert it, or set --format")
    is_tagged = all(re.search(rf"(?m)^({tags}) *([-:]\s|$)", head) for tags in _TAGGED_FIELDS)
    if is_tagged and source.suffix not in SUFFIXES:
        raise source.error(f"these are references in tagged text; {_AS_RIS}. If not, set --format")
    return SUFFIXES.get(source.suffix) or _text_format(source, lines)
