"""What a review hands over: its report, a paragraph for a methods section, and its exports."""

from collections import Counter
from collections.abc import Mapping
from math import ceil, floor, isnan

import numpy as np
import pyarrow as pa

from pu_svm import __version__
from pu_svm._app.io.writing import columns_needed
from pu_svm._app.report.flow_diagram import by_file_name, flow_diagram
from pu_svm._app.report.rendering import as_image, date_of, new_figure, percent, render
from pu_svm._app.report.row_view import N_REASONS, views_of
from pu_svm._app.review.counting.status import ReviewStatus
from pu_svm._app.review.flow import Flow
from pu_svm._app.review.listings import without_own_fields
from pu_svm._app.review.review import Review
from pu_svm._base.messages import count_of, listed

_N_CANDIDATES = 25
_MOST_FINDS_LISTED = 500
_WAYS_OF_READING = {
    "ranking": "in ranked order",
    "audit": "in random samples",
    "chosen": "otherwise",
}


def _was(number: int) -> str:
    return f"{number:,} {'was' if number == 1 else 'were'}"


def _tally(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{name}: {n:,}" for name, n in counts.items())


def _by_file(identified: Mapping[str, int]) -> str:
    identified = by_file_name(identified)
    files = listed(f"{n:,} from {file}" for file, n in identified.items())
    total = count_of(sum(identified.values()), "record")
    return f"{total} ({files})" if len(identified) > 1 else f"{total} from {next(iter(identified))}"


def _searches(flow: Flow) -> list[str]:
    first, *later = flow["searches"]
    sentences = [f"We identified {_by_file(first['identified'])}."]
    for search in later:
        found = _by_file(search["identified"])
        sentences.append(f"A later search, added on {date_of(search['time'])}, gave {found}.")
    return sentences


def _duplicates(flow: Flow) -> list[str]:
    if not flow["duplicates"]:
        return ["No duplicates were found."]
    rules = _tally(flow["duplicates_by_rule"])
    n_left = flow["screened"] + flow["not_screened"]
    return [
        f"We removed {count_of(flow['duplicates'], 'duplicate')} ({rules}), which left"
        f" {count_of(n_left, 'record')}."
    ]


def _model(review: Review, flow: Flow, status: ReviewStatus) -> list[str]:
    model = review.describe_model()
    starts = []
    if flow["known"]:
        starts.append(f"{count_of(flow['known'], 'record')} known to be relevant")
    if review.query:
        starts.append(f'the query "{review.query}"')
    starts += [f"{count_of(n, 'decision')} made in {tool}" for tool, n in flow["imported"].items()]
    start = f", starting from {listed(starts)}" if starts else ""
    return [
        f"We ranked {count_of(status.n_pile, 'record')} with pu_svm {__version__}{start}.",
        f"The model, {model}, was refitted as decisions came in (active learning).",
    ]


def _reading(review: Review, flow: Flow, status: ReviewStatus) -> list[str]:
    sources = Counter(review.progress()["source"].to_pylist())
    sources["chosen"] += sources.pop("known", 0)  # Some known positives were screened after all.
    n_read = sources.total()
    if not n_read:
        return ["No record has been screened yet."]
    ways = ", ".join(f"{sources[k]:,} {way}" for k, way in _WAYS_OF_READING.items() if sources[k])
    undecided = f", with {flow['undecided']:,} undecided" if flow["undecided"] else ""
    sentences = [
        f"In all, {count_of(len(flow['screeners']), 'reviewer')} screened"
        f" {count_of(n_read, 'record')} ({ways}): {_was(status.n_confirmed)} included and"
        f" {status.n_rejected:,} excluded{undecided}."
    ]
    if flow["excluded_by_reason"]:
        reasons = _tally(flow["excluded_by_reason"])
        sentences.append(f"Reasons for exclusion were recorded ({reasons}).")
    if flow["known"]:
        sentences.append(
            f"With the known records, {_was(flow['screened'])} decided and"
            f" {flow['included']:,} included."
        )
    n_unread = flow["not_screened"] - flow["undecided"]
    if n_unread:
        sentences.append(f"The other {_was(n_unread)} not screened.")
    return sentences


def _agreement(review: Review, flow: Flow, status: ReviewStatus) -> list[str]:
    if not status.n_double_checked:
        return ["No record was screened by two reviewers."] if len(flow["screeners"]) > 1 else []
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
        found = count_of(audit["n_yes"], "positive")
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
    if status.basis != "audit":
        return "No random sample gives a count of the positives that remain."
    low, high = status.n_left_interval
    least, most = status.recall_interval  # These are rounded outwards, to a tenth of a percent.
    return (
        f"By sampling, the records without a decision hold {low:,} to {high:,} positives"
        f" ({percent(status.confidence)} interval; point estimate {status.n_left:,.0f}), which puts"
        f" recall between {floor(1000 * least) / 10:g}% and {ceil(1000 * most) / 10:g}%."
    )


def _grounds_for_stopping(status: ReviewStatus) -> str:
    recall = f"a recall of at least {percent(status.target_recall)}"
    claim = f"{recall} at {percent(status.confidence)} confidence"
    if status.stop_basis == "complete":
        return f"We stopped because, whatever the other records hold, this gives {recall}."
    if status.can_stop:
        was_sampled = any(audit["n_answered"] for audit in status.audits)
        samples = " and however many samples are drawn" if was_sampled else ""
        grounds = "assumes only that the ranking is no worse than chance"
        if status.stop_basis == "audit":
            grounds = "passed on the random samples alone, so it assumes nothing of the ranking"
        return (
            f"We stopped on a sequential test (a test martingale for sampling without replacement),"
            f" which showed {claim}. The test holds however often it is consulted{samples}, and"
            f" {grounds}."
        )
    if status.is_within_audit:
        return (
            f"We stopped on that interval, which indicates {recall}. It makes no allowance for"
            " repeated looks, and the stopping test, which does, had not confirmed it."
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
    sentences = [_count(status), _grounds_for_stopping(status)]
    if status.n_known:
        treats = "leaves out" if status.case_control else "includes"
        sentences.append(f"Recall {treats} the known records.")
    return sentences


def _methods_paragraph(review: Review, flow: Flow, status: ReviewStatus) -> str:
    """It claims no count that rests on the model alone."""
    sentences = [
        *_searches(flow),
        *_duplicates(flow),
        *_model(review, flow, status),
        *_reading(review, flow, status),
        *_agreement(review, flow, status),
        *_conflicts(flow),
        *_audits(status),
        *_stopping(status),
    ]
    return " ".join(sentences)


def _recall_curve(status: ReviewStatus, progress: pa.Table) -> str:
    """Recall after each row read, as a share of today's estimate of all the positives."""
    n_before = 0 if status.case_control else status.n_known
    found = n_before + np.append(0, progress["n_found"].to_numpy())
    reads = np.arange(len(found))
    recall, most, least = (
        found / max(found[-1] + n_left, 1) for n_left in (status.n_left, *status.n_left_interval)
    )
    is_audited = np.isin(progress["source"].to_pylist(), "audit")
    by_chance = recall[0] + (1 - recall[0]) * reads / status.n_pile

    figure = new_figure()
    ax = figure.subplots()
    ax.plot(reads, recall, color="C0", label="This review")
    if status.n_unreviewed:
        label = f"Range, by the {status.basis}"
        ax.fill_between(reads, least, most, color="C0", alpha=0.15, linewidth=0, label=label)
        ax.plot(reads, least, color="C0", linewidth=0.7)
    if is_audited.any():
        either_end = np.append(is_audited, False) | np.append(False, is_audited)
        ax.plot(reads, np.where(either_end, recall, np.nan), color="C1", label="During an audit")
    ax.plot(reads, by_chance, ":", color="0.3", label="In random order")
    ax.axhline(status.target_recall, color="0.3", linewidth=0.8, linestyle="--", label="Target")
    ax.set(
        xlabel=f"Rows read, of {status.n_pile:,}",
        ylabel="Recall",
        xlim=(0, reads[-1]),
        ylim=(0, 1.02),
    )
    ax.locator_params(axis="x", integer=True)
    ax.yaxis.set_major_formatter("{x:.0%}")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return as_image(figure)


def review_report(
    review: Review, name: str, recall: float, confidence: float, reviewer: str | None = None
) -> str:
    """One HTML file, with no script and nothing to fetch. `review` must hand out Arrow tables.

    For a `reviewer`, it lists no find that only others have judged.
    """
    status = review.status(recall, confidence)
    progress = review.progress()
    flow = review.flow()
    roles = review.roles
    # An audit's rows come last, and to show them in a ranked list would sway their verdicts.
    n_ranked = status.n_unread - status.n_audit_waiting
    unread = review.next(_N_CANDIDATES).slice(0, n_ranked)
    reasons = review.reasons(unread, N_REASONS)
    finds = review.search(verdict="yes", n=_MOST_FINDS_LISTED, reviewer=reviewer)
    return render(
        "review.html",
        name=name,
        status=status,
        said=status.paragraphs(),
        n_by_source=Counter(progress["source"].to_pylist()),
        curve=_recall_curve(status, progress) if len(progress) else None,
        methods=_methods_paragraph(review, flow, status),
        flow=flow,
        diagram=flow_diagram(flow),
        agreement=review.agreement().to_pylist(),
        candidates=[(view, None) for view in views_of(unread, roles, reasons)],
        finds=list(zip(views_of(finds, roles), finds["verdict_note"].to_pylist(), strict=True)),
    )


def rows_to_export(review: Review, what: str, reviewer: str | None, path: str) -> pa.Table:
    """An export, with each reference's own fields only if the format of `path` needs them."""
    rows = review.export(what, reviewer=reviewer)
    return rows if columns_needed(path, rows.column_names) else without_own_fields(rows)
