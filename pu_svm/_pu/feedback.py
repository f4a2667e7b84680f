"""Learning from verdicts, in a pass of their own: g and c describe the original labels."""

from dataclasses import replace

import numpy as np

from pu_svm._base.arrays import best_first
from pu_svm._base.types import Floats
from pu_svm._learners.protocol import Learner
from pu_svm._pu.ceiling import fit_ceiling
from pu_svm._pu.depth_curves import DepthCurves, FirstCount
from pu_svm._pu.job import Job
from pu_svm._pu.label_frequency import Evidence
from pu_svm._pu.paper import LEAST_WEIGHT
from pu_svm._pu.result import HIGHEST_C_WITH_HIDDEN, HiddenCount, PUResult, Stage, count_hidden
from pu_svm._pu.sample import Sample

# Together the unreviewed rows weigh as much as this many rejected ones: any more, and they would
# outvote the verdicts.
LEAST_BACKGROUND, BACKGROUND_PER_POSITIVE = 200, 2
# The model's count stands while it lies in this central share of what the verdicts make likely.
PLAUSIBLE = 0.8


def learn_from_verdicts(learner: Learner, job: Job, result: PUResult) -> PUResult:
    sample = job.sample
    weights = _weights(sample, result.count)
    informed = learner.second_pass(*weights, job.folds)
    margins = informed.held_out
    evidence = Evidence.of(margins, sample, learner.resolution)
    pile_folds = job.folds_of_the_pile()
    if pile_folds:
        ranked = learner.second_pass(*weights, pile_folds).held_out
        margins = np.where(sample.unknown, ranked, margins)
    if result.count is None:
        return replace(
            result,
            ranking=Stage(informed.model, margins, evidence.free_ceiling),
            final_model=informed.model,
        )

    count = _count_left(result, informed.held_out)
    curve = fit_ceiling(evidence.tally, min(count.c, HIGHEST_C_WITH_HIDDEN), evidence.resolution)
    hidden = curve.matched_to(count.n_hidden, margins, sample.weights * sample.unknown)
    counted = count_hidden(hidden.w(margins), count.c, sample, result.scenario)
    final_curve = curve.for_new_rows(result.scenario.case_control)
    return replace(
        result,
        ranking=Stage(informed.model, margins, hidden),
        final_model=informed.model,
        final_curve=final_curve,
        shift=0.0,
        count=replace(counted, review=count.review, interval=count.interval),
    )


def _weights(sample: Sample, count: HiddenCount | None) -> tuple[Floats, Floats]:
    """Labeled and confirmed rows against rejected rows and a light background, in balance."""
    counts = sample.counts
    positive = counts * sample.found
    chances = count.chances if count else 0
    background = counts * sample.unknown * np.maximum(1 - chances, LEAST_WEIGHT)
    most = max(LEAST_BACKGROUND, BACKGROUND_PER_POSITIVE * positive.sum())
    negative = counts * sample.rejected + background * most / max(background.sum(), most)
    # Every unlabeled row keeps a little weight, so that each fold has negatives.
    negative = np.maximum(negative, LEAST_WEIGHT * counts * ~sample.labeled)
    half = sample.weights.sum() / 2
    return positive * half / positive.sum(), negative * half / negative.sum()


def _count_left(result: PUResult, margins: Floats) -> HiddenCount:
    """The model's count of the unreviewed rows, unless the verdicts speak against it."""
    sample, count = result.sample, result.counted()
    used = sample.weights > 0
    n_open = int((sample.unknown & used).sum())
    if not n_open:
        return count
    pile = sample.unlabeled_weights
    order = best_first(margins)
    depths = np.empty(len(pile))
    depths[order] = (pile[order].cumsum() - pile[order] / 2) / pile.sum()
    known, confirmed, rejected, unknown = (
        depths[rows & used].clip(0, 1)
        for rows in (sample.labeled, sample.confirmed, sample.rejected, sample.unknown)
    )
    expected = count.review["expected"] if count.review else 0
    first = FirstCount((count.n_hidden + expected) / pile.sum(), *result.hidden_shares.clip(0, 1))
    curves = DepthCurves(first, known).after_finding(pile[sample.confirmed].sum() / pile.sum())
    left = curves.predict(curves.evidence(confirmed, rejected), unknown)[0]
    row_weight = sample.n_unknown / n_open
    _, low, high = left.summarize(PLAUSIBLE, n_open)
    if low - 1 <= count.n_hidden / row_weight <= high + 1:
        return count
    n_left, least, most = (float(row_weight * n) for n in left.summarize(result.confidence, n_open))
    return replace(count, n_hidden=n_left, interval=(least, most))
