"""A review as a paragraph for the methods section of a paper."""

from collections import Counter
from collections.abc import Mapping
from math import ceil, floor, isnan

import pyarrow as pa

from pu_svm import __version__
from pu_svm._app.report.flow_diagram import by_file_name
from pu_svm._app.report.rendering import date_of, percent
from pu_svm._app.review.counting.status import ReviewStatus
from pu_svm._app.review.flow import Flow, searches_of
from pu_svm._app.review.review import Review
from pu_svm._base.messages import count_of, listed

_MOST_REVIEWERS_LISTED = 6
_WAYS_OF_READING = {
    "ranking": "in ranked order",
    "audit": "in random samples",
    "chosen": "in another order",
}


def _was(number: int) -> str:
    return f"{number:,} {'was' if number == 1 else 'were'}"


def _each(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{name}: {n:,}" for name, n in counts.items())


def _by_file(identified: Mapping[str, int]) -> str:
    identified = by_file_name(identified)
    files = listed(f"{n:,} from {file}" for file, n in identified.items())
    total = count_of(sum(identified.values()), "record")
    return f"{total} ({files})" if len(identified) > 1 else f"{total} from {next(iter(identified))}"


def _searches(flow: Flow) -> list[str]:
    (_, first), *later = searches_of(flow)
    sentences = [f"We identified {_by_file(first)}."]
    for time, files in later:
        sentences.append(f"A later search, added on {date_of(time)}, gave {_by_file(files)}.")
    route = flow["via_searches"]
    if route["duplicates"]:
        rules = _each(route["duplicates_by_rule"])
        sentences.append(f"We removed {count_of(route['duplicates'], 'duplicate')} ({rules}).")
    else:
        sentences.append("No duplicates were removed.")
    return sentences


def _known(flow: Flow) -> list[str]:
    route = flow["via_other_methods"]
    if not route["identified"]:
        return []
    known = count_of(route["included"] + route["read"], "record")
    text = f"By other methods, we knew of {known} that we took to be relevant"
    n_found_too = flow["via_searches"]["already_known"]
    if n_found_too:
        text += f"; {_was(n_found_too)} also among the search results, and set aside there"
    outcomes = {"later excluded": route["excluded"], "left undecided": route["undecided"]}
    changed = [f"{_was(n)} {outcome}" for outcome, n in outcomes.items() if n]
    return [f"{text}.", *([f"Of the known records, {listed(changed)}."] if changed else [])]


def _model(review: Review, flow: Flow, was_used: bool) -> list[str]:
    route = flow["via_searches"]
    starts = ["the known records"] if flow["via_other_methods"]["identified"] else []
    if review.query:
        starts.append(f'the query "{review.query}"')
    start = f", starting from {listed(starts)}" if starts else ""
    pile = count_of(route["read"] + route["unread"], "record")
    sentences = [f"We ranked {pile} with pu_svm {__version__}{start}."]
    if was_used:
        sentences.append(
            "The ranking was refitted as decisions came in (active learning), and its last model"
            f" was {review.describe_model()}."
        )
    return sentences


def _reading(flow: Flow, sources: Mapping[str, int]) -> list[str]:
    route = flow["via_searches"]
    if not route["read"]:
        return ["No record has been screened yet."]
    ways = {way: sources[source] for source, way in _WAYS_OF_READING.items() if sources[source]}
    how = ""
    if len(ways) > 1:
        how = f" ({', '.join(f'{n:,} {way}' for way, n in ways.items())})"
    elif not sources["chosen"]:
        how = f" {next(iter(ways))}"
    outcomes = [f"{_was(route['included'])} included", f"{route['excluded']:,} excluded"]
    if route["undecided"]:
        outcomes.append(f"{route['undecided']:,} left undecided")
    sentences = [f"We screened {count_of(route['read'], 'record')}{how}: {listed(outcomes)}."]
    if route["unread"]:
        sentences.append(f"The other {_was(route['unread'])} not screened.")
    reasons = route["excluded_by_reason"]
    if reasons:
        records = count_of(sum(reasons.values()), "record")
        sentences.append(f"An exclusion reason was given for {records} ({_each(reasons)}).")
    for tool, n in flow["imported"].items():
        sentences.append(f"We imported {count_of(n, 'decision')} that had been made in {tool}.")
    if flow["known"]:
        sentences.append(f"With the known records, {_was(flow['included'])} included.")
    return sentences


def _reviewers(flow: Flow) -> list[str]:
    """It does not say that they worked independently, which a review cannot know."""
    loads = sorted(flow["screeners"].values(), reverse=True)
    if len(loads) < 2:
        return ["A single reviewer did the screening."] if loads else []
    if loads[0] == loads[-1]:
        shares = f"{count_of(loads[0], 'record')} each"
    elif len(loads) > _MOST_REVIEWERS_LISTED:
        shares = f"{loads[-1]:,} to {loads[0]:,} records each"
    else:
        shares = f"{listed(f'{n:,}' for n in loads)} records"
    sentences = [f"In all, {len(loads):,} reviewers took part, and assessed {shares}."]
    n_twice = flow["screened_twice"]
    n_once = flow["via_searches"]["read"] - n_twice
    several = "both" if len(loads) == 2 else "two or more"
    if n_once and n_twice:
        sentences.append(
            f"Of the screened records, {_was(n_twice)} seen by {several}, and {n_once:,} by one."
        )
    elif n_once or n_twice:
        sentences.append(f"Each screened record was seen by {several if n_twice else 'only one'}.")
    return sentences


def _agreement(pairs: pa.Table, status: ReviewStatus) -> list[str]:
    if not status.n_double_checked or len(status.reviewers) < 2:
        return []
    kappas = sorted(k for k in pairs["kappa"].to_pylist() if not isnan(k))
    kappa = f" (Cohen's kappa {kappas[0]:.2f})" if kappas else ""
    if len(kappas) > 1:
        kappa = f" (Cohen's kappa {kappas[0]:.2f} to {kappas[-1]:.2f} for the pairs of reviewers)"
    return [
        f"Their first decisions (include, exclude or unsure) agreed on {status.n_agreed:,} of"
        f" {count_of(status.n_double_checked, 'record')}{kappa}."
    ]


def _conflicts(flow: Flow) -> list[str]:
    if not flow["conflicts"]:
        return []
    counts = {
        "resolved": flow["conflicts"] - flow["conflicts_open"],
        "left open": flow["conflicts_open"],
    }
    outcomes = [f"{_was(n)} {outcome}" for outcome, n in counts.items() if n]
    sentences = [f"Of {count_of(flow['conflicts'], 'conflict')}, {listed(outcomes)}."]
    settled = [n for name, n in flow["arbiters"].items() if name not in flow["screeners"]]
    if settled:
        who = "An arbiter" if len(settled) == 1 else "Arbiters"
        sentences.append(f"{who} who did not screen decided {count_of(sum(settled), 'record')}.")
    return sentences


def _audits(status: ReviewStatus) -> list[str]:
    sentences = []
    for audit in status.audits:
        if not audit["n_answered"]:
            continue
        how = ", stratified by rank," if audit["kind"] == "guided" else ""
        drawn = f"A random sample{how} of {count_of(audit['n_rows'], 'unscreened record')}"
        found = count_of(audit["n_yes"], "relevant record")
        if audit["n_unsure"]:
            found += f" and {audit['n_unsure']:,} undecided"
        if audit["n_answered"] == audit["n_rows"]:
            sentences.append(f"{drawn} held {found}.")
        else:
            sentences.append(
                f"{drawn} was drawn; {_was(audit['n_answered'])} checked, with {found}."
            )
    return sentences


def _count(status: ReviewStatus) -> str:
    """A count that rests on the model alone is not given."""
    if status.basis != "audit":
        checked = [audit for audit in status.audits if audit["n_answered"]]
        unknown = "the relevant records that remain"
        if not checked:
            return f"No random sample was checked to estimate {unknown}."
        if checked[-1]["n_added_since"]:
            return f"Records were added after the sampling, so it does not estimate {unknown}."
        return f"Too little of the sample has been checked to estimate {unknown}."
    low, high = status.n_left_interval
    least, most = status.recall_interval  # These are rounded outwards, to a tenth of a percent.
    opening = "By sampling, the records without a decision hold"
    if low == high:
        return (
            f"{opening} {count_of(low, 'relevant record')} ({percent(status.confidence)}"
            f" confidence), which puts recall at {floor(1000 * least) / 10:g}%."
        )
    return (
        f"{opening} {low:,} to {high:,} relevant records"
        f" ({percent(status.confidence)} interval; point estimate {status.n_left:,.0f}), which puts"
        f" recall between {floor(1000 * least) / 10:g}% and {ceil(1000 * most) / 10:g}%."
    )


def _grounds_for_stopping(status: ReviewStatus) -> str:
    """It does not say that the reviewers have stopped, which a review cannot know."""
    recall = f"a recall of at least {percent(status.target_recall)}"
    claim = f"{recall} at {percent(status.confidence)} confidence"
    if status.stop_basis == "complete":
        return f"Whatever the records without a decision hold, this gives {recall}."
    if status.can_stop:
        was_sampled = any(audit["n_answered"] for audit in status.audits)
        samples = " and however many samples are drawn" if was_sampled else ""
        grounds = "assumes only that the decisions are right and the ranking no worse than chance"
        if status.stop_basis == "audit":
            grounds = "passed on the random samples alone, so it assumes nothing of the ranking"
        return (
            "A sequential stopping test (a test martingale for sampling without replacement)"
            f" showed {claim}. The test holds however often it is consulted{samples}, and"
            f" {grounds}."
        )
    if not status.probably_done:
        return f"The screening so far does not show {claim}."
    if status.is_within_audit:
        return (
            f"That estimate indicates {recall}. It makes no allowance for repeated looks, and the"
            " stopping test, which does, had not confirmed it."
        )
    n_since = status.n_since_last_find
    since = f", with none in the last {count_of(n_since, 'record')}" if n_since else ""
    return (
        f"From the decline in the rate of inclusions{since}, pu_svm forecast {recall}. The forecast"
        " carries no statistical guarantee, and the stopping test had not confirmed it."
    )


def _stopping(status: ReviewStatus) -> list[str]:
    needs = {
        "a decision": status.n_undecided,
        "a second reviewer": status.n_lacking_second_opinion,
    }
    awaited = [f"{need} on {count_of(n, 'record')}" for need, n in needs.items() if n]
    sentences = [f"Screening is not finished: it awaits {listed(awaited)}."] if awaited else []
    if not status.n_unread:
        return sentences or ["Every record was decided."]
    sentences.append(_count(status))
    if not status.n_lacking_second_opinion:
        sentences.append(_grounds_for_stopping(status))
    if status.n_known and (status.basis == "audit" or not status.n_lacking_second_opinion):
        treats = "leaves out" if status.case_control else "includes"
        sentences.append(f"Recall {treats} the known records.")
    return sentences


def methods_paragraph(
    review: Review, flow: Flow, status: ReviewStatus, progress: pa.Table, pairs: pa.Table
) -> str:
    """It speaks in PRISMA's words: a row is a record, to read is to screen, a find is included."""
    sources = Counter(progress["source"].to_pylist())
    sentences = [
        *_searches(flow),
        *_known(flow),
        *_model(review, flow, was_used=sources["ranking"] > 0),
        *_reading(flow, sources),
        *_reviewers(flow),
        *_agreement(pairs, status),
        *_conflicts(flow),
        *_audits(status),
        *_stopping(status),
    ]
    return " ".join(sentences)
