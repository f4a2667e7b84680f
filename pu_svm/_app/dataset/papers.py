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
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.references import columns_for, first_match, first_value
from pu_svm._base.messages import listed
from pu_svm._base.types import Integers

_FIELDS = (
    "doi", "pmid", "title", "authors", "year", "journal", "volume", "issue", "pages", "abstract",
)  # fmt: skip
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
_MOST_GENERIC_CHARACTERS = 6  # This is the same limit, in a script that has no spaces.
_ALIKE_TITLES = 0.8  # Titles look alike if they have this share of their words in common.
_FEWEST_MISSPELT_LETTERS = 5  # In a shorter word, one letter changes the meaning.
# Aligning two titles takes quadratic time, so longer ones are not searched for misspellings.
_LONGEST_ALIGNED_TITLE = 600  # letters
# A shorter abstract cannot show that two records are one paper, and may be a notice of having none.
_FEWEST_ABSTRACT_WORDS = 15
_NOTICE_WORDS = {"abstract", "summary", "available", "unavailable", "unknown"}
# Abstracts agree if they share this much of the shorter one's words, and differ below the second.
_ALIKE_ABSTRACTS = 0.9
_UNLIKE_ABSTRACTS = 0.6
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


@dataclass(eq=False)
class Paper:
    """The fields of one record as texts. Each is cleaned when first compared."""

    fields: dict[str, str]

    @cached_property
    def doi(self) -> str:
        return self.fields["doi"].lower()

    @property
    def pmid(self) -> str:
        return self.fields["pmid"]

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
        if cells.UNSPACED_SCRIPTS.search(self.title) and len(self.title) > _MOST_GENERIC_CHARACTERS:
            return False
        return len(self.title_words) <= _MOST_GENERIC_WORDS

    @cached_property
    def surnames(self) -> set[str]:
        """The words of the authors' names that are too long to be initials."""
        names = re.sub(r"\b[A-Z]{1,3}\b", " ", self.fields["authors"])
        words = {word for word in _words(names) if len(word) > 1} - _NOT_SURNAMES
        return {re.sub("(?<=[aou])e", "", word) for word in words}  # Müller is also Mueller.

    @cached_property
    def year(self) -> int:
        return int(self.fields["year"] or 0)

    @cached_property
    def journal(self) -> list[str]:
        return _words(re.split(r"[:(=]", self.fields["journal"])[0])

    @cached_property
    def volume(self) -> str:
        return first_match(r"[1-9]\d*", self.fields["volume"])

    @cached_property
    def issue(self) -> str:
        return first_match(r"[1-9]\d*", self.fields["issue"])

    @cached_property
    def page(self) -> str:
        """The first page. A spreadsheet may have made a date of the range, which tells nothing."""
        pages = self.fields["pages"]
        page = "" if re.search(r"[A-Za-z]{3}|/", pages) else first_match(r"[1-9]\d*", pages)
        return "" if page == "1" and not self.volume else page  # Online, each paper starts at 1.

    @cached_property
    def abstract(self) -> Integers:
        """The hashes of its distinct words, which take far less memory than the words."""
        words = set(_words(self.fields["abstract"]))
        if len(words) < _FEWEST_ABSTRACT_WORDS and words & _NOTICE_WORDS:
            return np.empty(0, int)
        return np.fromiter(map(hash, words), int)

    @property
    def is_bare(self) -> bool:
        """Whether it has no more than a title and a year, which two papers can share."""
        return not any(self.fields[field] for field in _FIELDS if field not in ("title", "year"))

    def search_keys(self) -> Iterator[tuple[str, ...]]:
        """Two records are compared only if they share one of these."""
        keys = {
            "doi": self.doi,
            "pmid": self.pmid,
            "main title": self.title_parts[0],
            "start": self.title[:_KEY_LETTERS],
            "end": self.title[-_KEY_LETTERS:],
        }
        yield from ((kind, value) for kind, value in keys.items() if value)
        if self.page and self.surnames:
            yield "place", self.page, min(self.surnames)


def papers_in(rows: Batch) -> list[Paper]:
    papers = [Paper({}) for _ in range(len(rows))]
    for field in _FIELDS:
        columns = [rows.text_array(name).to_pylist() for name in columns_for(field, rows.columns)]
        for paper, *texts in zip(papers, *columns, strict=True):
            text = first_value(field, texts)
            paper.fields[field] = "" if cells.is_missing(text) else text
    return papers


