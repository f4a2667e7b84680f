"""A review told as a paragraph for the methods section of a paper."""

from collections import Counter
from collections.abc import Mapping
from math import ceil, floor, isnan

from pu_svm import __version__
from pu_svm._app.report.flow_diagram import by_file_name
from pu_svm._app.review.counting.status import ReviewStatus
from pu_svm._app.review.flow import Flow
from pu_svm._app.review.review import Review
from pu_svm._base.messages import count_of, listed

_WAYS_OF_READING = {
    "ranking": "in ranked order",
    "audit": "in random samples",
    "chosen": "otherwise",
}


def _was(number: int) -> str:
    return f"{number:,} {'was' if number == 1 else 'were'}"


def _by_file(identified: Mapping[str, int]) -> str:
    identified = by_file_name(identified)
    files = listed(f"{n:,} from {file}" for file, n in identified.items())
    total = count_of(sum(identified.values()), "record")
    return f"{total} ({files})" if len(identified) > 1 else f"{total} from {next(iter(identified))}"


def _searches(flow: Flow) -> list[str]:
    first, *later = flow["searches"]
    return [f"We identified {_by_file(first['identified'])}."] + [
        f"A later search, added on {search['time'][:10]}, gave {_by_file(search['identified'])}."
        for search in later
    ]


def _duplicates(flow: Flow) -> list[str]:
    if not flow["duplicates"]:
        return ["No duplicates were found."]
    rules = "; ".join(f"{rule}: {n:,}" for rule, n in flow["duplicates_by_rule"].items())
    n_left = flow["screened"] + flow["not_screened"]
    return [
        f"We removed {count_of(flow['duplicates'], 'duplicate')} ({rules}), which left"
        f" {count_of(n_left, 'record')}."
    ]


def _model(review: Review, flow: Flow, status: ReviewStatus) -> list[str]:
    model = review.describe_model()
    starts = [f"{count_of(flow['known'], 'record')} known to be relevant"] * bool(flow["known"])
    starts += [f'the query "{review.query}"'] * bool(review.query)
    starts += [f"{count_of(n, 'decision')} made in {tool}" for tool, n in flow["imported"].items()]
    start = f", starting from {listed(starts)}" if starts else ""
    return [
        f"We ranked {count_of(status.n_pile, 'record')} with pu_svm {__version__}{start}.",
        f"The model, {model}, was refitted as decisions came in (active learning).",
    ]


def _reading(review: Review, flow: Flow, status: ReviewStatus) -> list[str]:
    sources = Counter(review.progress()["source"].to_pylist())
    sources["chosen"] += sources.pop("known", 0)  # Some known positives were screened after all.
    if not (n_read := sources.total()):
        return ["No record has been screened yet."]
    ways = ", ".join(f"{sources[k]:,} {way}" for k, way in _WAYS_OF_READING.items() if sources[k])
    undecided = f", with {flow['undecided']:,} undecided" if flow["undecided"] else ""
    sentences = [
        f"In all, {count_of(len(flow['screeners']), 'reviewer')} screened"
        f" {count_of(n_read, 'record')} ({ways}): {_was(status.n_confirmed)} included and"
        f" {status.n_rejected:,} excluded{undecided}."
    ]
    if reasons := "; ".join(f"{why}: {n:,}" for why, n in flow["excluded_by_reason"].items()):
        sentences.append(f"Reasons for exclusion were recorded ({reasons}).")
    if flow["known"]:
        sentences.append(
            f"With the known records, {_was(flow['screened'])} decided and"
            f" {flow['included']:,} included."
        )
    if n_unread := flow["not_screened"] - flow["undecided"]:
        sentences.append(f"The other {_was(n_unread)} not screened.")
    return sentences


def _agreement(review: Review, flow: Flow, status: ReviewStatus) -> list[str]:
    if not status.n_double_checked:
        return ["No record was screened by two reviewers."] * (len(flow["screeners"]) > 1)
    kappas = sorted(k for k in review.agreement()["kappa"].to_pylist() if not isnan(k))
    kappa = f" (Cohen's kappa {kappas[0]:.2f})" if kappas else ""
    if len(kappas) > 1:
        kappa = f" (Cohen's kappa {kappas[0]:.2f} to {kappas[-1]:.2f} for the pairs of reviewers)"
    return [
        f"More than one reviewer screened {count_of(status.n_double_checked, 'record')}, and their"
        f" first decisions agreed on {status.n_agreed:,}{kappa}."
    ]


