"""Finding a sequence by its accession, however a database spells it."""

import re
from collections import defaultdict
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.io.accession_forms import ACCESSION, HEADER_START, UNMISTAKABLE, WRAPPINGS


def ids_of_headers(cells: pa.Array) -> pa.Array:
    """The id in each cell that is a FASTA header. Other cells stay as they are."""
    ids = pc.replace_substring_regex(cells, rf"^({HEADER_START})[ \xa0].*", r"\1")
    return pc.utf8_ltrim(ids, ">")


def _unwrapped(ids: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(ids, f"^(?:{'|'.join(WRAPPINGS)})$", r"\1\2\3\4")


def accession_of(ids: pa.Array) -> pa.Array:
    """Each id without the name of its database and without its version."""
    return pc.replace_substring_regex(_unwrapped(ids), rf"^({ACCESSION})\.\d+$", r"\1")


def meant_by(given: Collection[str], present: Collection[str]) -> dict[str, list[str]]:
    """For each of the `given` ids, those of the `present` ones that it means.

    An id means itself. If it is not present, it means its accession in any other spelling. That
    includes another version only where the accession cannot be mistaken for another kind of code.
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
        takes_any = versioned[one] == own or re.fullmatch(UNMISTAKABLE, own)
        return same or (others if takes_any else [])

    return {one: meant(one) for one in given}
