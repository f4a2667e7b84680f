"""What a column's name and cells suggest about its role."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from pu_svm._app.io import cells
from pu_svm._app.io.batch import Batch
from pu_svm._base.types import Floats, Mask

_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier|accession|pmid|doi|isbn|sku|barcode|row key)|id .*"
    r"|index|idx|key|row|no|nr|unnamed 0( \d+)*|(index )?level 0"
)
# pandas calls an index so in Arrow, and when it reads a CSV file that was saved with one.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|Unnamed: 0(\.\d+)?")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|created|updated|modified)( .*)?|.* at")
_PROSE_NAME = re.compile(r"(.* )?(text|abstract|message|body|comment|notes?)")
_TEXT_NAME = re.compile(rf"{_PROSE_NAME.pattern}|(.* )?(title|description)")
# With these names, whole numbers are ids if they all differ: "copy number" can be a feature.
_NUMBERED_NAME = re.compile(r".* (no|nr|num|number|code|ref)|.*(?<![ab])id")
_SEQUENCE_NAME = re.compile(r"(.* )?(seq|sequences?|peptides?|dna|rna|cdr3\w*)( .*)?")
_STRING_NAME = re.compile(
    r"((first|last|full|user|screen|domain|host|company) ?|sur)?name"
    r"|(.* )?(handle|domain|host|url|e ?mail|address)"
)
# This is a web or mail address, or a domain.
_ADDRESS = re.compile(r"(?i)\w+://\S*|[^\s/]+\.[a-z][a-z\d-]+\.?([/:]\S*)?")
_BEYOND_THE_HOST = re.compile(r"(?<![:/])/.*")
# A file's name or folder says where a row came from, and so often whether it is known.
_FILE = re.compile(
    r"(?i)([~.]*/|[a-z]:\\|(s3|gs|file)://).*"
    r"|[^:]*\.(jpe?g|png|gif|tiff?|dcm|pdf|docx?|txt|csv|json|xml|wav|mp[34]|fa|fasta|npy|gz)"
)
_CODE = re.compile(r"[!-~]*(\d|_|[a-z][A-Z])[!-~]*")
_SENTENCE = re.compile(r"[^\s\d]+(\s+[^\s\d]+){6,}")  # It has seven words or more, and no digit.
_IP_ADDRESS = re.compile(r"\d{1,3}(\.\d{1,3}){3}([/:]\d+)?")
_DIGIT = re.compile(r"\d")
_PLAIN_NUMBER = re.compile(r"(?i)[-+]?(\d++\.?\d*+|\.\d++|inf(inity)?)(e[-+]?\d+)?")
_FRACTION = re.compile(r"[.,]\d*[1-9]")
_LETTERS = re.compile(r"[A-Z*.\r\n-]+|[a-z*.\r\n-]+|[ACGTUNacgtun\r\n-]+")

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"

_ROWS_JUDGED = 2000  # The sample has between this many rows and twice as many.
_MOST_DATES_JUDGED = 200
_MOST_SEQUENCES_JUDGED = 200
_LEAST_DISTINCT_IDS = 0.9  # Among ids, this share of the filled cells differ.
_FEWEST_SERIAL_NUMBERS = 10
_MOST_SERIAL_RANGE = 1.1  # Serial numbers span at most this many times their count.
# Among n whole numbers drawn from a range of n² over this, ties are all but certain.
_CROWDING = 12
_LEAST_TIMESTAMP = 10_000  # Smaller numbers under a date's name are more likely years or ages.
_MOST_LEVELS = 50  # Fewer distinct phrases or sequences are the levels of a category.
_FEWEST_WORDS = 3  # Phrases have so many words on average.
_LONGEST_PHRASE_JUDGED = 200  # Only so many characters of a cell are looked at.
_LEAST_IN_ALPHABET = 0.95  # The rest of a sequence's letters may be ambiguity codes.
_SHORTEST_SEQUENCE = 8  # The shortest peptides that are commonly studied have this length.
# Short strings are at most this long, but for the longest tenth. A paper's title is often longer.
_LONGEST_STRING = 100
_NEARLY_ALL = 0.9
# In any natural language, about half of the distinct words occur once. With less than this share,
# the words themselves are enough to learn from.
_LEAST_SHARE_OF_LONE_WORDS = 0.25
_FEWEST_STEMS = 10  # Strings that have fewer forms without their digits are serial numbers.
_MOST_DIGITS_IN_NAMES = 0.25  # Strings with a larger share of digits are codes.
_SHORTEST_NAME = 5  # Shorter words are usually symbols, such as a share's or an airport's.
_SHORTEST_DATA = 12  # Strings that are usually shorter are codes.
_LEAST_LENGTH_SPREAD = 0.25  # Codes vary less than this share of their length, between quartiles.


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(cells.words_of(name)) is not None


def is_group_name(name: str) -> bool:
    return cells.words_of(name) in ("group id", "groups")


def is_unnamed_index(name: str, index_names: Collection[str]) -> bool:
    """Whether a column is an index to which pandas or R gave no name, and so only numbers rows."""
    has_blank_header = name in index_names and re.fullmatch(r"column\d+", name) is not None
    return has_blank_header or UNNAMED_INDEX.fullmatch(name) is not None


def nested_parts(rows: Batch) -> set[str]:
    """The columns that vectors and structs were split into."""
    return {part for whole in rows.nested for part in rows.parts_of(whole)}


def sample_rows(chunks: Sequence[Batch]) -> list[Batch]:
    """Rows from all over the table: the same ones, however it is cut into chunks."""
    step = sum(map(len, chunks)) // _ROWS_JUDGED
    if step <= 1:
        return list(chunks)
    sampled = []
    n_before = 0
    for rows in chunks:
        taken = rows.take(slice(-n_before % step, None, step))
        sampled.append(replace(taken, columns=taken.columns.rejoined()))
        n_before += len(rows)
    return sampled


def _cells_with_values(rows: Batch, name: str) -> list[str]:
    coded = rows.text_array(name).dictionary_encode()
    texts = np.array(coded.dictionary.to_pylist(), object)
    is_missing = np.array([cells.is_missing(text) for text in texts], bool)
    codes = coded.indices.to_numpy()
    filled = codes[~is_missing[codes]]
    return texts[filled[: 2 * _ROWS_JUDGED]].tolist()


def sample_of_cells(chunks: Sequence[Batch], sample: Sequence[Batch], name: str) -> list[str]:
    """The sample's cells that are not missing; if it has none, some of the chunks'."""
    found = [cell for rows in sample for cell in _cells_with_values(rows, name)]
    if found:
        return found
    rest = (cell for rows in chunks for cell in _cells_with_values(rows, name))
    return list(islice(rest, _ROWS_JUDGED))


def usual_unit(sample: list[str]) -> tuple[str, list[str]]:
    """The most common unit among the numbers, and the cells that are not numbers of that unit."""
    if all(map(_PLAIN_NUMBER.fullmatch, set(sample))):
        return "", []
    numbers = {cell: cells.split_number(cell) for cell in set(sample)}
    unit_of = {cell: number[1] for cell, number in numbers.items() if number}
    counts = Counter(unit_of[cell] for cell in sample if cell in unit_of)
    unit = next((unit for unit, _ in counts.most_common() if unit), "")
    # A few cells such as "12 approx" are mistakes, and so are not the column's unit.
    if unit.isalpha() and 2 * counts[unit] < counts.total():
        unit = ""
    return unit, [cell for cell in sample if unit_of.get(cell) not in ("", unit)]


def is_serial(chunks: Sequence[Batch], name: str, is_first: bool, is_one_of_many: bool) -> bool:
    """Whether whole numbers number the rows, rather than measure something."""
    by_file: dict[int, list[Floats]] = {}
    for rows in chunks:
        by_file.setdefault(rows.file_index, []).append(rows.numbers(name))
    runs = [np.concatenate(parts) for parts in by_file.values()]
    longest = max(map(len, runs))
    if longest < _FEWEST_SERIAL_NUMBERS or any(len(np.unique(run)) < len(run) for run in runs):
        return False
    is_rising = all((np.diff(run) > 0).all() for run in runs)
    everything = np.unique(np.concatenate(runs))
    # Distinct whole numbers in so narrow a range are serial numbers, since measurements would have
    # had ties. In a very wide table, some column lacks ties by chance.
    range_with_ties = 0 if is_one_of_many else longest**2 / _CROWDING
    is_crowded = np.ptp(everything) < max(_MOST_SERIAL_RANGE * len(everything), range_with_ties)
    return bool(
        (is_rising and is_first) or is_crowded or _NUMBERED_NAME.fullmatch(cells.words_of(name))
    )


def are_distinct(chunks: Sequence[Batch], name: str) -> bool:
    """Whether the cells that are filled nearly all differ, as ids do."""
    ids = max(chunks, key=len).id_array(name)
    ids = ids.filter(pc.not_equal(ids, ""))
    return pc.count_distinct(ids).as_py() >= _LEAST_DISTINCT_IDS * len(ids)


def are_ids_of_two_styles(chunks: Sequence[Batch], name: str) -> bool:
    """Whether some rows have a code and the others a whole number, and nearly all of them differ.

    Every chunk is looked at, since a sample could miss the few known rows that have the codes.
    """
    others: list[str] = []
    fill_a_chunk = False
    for rows in chunks:
        ids = rows.id_array(name)
        is_whole = pc.utf8_is_decimal(ids)
        own = ids.filter(pc.invert(is_whole))[: _ROWS_JUDGED - len(others)].to_pylist()
        filled = [text for text in own if not cells.is_missing(text)]
        fill_a_chunk |= bool(filled) and not is_whole.true_count
        others += filled
    _, codes = usual_unit(others)
    # A few stray words among numbers are mistakes, and a word that recurs stands for no value.
    are_many = fill_a_chunk or len(codes) >= _FEWEST_SERIAL_NUMBERS
    are_codes = len(set(codes)) >= _LEAST_DISTINCT_IDS * len(others)
    return are_many and are_codes and are_distinct(chunks, name)


def are_measurements(sample: list[str]) -> bool:
    """Whether the cells are all numbers, and some have fractions, as no id has."""
    if not _FRACTION.search(" ".join(sample)):
        return False
    _, others = usual_unit(sample)
    return not others


def are_dates(sample: list[str]) -> bool:
    judged = sample[:_MOST_DATES_JUDGED]
    return 2 * sum(map(cells.is_date, judged)) > len(judged)


def are_numeric_dates(names: Sequence[str], values: Floats) -> Mask:
    """For each column of a block: timestamps or days under a date's name, or such as 20240131."""
    are_dates = np.zeros(len(names), bool)
    for j in np.flatnonzero(np.fmin.reduce(np.abs(values)) > _LEAST_TIMESTAMP).tolist():
        own = values[~np.isnan(values[:, j]), j]
        year, month, day = own // 10_000, own // 100 % 100, own % 100
        is_compact = np.isin(month, range(1, 13)) & np.isin(day, range(1, 32))
        is_compact &= (year >= 1900) & (year < 2100)
        are_dates[j] = is_compact.all() or bool(_DATE_NAME.fullmatch(cells.words_of(names[j])))
    return are_dates