def _conflicts(flow: Flow) -> list[str]:
    if not flow["conflicts"]:
        return []
    n_open, n_resolved = flow["conflicts_open"], flow["conflicts"] - flow["conflicts_open"]
    settled = [n for name, n in flow["arbiters"].items() if name not in flow["screeners"]]
    outcomes = [f"{_was(n_resolved)} resolved"] * bool(n_resolved)
    outcomes += [f"{_was(n_open)} left open"] * bool(n_open)
    sentences = [f"Of {count_of(flow['conflicts'], 'conflict')}, {listed(outcomes)}."]
    if settled:
        who = "An arbiter" if len(settled) == 1 else "Arbiters"
        sentences.append(f"{who} who did not screen decided {count_of(sum(settled), 'record')}.")
    return sentences


def _audits(status: ReviewStatus) -> list[str]:
    sentences = []
    for audit in (audit for audit in status.audits if audit["n_answered"]):
        kind = (
            "random sample, stratified by rank," if audit["kind"] == "guided" else "random sample"
        )
        drawn = f"A {kind} of {count_of(audit['n_rows'], 'unscreened record')}"
        found = count_of(audit["n_yes"], "positive")
        found += f" and {audit['n_unsure']:,} undecided" if audit["n_unsure"] else ""
        if audit["n_answered"] == audit["n_rows"]:
            sentences.append(f"{drawn} held {found}.")
        else:
            sentences.append(
                f"{drawn} was drawn; {_was(audit['n_answered'])} checked, with {found}."
            )
    return sentences


def _count(status: ReviewStatus) -> str:
    if status.basis != "audit":
        return "No random sample gives a count of the positives that remain."
    (low, high), (least, most) = status.n_left_interval, status.recall_interval
    return (
        f"By sampling, the records without a decision hold {low:,} to {high:,} positives"
        f" ({100 * status.confidence:g}% interval; point estimate {status.n_left:,.0f}), which puts"
        f" recall between {floor(1000 * least) / 10:g}% and {ceil(1000 * most) / 10:g}%."
    )


def _grounds_for_stopping(status: ReviewStatus) -> str:
    recall = f"a recall of at least {100 * status.target_recall:g}%"
    claim = f"{recall} at {100 * status.confidence:g}% confidence"
    if status.stop_basis == "complete":
        return f"We stopped because, whatever the other records hold, this gives {recall}."
    if status.stop_basis == "audit":
        return f"We stopped on that interval, which shows {claim}."
    if status.can_stop:
        return (
            f"We stopped on a sequential test (a test martingale for sampling without replacement),"
            f" which showed {claim}. The test holds however often it is consulted, and assumes only"
            " that the ranking is no worse than chance."
        )
    if status.probably_done:
        n_since = status.n_since_last_find
        since = f", with none in the last {count_of(n_since, 'record')}" if n_since else ""
        return (
            "We stopped on a forecast, not on a test: from the decline in the rate of"
            f" finds{since}, pu_svm forecast {recall}. The forecast carries no statistical"
            " guarantee, and the stopping test had not confirmed it."
        )
    return f"The screening so far does not show {claim}, nor does the forecast expect it."


def _stopping(status: ReviewStatus) -> list[str]:
    if not status.n_unreviewed:
        return ["Every record was decided."]
    known = f"Recall {'leaves out' if status.case_control else 'includes'} the known records."
    return [_count(status), _grounds_for_stopping(status)] + [known] * bool(status.n_known)


def methods_paragraph(review: Review, status: ReviewStatus) -> str:
    """It claims no count that rests on the model alone. `review` must hand out Arrow tables."""
    flow = review.flow()
    sentences = _searches(flow) + _duplicates(flow) + _model(review, flow, status)
    sentences += _reading(review, flow, status) + _agreement(review, flow, status)
    return " ".join(sentences + _conflicts(flow) + _audits(status) + _stopping(status))
