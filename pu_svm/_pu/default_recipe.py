"""The default recipe. Each fold runs both passes alone, so the second can supply g, c and w.

The paper's soft labels are out of fold, and so carry a fold's held-out labels into its second pass
by way of the other folds' models. Here the second pass can be judged against the labels as the
first is.
"""

from functools import partial

import numpy as np
from scipy.special import expit

from pu_svm._base.calibration import shift_to_total
from pu_svm._base.folds import training_rows
from pu_svm._base.types import Floats
from pu_svm._learners.neighbours import smoothed
from pu_svm._learners.protocol import Pass, held_out, moments
from pu_svm._pu import equations, label_frequency, paper
from pu_svm._pu.ceiling import fit_ceiling
from pu_svm._pu.job import Job
from pu_svm._pu.result import PUResult

# Soft labels surer than calibrated ones push the boundary into the gap between the classes.
SHARPNESS = 1.5
# The labeled rows, which are a sample of the hidden positives, take this share of their weight.
# On w alone the second pass mostly copies the first; on the labeled rows alone it overfits.
ANCHOR_SHARE = 0.5


def fit(job: Job) -> PUResult:
    return paper.estimate(job, second_pass(job, job.first_pass()))


def second_pass(job: Job, first: Pass) -> Pass:
    return job.second_pass(*soft_labels(job, smooth_over_neighbours(job, first)))


def smooth_over_neighbours(job: Job, first: Pass) -> Floats:
    """Each model's first-pass scores, smoothed as far as that explains the labels better."""
    assert first.by_model
    sample, margins = job.sample, first.by_model()
    if (graph := job.learner.neighbours(sample.weights)) is None:
        return margins
    labels = training_rows(job.folds) * (sample.labeled - sample.labeled[sample.weights > 0].mean())
    rescale = partial(
        _aligned, pattern=margins[-1], weights=sample.weights, resolution=job.learner.resolution
    )
    return smoothed(graph, margins, labels, rescale, lambda m: job.judge(held_out(m, job.folds)))


def _aligned(margins: Floats, pattern: Floats, weights: Floats, resolution: float) -> Floats:
    """Each model's margins, with the mean and the spread of `pattern`."""
    (mean, spread), (new_mean, new_spread) = moments(margins, weights), moments(pattern, weights)
    least = resolution + 1e-12
    return new_mean + (margins - mean) * (new_spread + least) / (spread + least)


def soft_labels(job: Job, scores: Floats) -> tuple[Floats, Floats]:
    """For each model, every row's weight as a positive and as a negative, from its own scores."""
    sample, evidence = job.sample, job.evidence(held_out(scores, job.folds))
    c = job.scenario.c or label_frequency.for_soft_labels(evidence)
    log_odds = SHARPNESS * fit_ceiling(evidence.tally, c, evidence.resolution).hidden.log_odds(
        scores
    )
    for own, kept in zip(log_odds, training_rows(job.folds), strict=True):
        total = equations.n_hidden(c, (sample.labeled_weights * kept).sum())
        own += shift_to_total(own, sample.unlabeled_weights * kept, total)
    w = expit(log_odds)
    anchor = 1 + ANCHOR_SHARE * equations.n_hidden(c, 1)
    positive = np.where(sample.labeled, anchor, (1 - ANCHOR_SHARE) * w)
    negative = np.maximum(1 - w, paper.LEAST_WEIGHT) * ~sample.labeled
    return sample.weights * positive, sample.weights * negative
