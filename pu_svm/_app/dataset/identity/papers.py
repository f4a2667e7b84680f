"""Telling whether two references are one paper, as several searches or databases returned it.

Records that share an id, a part of the title or a place in a journal are compared field by field.
No one field settles it: the posters of a supplement share a DOI, and a conference abstract shares
its title with the later article. A pair that looks alike and yet disagrees somewhere stays apart,
since a duplicate costs the reader a few seconds, and a wrong merge loses a paper.
"""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.references import doi_in
from pu_svm._base.messages import listed
from pu_svm._base.types import Integers

_FIELDS = ("doi", "pmid", "title", "authors", "year", "journal", "volume", "pages", "abstract")
_MARKUP = re.compile(r"</?[a-z][\w:-]*(?: [^<>]*)?/?>|\\[a-z]+(?=\s*\{)")
_SUBTITLE = re.compile(r"[:?.] | - |--|\u2014| \u2013 |[\[(]")
# An erratum, a reply, a protocol or the next part of a series repeats the title of another paper.
_SEQUEL = re.compile(
    r"\b(?:errat|corrigend|correction|retract|repl(?:y|ies)|comment|protocol|part \w+)"
    r"|^response|response$"
)
_NUMERAL = re.compile(r"\d+|\b[ivx]{1,4}\b")
_ARTICLES = {"a", "an", "the"}
_NOT_SURNAMES = {"and", "et", "al", "anonymous", "van", "von", "der", "den", "de", "da", "di", "la"}
_KEY_LETTERS = 30  # Records are compared if their titles begin or end with these many alike.
_NEIGHBOURS = 4  # Where many records share a key, each is compared with so many, in title order.
_MOST_GENERIC_WORDS = 2  # A title such as "Editorial" or "Not available" tells little.
_ALIKE_TITLES = 0.8  # Titles look alike if they have this share of their words in common.
_FEWEST_MISSPELT_LETTERS = 5  # In a shorter word, one letter changes the meaning.
_FEWEST_ABSTRACT_WORDS = 15  # A shorter abstract is likely a notice that there is none.
# Abstracts agree if they share this much of the shorter one's words, and differ below the second.
_ALIKE_ABSTRACTS, _UNLIKE_ABSTRACTS = 0.9, 0.6
_MOST_YEARS_APART = 1  # A paper often appears online in the year before it is printed.


class Link(NamedTuple):
    """Two rows, by their positions, and the rule that connects them."""

    first: int
    second: int
    rule: str


@cache
def _plain(letter: str) -> str:
    """Accents go, and a Greek letter is spelt out, as some databases do. Vowel signs stay."""
    if unicodedata.combining(letter):
        return ""
    if unicodedata.category(letter)[0] not in "LMN":
        return " "
    name = unicodedata.name(letter, "")
    return name.split()[-1].lower() if name.startswith("GREEK") else letter


def _words(text: str) -> list[str]:
    """The words of a field, without case, accents or markup."""
    text = _MARKUP.sub("", html.unescape(text).lower())
    if text.isascii():
        return re.findall(r"[a-z\d]+", text)
    return "".join(map(_plain, unicodedata.normalize("NFKD", text.casefold()))).split()


def _first_match(pattern: str, text: str) -> str:
    return match[0] if (match := re.search(pattern, text)) else ""


