"""The default recipe: the paper's steps, with both passes inside each fold.

1. The first pass tells labeled from unlabeled rows, as in the paper. An SVM also chooses C.
2. Its margins are smoothed over each row's nearest neighbours.
3. From its own margins, each fold's model makes soft labels: a first g, c and w.
4. The second pass trains on those.
5. The final g, c and w come from the second pass's held-out margins.

The paper's soft labels are out of fold, and so carry a fold's held-out labels into its second pass
by way of the other folds' models. Here the second pass can be judged against the labels as the
first is.

The smoothing and the second pass gain most where c is small.
"""

import numpy as np
from scipy.special import expit

from pu_svm._base.calibration import shift_to_total
from pu_svm._base.folds import held_out_margins, training_rows
from pu_svm._base.types import Floats
from pu_svm._learners.neighbours import Graph, smoothed
from pu_svm._learners.protocol import Learner, Pass
from pu_svm._pu import equations, label_frequency, paper
from pu_svm._pu.ceiling import fit_ceiling
from pu_svm._pu.job import Job
from pu_svm._pu.label_frequency import Evidence, judge_for
from pu_svm._pu.result import PUResult

# Soft labels surer than calibrated ones push the boundary into the gap between the classes. That
# gains only where positives are rare.
SHARPNESS = 1.5
# The labeled rows, which are a sample of the hidden positives, take this share of their weight.
# On w alone the second pass mostly copies the first; on the labeled rows alone it overfits.
ANCHOR_SHARE = 0.5


def fit(learner: Learner, job: Job) -> PUResult:
    first = paper.first_pass(learner, job)
    graph = learner.neighbours(job.sample.weights)
    second = second_pass(learner, job, first, graph)
    return paper.estimate_g_c_w(learner, job, second)


def second_pass(learner: Learner, job: Job, first: Pass, graph: Graph | None) -> Pass:
    """Steps 2 to 4. `graph` is the learner's, of nearest neighbours."""
    margins = _smooth_over_neighbours(learner, job, first, graph)
    positive, negative = _soft_labels(learner, job, margins)
    return learner.second_pass(positive, negative, job.folds)


def _smooth_over_neighbours(learner: Learner, job: Job, first: Pass, graph: Graph | None) -> Floats:
    """Each model's first-pass margins, smoothed as far as that explains the labels better."""
    assert first.by_model
    sample, margins, resolution = job.sample, first.by_model(), learner.resolution
    if graph is None:
        return margins
    judge = judge_for(sample, resolution)
    return smoothed(graph, margins, sample.labeled, sample.weights, job.folds, judge, resolution)


def _soft_labels(learner: Learner, job: Job, margins: Floats) -> tuple[Floats, Floats]:
    """For each model, every row's weight as a positive and as a negative, from its own margins."""
    sample = job.sample
    evidence = Evidence.of(held_out_margins(margins, job.folds), sample, learner.resolution)
    c = job.scenario.c or label_frequency.for_soft_labels(evidence)
    curve = fit_ceiling(evidence.tally, c, evidence.resolution)
    log_odds = SHARPNESS * curve.hidden.log_odds(margins)
    # Each model's w add up to the count that c implies for its own training rows.
    for k, kept in enumerate(training_rows(job.folds)):
        total = equations.n_hidden(c, (sample.labeled_weights * kept).sum())
        log_odds[k] += shift_to_total(log_odds[k], sample.unlabeled_weights * kept, total)
    w = expit(log_odds)
    anchor = 1 + ANCHOR_SHARE * equations.n_hidden(c, 1)
    positive = np.where(sample.labeled, anchor, (1 - ANCHOR_SHARE) * w)
    negative = np.maximum(1 - w, paper.LEAST_WEIGHT) * ~sample.labeled
    return sample.weights * positive, sample.weights * negative