def _are_levels(sample: list[str]) -> bool:
    """Whether a few values recur, as those of a category do."""
    return len(set(sample)) <= min(len(sample) / 2, _MOST_LEVELS)


def _have_several_words(sample: list[str]) -> bool:
    text = " ".join(cell[:_LONGEST_PHRASE_JUDGED] for cell in sample)
    # Where a script has no spaces, a word has about two characters.
    n_words = len(text.split()) + len(cells.UNSPACED_SCRIPTS.findall(text)) / 2
    return n_words >= _FEWEST_WORDS * len(sample)


def are_phrases(name: str, sample: list[str]) -> bool:
    has_text_name = _TEXT_NAME.fullmatch(cells.words_of(name)) is not None
    return not _are_levels(sample) and (has_text_name or _have_several_words(sample))


def _mostly_match(pattern: re.Pattern[str], sample: list[str]) -> bool:
    n_matches = sum(bool(pattern.fullmatch(cell[:_LONGEST_PHRASE_JUDGED])) for cell in sample)
    return 2 * n_matches > len(sample)


def are_short_strings(name: str, sample: list[str]) -> bool:
    """Whether cells are better known by their spelling than by their words."""
    distinct = list(dict.fromkeys(sample))
    if _are_levels(sample):
        return False
    if _mostly_match(_ADDRESS, distinct):
        return True
    if np.quantile([len(cell) for cell in distinct], _NEARLY_ALL) > _LONGEST_STRING:
        return False
    if not are_phrases(name, distinct):
        return True
    # A few phrases do not show how often their words recur.
    is_prose = len(distinct) <= _MOST_LEVELS or _PROSE_NAME.fullmatch(cells.words_of(name))
    if (is_prose and _have_several_words(distinct)) or _mostly_match(_SENTENCE, distinct):
        return False
    counts = list(Counter(" ".join(distinct).lower().split()).values())
    return counts.count(1) >= _LEAST_SHARE_OF_LONE_WORDS * len(counts)