@dataclass(eq=False)
class Paper:
    """The fields of one record as the file wrote them. Each is cleaned when first compared."""

    fields: dict[str, str]

    @cached_property
    def doi(self) -> str:
        return doi_in(self.fields["doi"]).lower()

    @cached_property
    def pmid(self) -> str:
        return _first_match(r"(?<![-\d.])[1-9]\d*", self.fields["pmid"])

    @cached_property
    def title_words(self) -> list[str]:
        return _words(self.fields["title"])

    @cached_property
    def title(self) -> str:
        return "".join(self.title_words)

    @cached_property
    def title_parts(self) -> list[str]:
        """The main title, and then each subtitle."""
        parts = _SUBTITLE.split(html.unescape(self.fields["title"]).lstrip("["))
        return [" ".join(_words(part)) for part in parts]

    @cached_property
    def sequel_marks(self) -> list[str]:
        return _SEQUEL.findall(" ".join(self.title_words))

    @cached_property
    def has_generic_title(self) -> bool:
        is_unspaced = cells.UNSPACED_SCRIPTS.search(self.title) and len(self.title) > 6
        return len(self.title_words) <= _MOST_GENERIC_WORDS and not is_unspaced

    @cached_property
    def surnames(self) -> set[str]:
        """The words of the authors' names that are too long to be initials."""
        names = re.sub(r"\b[A-Z]{1,3}\b", " ", self.fields["authors"])
        words = {word for word in _words(names) if len(word) > 1} - _NOT_SURNAMES
        return {re.sub("(?<=[aou])e", "", word) for word in words}  # Müller is also Mueller.

    @cached_property
    def year(self) -> int:
        return int(_first_match(r"\d{4}", self.fields["year"]) or 0)

    @cached_property
    def journal(self) -> list[str]:
        return _words(re.split(r"[:(=]", self.fields["journal"])[0])

    @cached_property
    def volume(self) -> str:
        return _first_match(r"[1-9]\d*", self.fields["volume"])

    @cached_property
    def page(self) -> str:
        """The first page. A spreadsheet may have made a date of the range, which tells nothing."""
        pages = self.fields["pages"]
        page = "" if re.search(r"[A-Za-z]{3}|/", pages) else _first_match(r"[1-9]\d*", pages)
        return "" if page == "1" and not self.volume else page  # Online, each paper starts at 1.

    @cached_property
    def abstract(self) -> Integers:
        """The hashes of its distinct words, which take far less memory than the words."""
        words = set(_words(self.fields["abstract"]))
        return np.fromiter(map(hash, words if len(words) >= _FEWEST_ABSTRACT_WORDS else ()), int)

    def search_keys(self) -> Iterator[tuple[str, ...]]:
        """Two records are compared only if they share one of these."""
        keys = [("doi", self.doi), ("pmid", self.pmid), ("main title", self.title_parts[0])]
        keys += [("start", self.title[:_KEY_LETTERS]), ("end", self.title[-_KEY_LETTERS:])]
        yield from (key for key in keys if key[1])
        if self.page and self.surnames:
            yield "place", self.page, min(self.surnames)


def papers_in(rows: Batch) -> list[Paper]:
    columns = [rows.text_array(field).to_pylist() for field in _FIELDS]
    filled = ([text * (not cells.is_missing(text[:9])) for text in own] for own in columns)
    return [Paper(dict(zip(_FIELDS, row, strict=True))) for row in zip(*filled, strict=True)]


def _equal(one: object, other: object) -> bool | None:
    """None stands for "cannot tell", here and below: one of the records lacks the field."""
    return one == other if one and other else None


def _abstracts_agree(one: Paper, other: Paper) -> bool | None:
    if not (shorter := min(len(one.abstract), len(other.abstract))):
        return None
    shared = len(np.intersect1d(one.abstract, other.abstract, assume_unique=True)) / shorter
    return True if shared >= _ALIKE_ABSTRACTS else False if shared < _UNLIKE_ABSTRACTS else None


def _journals_agree(one: Paper, other: Paper) -> bool | None:
    """An abbreviation keeps the letters of the full name in their order."""
    short, full = sorted(("".join(one.journal), "".join(other.journal)), key=len)
    letters = iter(full)
    return all(letter in letters for letter in short) if short else None


