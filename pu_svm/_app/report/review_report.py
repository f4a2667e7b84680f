"""What a review hands over: its report and its exports."""

import numpy as np
import pyarrow as pa

from pu_svm._app.dataset.sheets.column_names import ROW_KEY
from pu_svm._app.io.writing import columns_needed
from pu_svm._app.report.flow_diagram import flow_diagram
from pu_svm._app.report.methods import methods_paragraph
from pu_svm._app.report.rendering import as_image, new_figure, render
from pu_svm._app.report.row_view import N_REASONS, views_of
from pu_svm._app.review.counting.status import ReviewStatus, undecided_rows
from pu_svm._app.review.listings import without_own_fields
from pu_svm._app.review.review import Review
from pu_svm._base.messages import count_of

_N_CANDIDATES = 25
_MOST_FINDS_LISTED = 500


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
        label = f"Range, by the {status.basis if status.n_unread else 'undecided rows'}"
        ax.fill_between(reads, least, most, color="C0", alpha=0.15, linewidth=0, label=label)
        ax.plot(reads, least, color="C0", linewidth=0.7)
    if is_audited.any():
        either_end = np.append(is_audited, False) | np.append(False, is_audited)
        ax.plot(reads, np.where(either_end, recall, np.nan), color="C1", label="During an audit")
    ax.plot(reads, by_chance, ":", color="0.3", label="In random order")
    ax.axhline(status.target_recall, color="0.3", linewidth=0.8, linestyle="--", label="Target")
    ax.set(
        xlabel=f"Rows read, of {status.n_read + status.n_unread:,}",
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

    If others have read rows that the `reviewer` has not, it has only that reviewer's own part.
    """
    status = review.status(recall, confidence, reviewer=reviewer)
    roles = review.roles
    finds = review.search(verdict="yes", n=_MOST_FINDS_LISTED, reviewer=reviewer)
    in_both = {
        "name": name,
        "status": status,
        "criteria": review.criteria,
        "finds": list(zip(views_of(finds, roles), finds["verdict_note"].to_pylist(), strict=True)),
        "most_finds": _MOST_FINDS_LISTED,
    }
    if status.n_hidden:
        return render("blinded_review.html", **in_both)
    progress, flow, pairs = review.progress(), review.flow(), review.agreement()
    # An audit's rows come last, and to show them in a ranked list would sway their verdicts.
    n_ranked = status.n_unread - status.n_audit_waiting
    unread = review.next(_N_CANDIDATES).slice(0, n_ranked)
    reasons = review.reasons(unread, N_REASONS)
    return render(
        "review.html",
        **in_both,
        said=status.paragraphs(),
        curve=_recall_curve(status, progress) if len(progress) else None,
        methods=methods_paragraph(review, flow, status, progress, pairs),
        flow=flow,
        diagram=flow_diagram(flow),
        agreement=pairs.to_pylist(),
        candidates=[(view, None) for view in views_of(unread, roles, reasons)],
    )


def left_out(status: ReviewStatus) -> list[str]:
    """Sentences on the rows that were read, and that an export of the positives may yet lack."""
    counts = status.own or status.as_dict()
    parts = [undecided_rows(counts["n_unsure"], counts["n_disputed"])]
    if status.n_hidden:
        rows = count_of(status.n_hidden, "row")
        parts.append(f"the verdicts on {rows} that only others have read")
    return [f"Left out {part}." for part in parts if part]


def rows_to_export(review: Review, what: str, reviewer: str | None, path: str) -> pa.Table:
    """RIS and FASTA are made from the records' own fields, and have no use for keys."""
    rows = review.export(what, reviewer=reviewer)
    if columns_needed(path, rows.column_names):
        return rows.drop_columns(ROW_KEY)
    return without_own_fields(rows)
