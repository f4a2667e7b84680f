"""The ids of sequences, as UniProt, UniRef, NCBI, TCDB and Ensembl write them.

The patterns are for both Arrow's regular expressions and Python's.
"""

from collections import defaultdict
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

_UNIPROT = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})(?:-\d+)?"
_REFSEQ = r"[A-Z]{2}_[A-Z]{0,6}\d+"
_GENBANK = r"[A-Z]\d{5}|[A-Z]{2}\d{6}(?:\d\d)?|[A-Z]{3}\d{5,7}"
_ENSEMBL = r"ENS[A-Z]+\d{11}"
# After these, the number behind a point is a version. After other ids it may be an isoform.
_ACCESSION = f"{_UNIPROT}|{_REFSEQ}|{_GENBANK}|{_ENSEMBL}"

# An accession may stand after any of these, as in gi|15|ref|NP_414542.1| or UniRef90_P12345.
_DATABASE = (
    r"(?:gi\|\d+\|)?(?:sp|tr|ref|gb|emb|dbj|tp[gde]|pir\||prf\|)\||gnl\|TC-DB\||UniRef\d{2,3}_"
)
# NCBI names a genome's coding sequences as in lcl|NC_000913.3_prot_NP_414542.1_1.
_OF_A_GENOME = rf"lcl\|\S+_(?:prot|cds)_({_ACCESSION})\.\d+_\d+"
_WRAPPED = rf"^(?:(?:{_DATABASE})([^|\s]+)\S*|{_OF_A_GENOME})$"

SEQUENCE_ID = rf"(?:(?:{_ACCESSION})(?:\.\d+)?|(?:{_DATABASE}|lcl\|)[^\s,;]+)"
# The start of a FASTA header, up to the end of its id. It may have lost its ">".
HEADER_START = rf"(?:>[^\s\xa0,]+|(?:{_ACCESSION})\.\d+|(?:{_DATABASE}|lcl\|)[^\s\xa0,;]+)"


def ids_of_headers(cells: pa.Array) -> pa.Array:
    """The id in each cell that is a FASTA header. Other cells stay as they are."""
    ids = pc.replace_substring_regex(cells, rf"^({HEADER_START})[ \xa0].*", r"\1")
    return pc.utf8_ltrim(ids, ">")


def accession_of(ids: pa.Array) -> pa.Array:
    """Each id without the name of its database and without its version."""
    ids = pc.replace_substring_regex(ids, _WRAPPED, r"\1\2")
    return pc.replace_substring_regex(ids, rf"^({_ACCESSION})\.\d+$", r"\1")


def meant_by(given: Collection[str], present: Collection[str]) -> dict[str, list[str]]:
    """For each of the `given` ids, those of the `present` ones that it means.

    An id means itself. If it is not present, it means its accession in any spelling or version.
    """
    both = [*given, *present]
    accession = dict(zip(both, accession_of(pa.array(both, pa.string())).to_pylist(), strict=True))
    spellings = defaultdict(list)
    for one in present:
        spellings[accession[one]].append(one)
    alike = {one: spellings[accession[one]] for one in given}
    return {one: [one] if one in others else others for one, others in alike.items()}
