"""The ids of sequences, as UniProt, UniRef, NCBI, TCDB and Ensembl write them.

The patterns are for both Arrow's regular expressions and Python's. The table of formats needs them
before Arrow is imported.
"""

_UNIPROT = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})(?:-\d+)?"
_REFSEQ = r"(?:[ANWXY]P|[NX][MR]|[AN]C|N[GTWZ])_[A-Z]{0,6}\d+"
_GENBANK = r"[A-Z]\d{5}|[A-Z]{2}\d{6}(?:\d\d)?|[A-Z]{3}\d{5,7}"
_ENSEMBL = r"ENS[A-Z]+\d{11}"
# After these, the number behind a point is a version. After other ids it may be an isoform.
ACCESSION = f"{_UNIPROT}|{_REFSEQ}|{_GENBANK}|{_ENSEMBL}"
UNMISTAKABLE = f"{_REFSEQ}|{_ENSEMBL}"  # The other forms also fit codes such as PO100020.3.

# These stand before an accession, as in gi|15|ref|NP_414542.1| or UniRef90_P12345.
_NCBI = r"(?:gi\|\d+\|)?(?:ref|gb|emb|dbj|tp[gde]|pir\||prf\|)\|"
_BEFORE_A_NAME = r"(?:gi\|\d+\|)?(?:sp|tr)\||gnl\|TC-DB\|"  # An entry's name or class follows.
_UNIREF = r"UniRef\d{2,3}_"
# One group of each form holds the accession. Any other ending, such as :1-900, names a part.
WRAPPINGS = (
    rf"{_NCBI}([\w.]+)\|?(?:\|[A-Z]+\d+_\d+)?",
    rf"(?:{_BEFORE_A_NAME})([\w.-]+)(?:\|[\w.]*)?",
    rf"{_UNIREF}([\w-]+)",
    rf"lcl\|\S+_(?:prot|cds)_((?:{ACCESSION})\.\d+)_\d+",  # a genome's coding sequence
)
_WRAPPED_ID = rf"(?:{_NCBI}|{_BEFORE_A_NAME}|{_UNIREF}|lcl\|)[^\s\xa0,;]*\d[^\s\xa0,;]*"

SEQUENCE_ID = rf"(?:(?:{ACCESSION})(?:\.\d+)?|{_WRAPPED_ID})"
# The start of a FASTA header, up to the end of its id. It may have lost its ">".
HEADER_START = rf"(?:>[^\s\xa0,>]*[\d_|][^\s\xa0,]*|(?:{ACCESSION})\.\d+|{_WRAPPED_ID})"