def _equal(one: object, other: object) -> bool | None:
    """None stands for "cannot tell", here and below: one of the records lacks the field."""
    return one == other if one and other else None


def _shared_in_abstracts(one: Paper, other: Paper) -> float | None:
    """The share of the shorter abstract's words that the other has too."""
    shorter = min(len(one.abstract), len(other.abstract))
    if not shorter:
        return None
    return len(np.intersect1d(one.abstract, other.abstract, assume_unique=True)) / shorter


def _abstracts_agree(one: Paper, other: Paper) -> bool | None:
    shared = _shared_in_abstracts(one, other)
    if shared is None:
        return None
    if shared < _UNLIKE_ABSTRACTS:
        return False
    are_long = min(len(one.abstract), len(other.abstract)) >= _FEWEST_ABSTRACT_WORDS
    return True if are_long and shared >= _ALIKE_ABSTRACTS else None


def _journals_agree(one: Paper, other: Paper) -> bool | None:
    """An abbreviation keeps the letters of the full name in their order."""
    short, full = sorted(("".join(one.journal), "".join(other.journal)), key=len)
    letters = iter(full)  # Each search goes on from where the last one ended.
    return all(letter in letters for letter in short) if short else None


def _agreement(one: Paper, other: Paper) -> dict[str, bool | None]:
    years = abs(one.year - other.year) if one.year and other.year else None
    pages = _equal(one.page, other.page)
    volumes = _equal(one.volume, other.volume)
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
    parts = [part.replace(" ", "") for part in long.title_parts]
    lengths = list(accumulate(map(len, parts)))
    if len(short.title) not in lengths or not "".join(parts).startswith(short.title):
        return ""
    return " ".join(long.title_parts[lengths.index(len(short.title)) + 1 :])


def _is_misspelt(one: str, other: str) -> bool:
    """One letter of a long word is wrong, missing or out of place."""
    short, long = sorted((one, other), key=len)
    if len(short) < max(_FEWEST_MISSPELT_LETTERS, len(long) - 1):
        return False
    blocks = SequenceMatcher(None, one, other).get_matching_blocks()
    is_latin = bool(re.fullmatch("[a-z]+", one + other))
    return is_latin and sum(block.size for block in blocks) >= len(long) - 1


def _without_article(words: list[str]) -> list[str]:
    return words[1:] if words[0] in _ARTICLES else words


def _differ_in_spelling(one: Paper, other: Paper) -> bool:
    """No word stands for another, as "women" for "men" or "II" for "I"."""
    if max(len(one.title), len(other.title)) > _LONGEST_ALIGNED_TITLE:
        return False
    left, right = _without_article(one.title_words), _without_article(other.title_words)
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