def _agreement(one: Paper, other: Paper) -> dict[str, bool | None]:
    years = abs(one.year - other.year) if one.year and other.year else None
    pages, volumes = _equal(one.page, other.page), _equal(one.volume, other.volume)
    if pages and years == 0 and _journals_agree(one, other):
        volumes = True  # Some databases put a supplement's number in place of the volume.
    return {
        "DOIs": _equal(one.doi, other.doi),
        "PMIDs": _equal(one.pmid, other.pmid),
        "authors": bool(one.surnames & other.surnames) if one.surnames and other.surnames else None,
        "years": None if years is None else years <= _MOST_YEARS_APART,
        "volumes": volumes,
        "pages": pages,
        "abstracts": _abstracts_agree(one, other),
    }


def _subtitle(one: Paper, other: Paper) -> str:
    """The subtitle that one title has and the other lacks, if that is all their difference."""
    short, long = sorted((one, other), key=lambda paper: len(paper.title))
    for end in range(1, len(long.title_parts)):
        if "".join(long.title_parts[:end]).replace(" ", "") == short.title:
            return " ".join(long.title_parts[end:])
    return ""


def _is_misspelt(one: str, other: str) -> bool:
    """One letter of a long word is wrong, missing or out of place."""
    short, long = sorted((one, other), key=len)
    if len(short) < max(_FEWEST_MISSPELT_LETTERS, len(long) - 1):
        return False
    blocks = SequenceMatcher(None, one, other).get_matching_blocks()
    is_latin = bool(re.fullmatch("[a-z]+", one + other))
    return is_latin and sum(block.size for block in blocks) >= len(long) - 1


def _differ_in_spelling(one: Paper, other: Paper) -> bool:
    """No word stands for another, as "women" for "men" or "II" for "I"."""
    left, right = (paper.title_words[paper.title_words[0] in _ARTICLES :] for paper in (one, other))
    blocks = SequenceMatcher(None, left, right, autojunk=False).get_opcodes()
    texts = (("".join(left[a:b]), "".join(right[c:d])) for _, a, b, c, d in blocks)
    return all(first == second or _is_misspelt(first, second) for first, second in texts)


def _share_most_words(one: Paper, other: Paper) -> bool:
    """Titles with other numbers, as in a series, are plainly different."""
    numerals = [_NUMERAL.findall(" ".join(paper.title_words)) for paper in (one, other)]
    words, others = set(one.title_words), set(other.title_words)
    share = len(words & others) / max(len(words), len(others))
    return numerals[0] == numerals[1] and share >= _ALIKE_TITLES


def _may_be_translated(one: Paper, other: Paper) -> bool:
    """One title has foreign letters, or a translation's brackets, and few words are in both."""
    words, others = set(one.title_words), set(other.title_words)
    is_marked = re.search(r"\[|[^\W\da-zA-Z]", one.fields["title"] + other.fields["title"])
    return bool(is_marked) and len(words & others) < len(words ^ others)


