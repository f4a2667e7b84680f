"""What users may set at any time: the exclusion reasons, and each reviewer's preferences."""

from collections.abc import Iterable, Mapping

from pu_svm._app.io import cells
from pu_svm._app.review.file.tables import Stored, Tables
from pu_svm._base.messages import quote
from pu_svm.exceptions import InputError

_REASONS, _PREFERENCES = "exclusion reasons", "preferences"


def exclusion_reasons(tables: Tables) -> list[str]:
    return tables.get_json(_REASONS, [])


def checked_reasons(reasons: str | Iterable[str]) -> list[str]:
    """Without blanks, and without those that repeat another but for case and spacing."""
    distinct: dict[str, str] = {}
    for reason in [reasons] if isinstance(reasons, str) else reasons:
        if (text := " ".join(str(reason).split())).isdecimal():
            raise InputError(f"an exclusion reason needs words; got {quote(text)}")
        distinct.setdefault(cells.fold(text), text)
    return [text for text in distinct.values() if text]


def set_exclusion_reasons(tables: Tables, reasons: str | Iterable[str]) -> None:
    tables.put_json(_REASONS, checked_reasons(reasons))


def listed_exclusion_reasons(tables: Tables, given: Iterable[str]) -> dict[str, str]:
    """The listed reason that each text means, by its words or its number. New ones are listed."""
    listed = exclusion_reasons(tables)
    by_words = {cells.fold(reason): reason for reason in listed}
    by_number = {str(number): reason for number, reason in enumerate(listed, 1)}
    meant = {}
    for text in dict.fromkeys(given):
        if (key := cells.to_key(text)).isdecimal() and key not in by_number:
            raise InputError(
                f"the review has no exclusion reason number {key}; it lists {len(listed)}."
                " Write the reason out, or list it first"
            )
        words = " ".join(text.split())
        meant[text] = by_number.get(key) or (
            words and by_words.setdefault(cells.fold(words), words)
        )
    if len(by_words) > len(listed):
        tables.put_json(_REASONS, list(by_words.values()))
    return meant


def preferences(tables: Tables, reviewer: str) -> dict[str, Stored]:
    return tables.get_json(_PREFERENCES, {}).get(reviewer, {})


def set_preferences(tables: Tables, reviewer: str, own: Mapping[str, object]) -> None:
    tables.put_json(_PREFERENCES, tables.get_json(_PREFERENCES, {}) | {reviewer: dict(own)})
