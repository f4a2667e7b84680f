"""The recipe of Elkan and Noto (2008): g, c, w and the second pass."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from pu_svm._base.calibration import Calibrator, Sigmoid, fit_isotonic, fit_platt
from pu_svm._base.types import Floats
from pu_svm._learners.protocol import Pass
from pu_svm._pu import label_frequency
from pu_svm._pu.ceiling import fit_ceiling, matched_to_c
from pu_svm._pu.job import Job
from pu_svm._pu.result import PUResult, Stage, count_hidden

LEAST_WEIGHT = 1e-6  # were every w one, or zero, the second pass would have only one class


def fit(job: Job) -> PUResult:
    result = estimate(job, job.first_pass())
    return second_pass(job, result) if job.settings.method == "weighted" else result


def estimate(job: Job, trained: Pass) -> PUResult:
    """g, c and w, from one pass's out-of-fold margins. With Lemma 1, this is the adjust method."""
    sample, settings, scenario, margins = job.sample, job.settings, job.scenario, trained.held_out
    evidence, has_ceiling = job.evidence(margins), settings.calibration == "ceiling"

    # g(x) = p(s=1 | x) is the margin, calibrated against the labels.
    labels = sample.labeled_weights, sample.unlabeled_weights
    curve = evidence.free_ceiling if has_ceiling else calibrate(job, margins, *labels)
    g = Stage(trained.model, margins, curve)

    # c is the level of g among the positives.
    estimates = label_frequency.estimate_all(evidence, expit(curve.log_odds(margins)), sample)
    count = None
    if settings.can_count:
        c = scenario.c or estimates[str(settings.label_frequency)]
        if has_ceiling:
            under_c = fit_ceiling(evidence.tally, c, evidence.resolution)
            # A known c is a chance, which the labels need not have met exactly.
            g = replace(
                g, curve=under_c if settings.c_is_known else matched_to_c(under_c, margins, sample)
            )
        # w(x) is an unlabeled row's chance of being positive, and their sum is the hidden count.
        count = count_hidden(g.w(margins, c), c, sample, scenario)

    known = sample, sample.weights, scenario, evidence.resolution, float(settings.confidence)
    return PUResult(*known, g, g, g.model, estimates, count)


def second_pass(job: Job, result: PUResult) -> PUResult:
    """Train again, with each unlabeled row positive with weight w and negative with 1 - w."""
    if result.count is None:
        return result
    labeled, w = job.sample.labeled, result.count.chances
    population = result.scenario.population(labeled, job.sample.weights)
    least = LEAST_WEIGHT * ~labeled
    positive = population * np.maximum(w, least * result.scenario.case_control)
    negative = population * np.maximum(1 - w, least)
    second = job.second_pass(positive, negative)
    curve = calibrate(job, second.held_out, positive, negative)
    return replace(result, final_model=second.model, final_curve=curve)


def calibrate(job: Job, margins: Floats, positive: Floats, negative: Floats) -> Calibrator:
    if job.settings.calibration is None:
        return Sigmoid(1.0, 0.0)
    if job.settings.calibration == "isotonic":
        return fit_isotonic(margins, positive, negative)
    return fit_platt(margins, positive, negative, job.learner.resolution)