def _compare(one: Paper, other: Paper) -> tuple[bool, str]:
    """Whether two records are one paper, and by which rule.

    For a doubtful pair the text says what keeps them apart, and for an unlike pair it is empty.
    """
    agree = _agreement(one, other)
    differing = [field for field, agrees in agree.items() if agrees is False]
    shared_id = "DOI" if agree["DOIs"] else "PMID" if agree["PMIDs"] else ""
    same_title = _equal(one.title, other.title)
    same_place = bool(agree["volumes"] and agree["pages"])
    same_content = same_place or bool(agree["abstracts"])
    same_origin = bool(agree["authors"] and agree["years"])
    is_sequel = one.sequel_marks != other.sequel_marks
    may_be_copy = bool(shared_id or same_content)
    may_be_alike = same_title is False and (may_be_copy or (same_origin and not differing))
    subtitle = _subtitle(one, other) if may_be_alike else ""
    if subtitle:
        looks_alike = is_similar = not is_sequel or bool(same_place and agree["abstracts"])
    elif may_be_alike and not is_sequel:
        is_similar = _differ_in_spelling(one, other)
        looks_alike = is_similar or (may_be_copy and _share_most_words(one, other))
    else:
        looks_alike = is_similar = False
    is_telling = not (one.has_generic_title and other.has_generic_title)

    if shared_id:
        if (same_title and is_telling) or (agree["DOIs"] and agree["PMIDs"]):
            # With the id and the title in common, one field that differs is a database's slip.
            is_same = len({*differing} - {"volumes", "years"}) <= 1
        else:  # The title may be missing, or translated.
            is_retitled = agree["abstracts"] or (
                same_place and agree["authors"] and _may_be_translated(one, other)
            )
            is_alike = same_title is not False or is_similar or (is_retitled and not is_sequel)
            is_same = bool(is_alike) and not differing
        rule = f"same {shared_id}"
        if not (is_same or same_title or looks_alike or agree["authors"] or agree["pages"]):
            return False, ""
    elif same_title or looks_alike:
        if not same_place and _journals_agree(one, other) is False:
            differing.append("journals")
        if same_title and is_telling:
            has_support = same_content or agree["authors"] or _equal(one.year, other.year)
        else:
            has_support = agree["abstracts"] or (same_place and agree["authors"])
            # A subtitle with a number, such as "results at 5 years", may mark a later report.
            if subtitle and not _NUMERAL.search(subtitle):
                is_generic = one.has_generic_title or other.has_generic_title
                has_support = has_support or (same_origin and not is_generic)
        is_same = bool(has_support and (same_title or is_similar)) and not differing
        rule = "same title" if same_title else "similar title"
        if not (is_same or is_telling):
            return False, ""
    else:
        return False, ""
    if is_same:
        return True, rule
    if same_title is False and not is_similar:
        differing.append("titles" if shared_id else "words")
    if not differing:
        return False, f"{rule}, but too little else to compare"
    return False, f"{rule}, but the {listed(differing)} differ"


def _pairs(papers: Sequence[Paper]) -> list[tuple[int, int]]:
    """The pairs of records that are worth comparing."""
    blocks = defaultdict(list)
    for position, paper in enumerate(papers):
        for key in paper.search_keys():
            blocks[key].append(position)
    pairs: set[tuple[int, int]] = set()
    for block in blocks.values():
        if len(block) > 1:
            block.sort(key=lambda k: (papers[k].title, papers[k].year, papers[k].page))
            for step in range(1, _NEIGHBOURS + 1):
                pairs.update(zip(block, block[step:], strict=False))
    return sorted({(min(pair), max(pair)) for pair in pairs})


def link_papers(papers: Sequence[Paper]) -> tuple[list[Link], list[Link]]:
    """The links that join records into papers, and the doubtful pairs that stay apart."""
    matches, doubts = list[Link](), list[Link]()
    for one, other in _pairs(papers):
        is_same, rule = _compare(papers[one], papers[other])
        if rule:
            (matches if is_same else doubts).append(Link(one, other, rule))
    members = {position: [position] for link in matches for position in link[:2]}
    joined = []
    # A record with few fields can match two papers. It goes with one, and must not join the two.
    for link in sorted(matches, key=lambda link: "title" in link.rule):
        left, right = members[link.first], members[link.second]
        if left is right:
            continue
        if "title" in link.rule and _clash([papers[k] for k in left], [papers[k] for k in right]):
            doubts.append(link._replace(rule=f"{link.rule}, but it matches another paper too"))
            continue
        left, right = sorted((left, right), key=len, reverse=True)
        left += right
        members.update(dict.fromkeys(right, left))
        joined.append(link)
    by_papers: dict[frozenset[int], Link] = {}
    for link in doubts:
        ends = frozenset(members.get(position, [position])[0] for position in link[:2])
        if len(ends) == 2:
            by_papers.setdefault(ends, link)
    return joined, list(by_papers.values())


def _clash(left: Sequence[Paper], right: Sequence[Paper]) -> bool:
    """Whether some record of one paper plainly differs from some record of the other."""
    pairs = ((one, other) for one in left[:_NEIGHBOURS] for other in right[:_NEIGHBOURS])
    return any(False in _agreement(*pair).values() and not _compare(*pair)[0] for pair in pairs)