def are_names(name: str, sample: list[str]) -> bool:
    """Whether cells are names or addresses, and are neither a category's levels nor codes."""
    distinct = list(dict.fromkeys(sample))
    if not are_short_strings(name, sample) or _mostly_match(_FILE, distinct):
        return False
    if _mostly_match(_IP_ADDRESS, distinct):
        return True
    stems = [_DIGIT.sub("", cell) for cell in distinct]
    if len(set(stems)) < _FEWEST_STEMS:
        return False
    are_addresses = _mostly_match(_ADDRESS, distinct)
    hosts = [_BEYOND_THE_HOST.sub("", cell) for cell in distinct]
    if _have_several_words(distinct) or (are_addresses and not _are_levels(hosts)):
        return True

    # What is left may be codes, such as hashes, symbols and the pages of one site.
    lengths = [len(cell) for cell in distinct]
    if sum(map(len, stems)) < (1 - _MOST_DIGITS_IN_NAMES) * sum(lengths):
        return False
    have_one_length = np.bincount(lengths).max() >= _NEARLY_ALL * len(distinct)
    if are_addresses:
        return not have_one_length
    if 2 * len(distinct) <= len(sample):
        return False
    if 2 * sum(map(str.isascii, distinct)) < len(distinct):  # Codes are written in ASCII.
        return True
    are_symbols = np.median(lengths) < _SHORTEST_NAME or _mostly_match(_CODE, distinct)
    has_string_name = _STRING_NAME.fullmatch(cells.words_of(name)) is not None
    return not have_one_length and (has_string_name or not are_symbols)


