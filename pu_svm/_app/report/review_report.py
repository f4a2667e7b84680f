"""The report of a review."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from pu_svm._app.report.flow_diagram import flow_diagram
from pu_svm._app.report.methods import methods_paragraph
from pu_svm._app.report.rendering import picture, render
from pu_svm._app.report.row_view import N_REASONS, views_of
from pu_svm._app.review.counting.status import ReviewStatus
from pu_svm._app.review.review import Review

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_CANDIDATES = 25
_MOST_FINDS_LISTED = 500


def _draw_recall(status: ReviewStatus, progress: pa.Table, ax: "Axes") -> None:
    """Recall after each row read, as a share of today's estimate of all the positives."""
    n_before = 0 if status.case_control else status.n_known
    found = n_before + np.append(0, progress["n_found"].to_numpy())
    reads = np.arange(len(found))
    recall, most, least = (
        found / max(found[-1] + n_left, 1) for n_left in (status.n_left, *status.n_left_interval)
    )
    is_audited = np.isin(progress["source"].to_pylist(), "audit")
    by_chance = recall[0] + (1 - recall[0]) * reads / status.n_pile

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
    ax.figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")


def review_report(
    review: Review, name: str, recall: float, confidence: float, reviewer: str | None = None
) -> str:
    """One HTML file, with no script and nothing to fetch. `review` must hand out Arrow tables.

    For a `reviewer`, it lists no find that only others have judged.
    """
    status, progress, roles = review.status(recall, confidence), review.progress(), review.roles
    flow, n_by_source = review.flow(), Counter(progress["source"].to_pylist())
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
        n_by_source=n_by_source,
        curve=picture(partial(_draw_recall, status, progress)) if len(progress) else None,
        methods=methods_paragraph(review, status),
        flow=flow,
        diagram=flow_diagram(flow),
        agreement=review.agreement().to_pylist(),
        candidates=[(view, None) for view in views_of(unread, roles, reasons)],
        finds=list(zip(views_of(finds, roles), finds["verdict_note"].to_pylist(), strict=True)),
    )
