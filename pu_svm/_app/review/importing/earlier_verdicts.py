"""The verdicts that come into a review with its rows: on earlier sheets, or from other tools."""

from collections import Counter
from collections.abc import Sequence

from pu_svm._app.dataset.dataset import Dataset
from pu_svm._app.dataset.decisions import decisions_in
from pu_svm._app.dataset.events import Event, id_of
from pu_svm._app.io.batch import PLACES_PER_FILE, Batch
from pu_svm._app.io.cells import fold
from pu_svm._app.review import recording
from pu_svm._app.review.exclusion_reasons import with_listed_reasons
from pu_svm._app.review.file.state import State
from pu_svm._app.review.reviewers import reviewer_name
from pu_svm._base.messages import count_of, warn
from pu_svm._base.words import NO

# Copies of one record may bring different verdicts, as when one was excluded for being a duplicate.
# The earlier one in this list then counts, so that no positive is lost.
_BY_PRECEDENCE = ("yes", "unsure", "no")
_LASTING = ("tool", "yields", "amends")


def take_answers(state: State, dataset: Dataset) -> None:
    """The verdicts on earlier sheets, and the noes in a column of labels."""
    # The rest of a log's details are about the ranking and the keys of the review that wrote it.
    logged = [
        event._replace(detail={key: event.detail[key] for key in _LASTING if key in event.detail})
        for event in dataset.answers
        if event.id
    ]
    recording.record_log(state, logged, by_rank=False)
    answered = {answer.place for answer in dataset.answers}
    rejected = dataset.places[dataset.reviewed == NO].tolist()
    noes = [Event(place, "no") for place in rejected if place not in answered]
    _take(state, noes + [line for line in dataset.answers if line.verdict and not line.id])


def take_decisions(state: State, chunks: Sequence[Batch]) -> None:
    """Other tools' decisions become verdicts."""
    by_tool: dict[str, list[Event]] = {}
    for rows in chunks:
        for decision in decisions_in(rows):
            by_tool.setdefault(decision.detail["tool"], []).append(decision)
    for tool, decisions in by_tool.items():
        words = [verdict.verdict for verdict in _take(state, decisions)]
        if words:
            warn(
                f"took {count_of(len(words), 'decision')} from {tool} as verdicts:"
                f" {words.count('yes'):,} yes, {words.count('no'):,} no and"
                f" {words.count('unsure'):,} unsure"
            )


def _with_reviewers(state: State, verdicts: Sequence[Event]) -> list[Event]:
    """A verdict that names nobody is the user's own, unless two people's exports come together.

    ASReview often names nobody. Files that mostly decide the same rows, and differ on some, are
    taken for two people's. As one person's, each of their conflicts would become a yes unseen.
    """
    files = state.contents.origins.files
    by_row: dict[int, dict[str, str]] = {}
    for one in verdicts:
        if "tool" in one.detail and not one.reviewer:
            file = files[one.place // PLACES_PER_FILE]
            by_row.setdefault(state.row_of(one), {})[file] = one.verdict
    shared = [by_file for by_file in by_row.values() if len(by_file) > 1]
    n_decided = Counter(file for by_file in by_row.values() for file in by_file)
    differ = any(len(set(by_file.values())) > 1 for by_file in shared)
    if differ and 2 * len(shared) > min(n_decided.values()):
        warn(
            "the files name no reviewer and disagree on the same records, so each file counts as"
            " a reviewer"
        )
        verdicts = [
            one._replace(reviewer=one.reviewer or files[one.place // PLACES_PER_FILE])
            for one in verdicts
        ]
    return [one._replace(reviewer=reviewer_name(one.reviewer or None)) for one in verdicts]


def _take(state: State, verdicts: Sequence[Event]) -> list[Event]:
    """Gives those that count: one for each row and reviewer, unless the row is known or judged.

    The others stay with their records, and count if those are split off.
    """
    ledger, known = state.ledger, state.contents.known
    keys = state.contents.keys.of(verdict.place for verdict in verdicts)
    # Each copy of a review may add the same file, and must then make the same events.
    by_id = {
        id_of(key, verdict.verdict, fold(verdict.reviewer)): verdict
        for key, verdict in zip(keys, verdicts, strict=True)
    }
    new = [verdict._replace(id=id) for id, verdict in by_id.items() if id not in ledger.events]
    new = _with_reviewers(state, new)
    new.sort(key=lambda verdict: _BY_PRECEDENCE.index(verdict.verdict))
    counting: dict[tuple[int, str], Event] = {}
    yielding = []
    for verdict in with_listed_reasons(state, new):
        row = state.row_of(verdict)
        key = row, fold(verdict.reviewer)
        if known[row] or key in counting or ledger.verdicts_by(row, verdict.reviewer):
            yielding.append(verdict.with_detail(yields=True))
        else:
            counting[key] = verdict
    against = {state.row_of(verdict) for verdict in yielding if verdict.verdict == "no"}
    if known[list(against)].any():
        warn(
            f"an earlier no on {count_of(int(known[list(against)].sum()), 'known positive')} was"
            " left out; record it again if it is right"
        )
    earlier = [(one, ledger.verdicts_by(state.row_of(one), one.reviewer)) for one in yielding]
    n_changed = sum(bool(own) and own[-1].verdict != one.verdict for one, own in earlier)
    if n_changed:
        warn(
            f"kept {count_of(n_changed, 'verdict')} that the file's decisions contradict; to change"
            " them, record them in a batch"
        )
    recording.save_verdicts(state, [*counting.values(), *yielding], by_rank=False)
    return list(counting.values())
