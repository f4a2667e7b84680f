"""MEDLINE, the tagged text that PubMed and ERIC save as .nbib. `ris` finds its records."""

import re

from pu_svm._app.io.references import names_in
from pu_svm._app.io.ris_records import ParsedReference, Tags, translate

START = re.compile(r"PMID-|OWN - ERIC")

_TAG, _DASH = "[A-Z]{2,4}", r"[ \xa0]{0,3}[-\u2010-\u2015\u2212]"
# A value runs on over the lines below, up to a blank one or the next tag.
_FIELD = re.compile(rf"^({_TAG}){_DASH}(.*(?:\n(?!{_TAG}{_DASH})[ \t\xa0]*\S.*)*+)", re.MULTILINE)
# Further tags that have their like in RIS.
_OTHER_TAGS = {
    "TT": "TT", "FED": "A2", "AD": "AD", "TA": "J2", "IS": "SN", "ISBN": "SN", "ISSN": "SN",
    "LA": "LA", "PB": "PB", "PL": "CY", "PT": "M3", "PMC": "C2", "OID": "ID", "DP": "DA",
}  # fmt: skip


def parse(text: str) -> ParsedReference:
    own: Tags = {}
    for tag, value in _FIELD.findall(text):
        own.setdefault(tag, []).append(" ".join(value.split()))
    # These tags hold any of the publisher's ids and addresses, of which a DOI is one.
    links = [link for tag in names_in("doi", "medline") for link in own.pop(tag, ())]
    dois = [link for link in links if re.search(r"\[doi\]|doi\.org/", link)]
    own["other id"] = others = [link for link in links if link not in dois]
    pmid = own.pop("PMID", [])
    pages = [f"https://pubmed.ncbi.nlm.nih.gov/{number}/" for number in pmid]
    authors = [own.pop(tag, []) for tag in names_in("authors", "medline")]
    settled = {
        "TY": ["CHAP" if "BTI" in own else "JOUR"],
        "AU": next(filter(None, authors), []) + own.pop("CN", []),  # CN names a group
        "PY": [date[:4] for date in own.get("DP", ())],
        "DO": [doi.removesuffix(" [doi]") for doi in dois[:1]],
        "UR": pages or [link for link in others if link.startswith("http")][:1],
        "AN": pmid,
        "DB": ["PubMed" if pmid else "ERIC"],
    }
    for tag in [tag for tag in _OTHER_TAGS if tag in own]:
        settled.setdefault(_OTHER_TAGS[tag], []).extend(own.pop(tag))
    return translate(own, "medline", settled)
