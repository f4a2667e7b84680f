"""Bringing a review file of an earlier version to today's.

A migration runs inside the transaction of the first write, so a kill leaves the old file whole. It
adds nothing of its own, such as the time, so the same old file always gives the same new one.
"""

import numpy as np

from pu_svm._app.io.batch import PLACES_PER_FILE
from pu_svm._app.review.file.records import NOT_RECORDED
from pu_svm._app.review.file.tables import Stored, Tables, line_checksum
from pu_svm._pu.audit import OUTSIDE


def migrate(tables: Tables, version: int) -> None:
    with tables.decoding(f"version {version}"):
        _MIGRATIONS[version](tables)


def _take_version_1_log(tables: Tables, log: str) -> list[list[Stored]]:
    """Remove a log from the file, and give its lines. Each checksum covered its own line alone."""
    lines = []
    found = tables.database.execute(f"SELECT * FROM {log} ORDER BY number").fetchall()
    for number, (*line, checksum) in enumerate(found, 1):
        if line[0] != number or checksum != line_checksum(line):
            raise tables.damaged(f"line {number} of its {log} is missing or altered")
        lines.append(line)
    tables.database.execute(f"DROP TABLE {log}")
    return lines


def _from_version_1(tables: Tables) -> None:
    """Version 1 named rows by their positions, which merging and splitting now change."""
    additions = _take_version_1_log(tables, "additions")
    verdicts = _take_version_1_log(tables, "verdicts")
    audits = _take_version_1_log(tables, "audits")
    origins = tables.get_arrays("origins")
    own_places = tables.get_arrays("marks")["place"]
    places = origins["places"]
    records = places.searchsorted(own_places)  # This is the record at each position.
    # An addition's records end where the file of the next addition's first row begins.
    file_starts = places.searchsorted(own_places - own_places % PLACES_PER_FILE)
    n_records_by_n_rows = np.append(file_starts, len(places))
    tables.create_missing()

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

    for name in [f"audit {number}" for number, _, action, _ in audits if action != "close"]:
        audit = tables.get_arrays(name)
        n_rows = len(audit["strata"])
        strata = np.full(n_records_by_n_rows[n_rows], OUTSIDE, np.int8)
        strata[records[:n_rows]] = audit["strata"]
        tables.put_arrays(name, audit | {"rows": records[audit["rows"]], "strata": strata})
    tables.append("audits", audits)
    for number, time, row, verdict, *rest in verdicts:  # They had no exclusion reason.
        tables.append("verdicts", [(number, time, int(records[row]), verdict, "", *rest)])

    start = 0
    for number, time, end in additions:
        # It did not note the log's length, but rows were added before their first verdict.
        later = (line_number - 1 for line_number, _, row, *_ in verdicts if row >= start)
        n_verdicts = next(later, len(verdicts)) if start else 0
        n_records = int(n_records_by_n_rows[end])
        contents = tables.items_checksum()
        tables.append("changes", [(number, time, "add", n_records, n_verdicts, contents)])
        start = end


_MIGRATIONS = {1: _from_version_1}