class _Pair:
    """What two records have in common."""

    def __init__(self, one: Paper, other: Paper) -> None:
        self.one, self.other = one, other
        self.agree = _agreement(one, other)
        self.differing = [field for field, agrees in self.agree.items() if agrees is False]
        self.same_id = bool(self.agree["DOIs"] or self.agree["PMIDs"])
        self.same_title = _equal(one.title, other.title)
        self.same_place = bool(self.agree["volumes"] and self.agree["pages"])
        self.same_content = self.same_place or bool(self.agree["abstracts"])
        self.same_origin = bool(self.agree["authors"] and self.agree["years"])
        self.is_sequel = one.sequel_marks != other.sequel_marks
        self.has_telling_title = not (one.has_generic_title and other.has_generic_title)

        # Titles that differ are similar if they differ only by a subtitle or in spelling. They
        # look alike if they are similar, or share most of their words.
        self.subtitle = ""
        self.is_similar = self.looks_alike = False
        may_be_copy = self.same_id or self.same_content
        if self.same_title is False and (may_be_copy or (self.same_origin and not self.differing)):
            self.subtitle = _subtitle(one, other)
            if self.subtitle:
                is_same_article = self.same_place and bool(self.agree["abstracts"])
                self.is_similar = self.looks_alike = is_same_article or not self.is_sequel
            elif not self.is_sequel:
                self.is_similar = _differ_in_spelling(one, other)
                self.looks_alike = self.is_similar or (
                    may_be_copy and _share_most_words(one, other)
                )

    def is_id_borne_out(self) -> bool:
        """Whether records that share a DOI or a PMID are one paper."""
        shares_both_ids = self.agree["DOIs"] and self.agree["PMIDs"]
        if shares_both_ids or (self.same_title and self.has_telling_title):
            # With so much in common, one field that differs is a database's slip.
            return len(set(self.differing) - {"volumes", "years"}) <= 1
        if self.differing:
            return False
        if self.same_title is not False or self.is_similar:
            return True
        if self.is_sequel:
            return False
        if self.agree["abstracts"]:
            return True
        same_authors = bool(self.agree["authors"])
        return self.same_place and same_authors and _may_be_translated(self.one, self.other)

    def is_title_borne_out(self) -> bool:
        """Whether other fields show that records with the same or similar titles are one paper."""
        one, other = self.one, self.other
        if self.same_title and self.has_telling_title:
            if self.same_content or self.agree["authors"]:
                return True
            # A yearly report or a column keeps its title, so the year alone is not enough.
            signs = (self.agree["volumes"], self.agree["pages"], _journals_agree(one, other))
            shared = _shared_in_abstracts(one, other)
            has_sign = any(signs) if shared is None else shared >= _ALIKE_ABSTRACTS
            is_other_issue = _equal(one.issue, other.issue) is False
            return bool(_equal(one.year, other.year) and has_sign and not is_other_issue)
        if not (self.same_title or self.is_similar):
            return False
        if self.agree["abstracts"] or (self.same_place and self.agree["authors"]):
            return True
        # A subtitle with a number, such as "results at 5 years", may mark a later report.
        if not self.subtitle or _NUMERAL.search(self.subtitle):
            return False
        return self.same_origin and not (one.has_generic_title or other.has_generic_title)


def _compare(one: Paper, other: Paper) -> tuple[bool, str]:
    """Whether two records are one paper, and by which rule.

    For a doubtful pair the text says what keeps them apart, and for an unlike pair it is empty.
    """
    pair = _Pair(one, other)
    differing = list(pair.differing)
    titles_match = pair.same_title or pair.looks_alike
    if pair.same_id:
        rule = "same DOI" if pair.agree["DOIs"] else "same PMID"
        is_same = pair.is_id_borne_out()
        is_doubtful = titles_match or pair.agree["authors"] or pair.agree["pages"]
    elif titles_match:
        rule = "same title" if pair.same_title else "similar title"
        if not pair.same_place and _journals_agree(one, other) is False:
            differing.append("journals")
        is_same = not differing and pair.is_title_borne_out()
        is_doubtful = pair.has_telling_title
    else:
        return False, ""

    if is_same:
        return True, rule
    if not is_doubtful:
        return False, ""
    if pair.same_title is False and not pair.is_similar:
        differing.append("titles" if pair.same_id else "words")
    if not differing:
        return False, f"{rule}, but too little else to compare"
    return False, f"{rule}, but the {listed(differing)} differ"


def _worth_comparing(papers: Sequence[Paper]) -> list[tuple[int, int]]:
    """The pairs of records that share a search key."""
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
    matches: list[Link] = []
    doubts: list[Link] = []
    for one, other in _worth_comparing(papers):
        is_same, rule = _compare(papers[one], papers[other])
        if is_same:
            matches.append(Link(one, other, rule))
        elif rule:
            doubts.append(Link(one, other, rule))

    # For each record that has a match, these are the records of its paper so far.
    members = {end: [end] for link in matches for end in (link.first, link.second)}
    joined = []
    # A record with few fields can match two papers. It goes with one, and must not join the two.
    # So the links by an id, which are surer, come first.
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

    # One doubt is enough for a pair of papers, however many records each has.
    by_papers: dict[frozenset[int], Link] = {}
    for link in doubts:
        ends = frozenset(members.get(end, [end])[0] for end in (link.first, link.second))
        if len(ends) == 2:
            by_papers.setdefault(ends, link)
    return joined, list(by_papers.values())


def _clash(left: Sequence[Paper], right: Sequence[Paper]) -> bool:
    """Whether some record of one paper plainly differs from some record of the other."""
    for one, other in product(left[:_NEIGHBOURS], right[:_NEIGHBOURS]):
        if False in _agreement(one, other).values():
            is_same, _ = _compare(one, other)
            if not is_same:
                return True
    return False
