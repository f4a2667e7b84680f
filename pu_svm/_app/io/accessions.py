"""The ids of sequences, as UniProt, UniRef, NCBI, TCDB and Ensembl write them.

The patterns are for both Arrow's regular expressions and Python's.
"""

import re
from collections import defaultdict
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

_UNIPROT = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})(?:-\d+)?"
_REFSEQ = r"(?:[ANWXY]P|[NX][MR]|[AN]C|N[GTWZ])_[A-Z]{0,6}\d+"
_GENBANK = r"[A-Z]\d{5}|[A-Z]{2}\d{6}(?:\d\d)?|[A-Z]{3}\d{5,7}"
_ENSEMBL = r"ENS[A-Z]+\d{11}"
# After these, the number behind a point is a version. After other ids it may be an isoform.
_ACCESSION = f"{_UNIPROT}|{_REFSEQ}|{_GENBANK}|{_ENSEMBL}"

# These stand before an accession, as in gi|15|ref|NP_414542.1| or UniRef90_P12345.
_NCBI = r"(?:gi\|\d+\|)?(?:ref|gb|emb|dbj|tp[gde]|pir\||prf\|)\|"
_BEFORE_A_NAME = r"(?:gi\|\d+\|)?(?:sp|tr)\||gnl\|TC-DB\|"  # An entry's name or class follows.
_UNIREF = r"UniRef\d{2,3}_"
# One group of each form holds the accession. Any other ending, such as :1-900, names a part.
_WRAPPINGS = (
    rf"{_NCBI}([\w.]+)\|?(?:\|[A-Z]+\d+_\d+)?",
    rf"(?:{_BEFORE_A_NAME})([\w.-]+)(?:\|[\w.]*)?",
    rf"{_UNIREF}([\w-]+)",
    rf"lcl\|\S+_(?:prot|cds)_((?:{_ACCESSION})\.\d+)_\d+",  # a genome's coding sequence
)
_WRAPPED_ID = rf"(?:{_NCBI}|{_BEFORE_A_NAME}|{_UNIREF}|lcl\|)[^\s\xa0,;]*\d[^\s\xa0,;]*"

SEQUENCE_ID = rf"(?:(?:{_ACCESSION})(?:\.\d+)?|{_WRAPPED_ID})"
# The start of a FASTA header, up to the end of its id. It may have lost its ">".
HEADER_START = rf"(?:>[^\s\xa0,>]*[\d_|][^\s\xa0,]*|(?:{_ACCESSION})\.\d+|{_WRAPPED_ID})"


def ids_of_headers(cells: pa.Array) -> pa.Array:
    """The id in each cell that is a FASTA header. Other cells stay as they are."""
    ids = pc.replace_substring_regex(cells, rf"^({HEADER_START})[ \xa0].*", r"\1")
    return pc.utf8_ltrim(ids, ">")


def _unwrapped(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(ids, f"^(?:{'|'.join(_WRAPPINGS)})$", r"\1\2\3\4")


def accession_of(ids: pa.Array) -> pa.Array:
    """Each id without the name of its database and without its version."""
    return pc.replace_substring_regex(_unwrapped(ids), rf"^({_ACCESSION})\.\d+$", r"\1")


def meant_by(given: Collection[str], present: Collection[str]) -> dict[str, list[str]]:
    """For each of the `given` ids, those of the `present` ones that it means.

    An id means itself. If it is not present, it means its accession in any other spelling. That
    includes another version only in RefSeq and Ensembl, since a code such as PO100020.3 may be the
    line of an order rather than an accession of GenBank.
    """
    both = [*given, *present]
    ids = pa.array(both, pa.string())
    versioned = dict(zip(both, _unwrapped(ids).to_pylist(), strict=True))
    accession = dict(zip(both, accession_of(ids).to_pylist(), strict=True))
    spellings = defaultdict(list)
    for one in present:
        spellings[accession[one]].append(one)

    def meant(one: str) -> list[str]:
        own, others = accession[one], spellings[accession[one]]
        if one in others:
            return [one]
        same = [other for other in others if versioned[other] in (own, versioned[one])]
        takes_any = versioned[one] == own or re.fullmatch(f"{_REFSEQ}|{_ENSEMBL}", own)
        return same or (others if takes_any else [])

    return {one: meant(one) for one in given}