def alphabet_of(text: bytes) -> str | None:
    """The nucleotides of DNA or of RNA, or the amino acids, if `text` is written in one of them."""
    letters = text.upper().translate(None, b"-.* \t\r\n")

    def holds_only(alphabet: str) -> bool:
        n_others = len(letters.translate(None, alphabet.encode()))
        return n_others < (1 - _LEAST_IN_ALPHABET) * len(letters)

    if holds_only("ACGTUN"):
        return "ACGU" if letters.count(b"U") > letters.count(b"T") else "ACGT"
    return AMINO_ACIDS if holds_only(AMINO_ACIDS + "X") else None


def are_sequences(name: str, sample: list[str]) -> bool:
    """Whether the cells are protein, DNA or RNA. Names and codes use the other letters too."""
    judged = sample[:: len(sample) // _MOST_SEQUENCES_JUDGED + 1]
    if _are_levels(judged):
        return False
    if not _SEQUENCE_NAME.fullmatch(cells.words_of(name)):
        share_of_letters = np.mean([_LETTERS.fullmatch(cell) is not None for cell in judged])
        usual_length = np.median([len(cell) for cell in judged])
        if share_of_letters < _LEAST_IN_ALPHABET or usual_length < _SHORTEST_SEQUENCE:
            return False
    return alphabet_of("".join(judged).encode()) is not None


def look_like_data(sample: list[str]) -> bool:
    """Whether codes are long and uneven, as SMILES are and ids are not."""
    shorter, usual, longer = np.quantile([len(cell) for cell in sample], [0.25, 0.5, 0.75])
    is_uneven = longer - shorter >= _LEAST_LENGTH_SPREAD * usual
    return usual >= _SHORTEST_DATA and is_uneven and not _mostly_match(_ADDRESS, sample)
