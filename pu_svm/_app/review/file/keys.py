"""The keys that name a review's records on sheets and in logs, alike in every copy of the review.

A key such as `rbkxtqmd-12` is a tag for the review and the file, and the row in that file. A tag
has only consonants, so no spreadsheet takes a key for a number or a date. On a blank sheet, a
further tag says which list of exclusion reasons the sheet's numbers refer to.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath

import numpy as np

from pu_svm._app.dataset.events import Event, id_of
from pu_svm._app.io.batch import PLACES_PER_FILE
from pu_svm._app.review.file.records import Origins
from pu_svm._base.types import Integers
from pu_svm.exceptions import InputError

_CONSONANTS = "bcdfghjklmnpqrstvwxz"
_TAG_LENGTH = 7
_ENDING_LENGTH = 3
_KEY = re.compile(rf"(r[a-z]{{{_TAG_LENGTH}}})-(\d{{1,12}})(-[a-z]+|)")


def tag_of(*parts: object, length: int = _TAG_LENGTH) -> str:
    """Some letters that follow from the `parts` alone."""
    digest = hashlib.sha256(ascii(parts).encode()).digest()
    return "".join(_CONSONANTS[byte % len(_CONSONANTS)] for byte in digest[:length])


def ending_for(exclusion_reasons: Sequence[str]) -> str:
    return "-" + tag_of(*exclusion_reasons, length=_ENDING_LENGTH) if exclusion_reasons else ""


def numbers_hold(key: str, exclusion_reasons: Sequence[str]) -> bool:
    """Whether the list is the one that a sheet was made with, or has only grown since."""
    match = _KEY.fullmatch(key)
    endings = (ending_for(exclusion_reasons[:n]) for n in range(len(exclusion_reasons) + 1))
    return not match or match[3] in endings


def is_key(text: str) -> bool:
    return _KEY.fullmatch(text) is not None


class Keys:
    """A file's tag does not depend on its folder, or on the order in which searches were added."""

    def __init__(self, review_id: str, origins: Origins) -> None:
        self._places = origins.places
        starts = np.arange(len(origins.files) + 1) * PLACES_PER_FILE
        self.file_starts = origins.places.searchsorted(starts)  # the number of each first record
        self.tags: list[str] = []
        seen: Counter[tuple[str, int]] = Counter()
        for name, size in zip(origins.files, np.diff(self.file_starts).tolist(), strict=True):
            file = PureWindowsPath(name).name, size
            self.tags.append("r" + tag_of(review_id, file, seen[file]))
            seen[file] += 1
        self._files = {tag: index for index, tag in enumerate(self.tags)}

    def of(self, places: Iterable[int]) -> list[str]:
        parts = (divmod(int(place), PLACES_PER_FILE) for place in places)
        return [f"{self.tags[file]}-{row}" for file, row in parts]

    def place_of(self, key: str) -> int | None:
        """The place of the record that a key names, or None if this review has no such record."""
        match = _KEY.fullmatch(key)
        if not match or match[1] not in self._files:
            return None
        place = self._files[match[1]] * PLACES_PER_FILE + int(match[2])
        at = self._places.searchsorted(place)
        return place if at < len(self._places) and self._places[at] == place else None

    def addition(self, place: int) -> Event:
        """The event of the later search that begins at `place`, which every copy makes alike."""
        return Event(place, action="add", id=id_of("add", self.of([place])))

    def check_tags(self, tags: Iterable[str]) -> None:
        if not self._files.keys() >= set(tags):
            raise InputError("the log covers a search that this copy has yet to add")

    def records(self, keys: Sequence[str]) -> Integers:
        """The numbers of the records that an event names."""
        self.check_tags(key.partition("-")[0] for key in keys)
        return self._places.searchsorted(np.array([self.place_of(key) for key in keys], np.int64))
