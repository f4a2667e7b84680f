"""Bringing a review file of an earlier version to today's.

A migration runs inside the transaction of the first write, so a kill leaves the old file whole. It
adds nothing of its own, such as the time, so copies of one old file get the same events and keys.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from pu_svm._app.dataset.events import Event, id_of, with_ids
from pu_svm._app.io.batch import PLACES_PER_FILE
from pu_svm._app.io.cells import fold
from pu_svm._app.review.file import audits
from pu_svm._app.review.file.keys import Keys, tag_of
from pu_svm._app.review.file.records import BY_HAND, NOT_RECORDED, Origins
from pu_svm._app.review.file.tables import Stored, Tables, line_checksum
from pu_svm._pu.audit import OUTSIDE, Audit

Lines = list[list[Stored]]


class _Logs(NamedTuple):
    """The logs of version 2. Each line begins with its number and its time."""

    changes: Lines  # action, n_records, n_verdicts, contents
    verdicts: Lines  # record, verdict, reason, reviewer, note, settles, undoes, depth, ranked
    audits: Lines  # "guided", "plain" or "close"; and the number of verdicts by then
    passed_over: Lines  # record


def migrate(tables: Tables, version: int) -> None:
    with tables.decoding(f"version {version}"):
        _to_version_3(tables, _from_version_1(tables) if version == 1 else _of_version_2(tables))


def _take_version_1_log(tables: Tables, log: str) -> Lines:
    """Remove a log from the file, and give its lines. Each checksum covered its own line alone."""
    lines = []
    found = tables.database.execute(f"SELECT * FROM {log} ORDER BY number").fetchall()
    for number, (*line, checksum) in enumerate(found, 1):
        if line[0] != number or checksum != line_checksum(line):
            raise tables.damaged(f"line {number} of its {log} is missing or altered")
        lines.append(line)
    tables.database.execute(f"DROP TABLE {log}")
    return lines


def _from_version_1(tables: Tables) -> _Logs:
    """Version 1 named rows by their positions, which merging and splitting now change."""
    additions = _take_version_1_log(tables, "additions")
    verdicts = _take_version_1_log(tables, "verdicts")
    drawn = _take_version_1_log(tables, "audits")
    origins = tables.get_arrays("origins")
    own_places = tables.get_arrays("marks")["place"]
    places = origins["places"]
    records = places.searchsorted(own_places)  # This is the record at each position.
    # An addition's records end where the file of the next addition's first row begins.
    file_starts = places.searchsorted(own_places - own_places % PLACES_PER_FILE)
    n_records_by_n_rows = np.append(file_starts, len(places)).tolist()

    # It kept neither the duplicates' own cells nor the rules that merged them.
    parents = records[origins["positions"]]
    rules = np.zeros(len(places), np.int8)
    tables.put_arrays("origins", {"places": places, "parents": parents, "rules": rules})
    settings = tables.get_json("settings")
    settings |= {"rules": [NOT_RECORDED], "query": "", "merged_after": [], "missing": []}
    settings["drop_overlap"] = False
    settings["n_overlap_dropped"] = settings.pop("n_merged")
    del settings["n_duplicates"]
    tables.put_json("settings", settings)

    for name in [f"audit {number}" for number, _, action, _ in drawn if action != "close"]:
        audit = tables.get_arrays(name)
        n_rows = len(audit["strata"])
        strata = np.full(n_records_by_n_rows[n_rows], OUTSIDE, np.int8)
        strata[records[:n_rows]] = audit["strata"]
        tables.put_arrays(name, audit | {"rows": records[audit["rows"]], "strata": strata})
    changes, start = [], 0
    for number, time, end in additions:
        # It did not note the log's length, but rows were added before their first verdict.
        later = (line_number - 1 for line_number, _, row, *_ in verdicts if row >= start)
        n_verdicts = next(later, len(verdicts))
        n_records = n_records_by_n_rows[end]
        changes.append([number, time, "add", n_records, n_verdicts, tables.items_checksum()])
        start = end
    return _Logs(
        changes=changes,
        # They had no exclusion reason.
        verdicts=[
            [n, time, records[row], word, "", *rest] for n, time, row, word, *rest in verdicts
        ],
        audits=drawn,
        passed_over=[],
    )


def _of_version_2(tables: Tables) -> _Logs:
    logs = _Logs(*(tables.lines_after(log, 0) for log in _Logs._fields))
    for log in _Logs._fields:
        tables.database.execute(f"DROP TABLE {log}")
    return logs


def _to_version_3(tables: Tables, logs: _Logs) -> None:
    """The rows are taken as they stand, so its own splits and merges change nothing in them."""
    settings, arrays = tables.get_json("settings"), tables.get_arrays("origins")
    origins = Origins(files=settings["files"], rule_names=settings["rules"], **arrays)
    # The start wrote these items from the rows, and nothing changes them.
    query = "SELECT checksum FROM items WHERE name LIKE 'preparation%' ORDER BY name, piece"
    checksums = tables.database.execute(query).fetchall()
    settings["id"] = tag_of(settings["query"], logs.changes[0][3], checksums)
    keys = Keys(settings["id"], origins)
    merged_after = dict(settings.pop("merged_after"))  # by record: the number of verdicts by then
    by_row = {
        int(origins.positions[r]): n for r, n in sorted(merged_after.items(), key=itemgetter(1))
    }
    verdicts = [_verdict(line, origins) for line in logs.verdicts]
    rows = origins.rows_at([verdict.place for verdict in verdicts]).tolist()
    events = with_ids(verdicts, rows, merged_after=by_row)
    others = [
        *_later_searches(logs.changes, origins, keys),
        *_splits_and_merges(logs, merged_after, origins, keys),
        *_audits(tables, logs.audits, origins, keys),
    ]
    others.sort(key=itemgetter(0))
    for n_verdicts, event in reversed(others):
        events.insert(n_verdicts, event)
    for index in range(len(events)):  # Each of the others follows the verdict before it.
        least = events[index - 1].clock + 1 if index else 1
        events[index] = events[index]._replace(clock=max(events[index].clock, least))
    for time, lines in groupby(logs.passed_over if events else (), key=itemgetter(1)):
        index = next((k for k, event in enumerate(events) if event.time >= time), -1)
        passed = keys.of(origins.places[[record for _, _, record in lines]])
        events[index] = events[index].with_detail(
            passed=[*events[index].detail.get("passed", ()), *passed]
        )

    tables.create_missing()
    tables.put_json("settings", settings)
    tables.put_arrays("by rules", {"parents": origins.parents, "rules": origins.rules})
    preferences = tables.get_json("preferences", {})
    tables.put_json("preferences", {fold(name): own for name, own in preferences.items()})
    tables.append("changes", [(*line, contents) for *line, _, contents in logs.changes])
    tables.append_events(events)


def _verdict(line: list[Stored], origins: Origins) -> Event:
    _, time, record, verdict, reason, reviewer, note, settles, undoes, depth, ranked = line
    action = "undo" if undoes else "settle" if settles else "record"
    detail = {} if undoes else {"depth": depth, "ranked": bool(ranked)}
    place = int(origins.places[record])
    return Event(place, verdict, reviewer, note, reason, action, time, detail=detail)


def _later_searches(changes: Lines, origins: Origins, keys: Keys) -> Iterator[tuple[int, Event]]:
    for (*_, start, _, _), (_, time, _, end, n_verdicts, _) in pairwise(changes):
        if end > start:
            yield n_verdicts, keys.addition(int(origins.places[start]))._replace(time=time)


def _splits_and_merges(
    logs: _Logs, merged_after: dict[int, int], origins: Origins, keys: Keys
) -> Iterator[tuple[int, Event]]:
    """Events that bring them to other copies, each with the number of verdicts before it."""

    def event(action: str, record: int, other: int, time: str) -> Event:
        own_key, other_key = keys.of(origins.places[[record, other]])
        place, id = int(origins.places[record]), id_of(action, own_key, time)
        return Event(place, action=action, time=time, id=id, detail={"other": other_key})

    # A split noted only its new rows, as passed over, and did so in the second in which it ended.
    splits = {time: n for _, time, action, _, n, _ in logs.changes if action == "split"}
    for _, time, record in logs.passed_over:
        if time in splits:
            along = keys.of(origins.places[(origins.parents == record) & origins.is_duplicate])
            yield splits[time], event("split", record, record, time).with_detail(along=along)
    merges = {n: time for _, time, action, _, n, _ in logs.changes if action == "merge"}
    for record, n in merged_after.items():
        if origins.is_duplicate[record] and origins.rule_names[origins.rules[record]] == BY_HAND:
            yield n, event("merge", record, origins.parents[record], merges[n])


def _audits(
    tables: Tables, lines: Lines, origins: Origins, keys: Keys
) -> Iterator[tuple[int, Event]]:
    """The event of each line, with the number of verdicts that came before it."""
    drawn: list[Event] = []
    for number, time, action, n_verdicts in lines:
        if action == "close":
            ids = tuple(event.id for event in drawn)
            event = Event(drawn[-1].place, action="close", id=id_of(time, ids), replaces=ids)
        else:
            audit = Audit(**tables.get_arrays(f"audit {number}"))
            tables.database.execute("DELETE FROM items WHERE name = ?", (f"audit {number}",))
            event = audits.as_event(audit, action, len(drawn), origins, keys)
            drawn.append(event)
        yield n_verdicts, event._replace(time=time)
