"""The method of Elkan and Noto (2008), in the paper's order. equations.py has its formulas.

y is a row's true class, and s = 1 marks a labeled row.

1. The first pass trains a "nontraditional" classifier to tell labeled from unlabeled rows.
2. Its held-out margins, calibrated, are g(x) = p(s=1 | x).
3. c = p(s=1 | y=1) is the level of g among the labeled rows.
4. w(x) = p(y=1 | x, s=0) follows from g and c. Its sum is the number of hidden positives.
5. The second pass trains again, with each unlabeled row positive with weight w and negative with
   weight 1 - w. The "adjust" method skips this, and takes p(y=1 | x) = g(x) / c by Lemma 1, which
   `PUResult.log_odds` applies.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from pu_svm._base.calibration import Calibrator, Sigmoid, fit_isotonic, fit_platt
from pu_svm._base.types import Floats
from pu_svm._learners.protocol import Learner, Pass
from pu_svm._pu import equations, label_frequency
from pu_svm._pu.ceiling import HIGHEST_C, Ceiling, fit_ceiling
from pu_svm._pu.job import Job
from pu_svm._pu.label_frequency import Evidence, judge_for
from pu_svm._pu.result import PUResult, Stage, count_hidden

LEAST_WEIGHT = 1e-6  # Were every w one, or zero, the second pass would have only one class.


def fit(learner: Learner, job: Job) -> PUResult:
    first = first_pass(learner, job)
    result = estimate_g_c_w(learner, job, first)
    return second_pass(learner, job, result)


def first_pass(learner: Learner, job: Job) -> Pass:
    """Step 1: labeled against unlabeled rows, with a held-out margin for each row."""
    sample = job.sample
    judge = judge_for(sample, learner.resolution)
    return learner.first_pass(sample.labeled_weights, sample.unlabeled_weights, job.folds, judge)


def estimate_g_c_w(learner: Learner, job: Job, trained: Pass) -> PUResult:
    """Steps 2 to 4, from the held-out margins of a pass.

    The paper calibrates with Platt's sigmoid, and takes e1 for c. The other choices are ours.
    """
    sample, settings, scenario, margins = job.sample, job.settings, job.scenario, trained.held_out
    evidence = Evidence.of(margins, sample, learner.resolution)

    # Step 2: g is the margin, calibrated against the labels.
    curve: Calibrator
    if settings.calibration == "ceiling":
        curve = evidence.free_ceiling
    else:
        curve = _calibrate(learner, job, margins, sample.labeled_weights, sample.unlabeled_weights)
    g = expit(curve.log_odds(margins))

    # Step 3: c is given, or comes from one of the paper's three estimators or one of ours.
    estimates = {
        "e1": float(equations.e1(g, sample.labeled_weights)),
        "e2": float(equations.e2(g, sample.labeled_weights, sample.weights)),
        "e3": float(equations.e3(g, sample.weights)),
        **label_frequency.our_estimates(evidence),
    }
    count = None
    if settings.can_count:  # Case-control data with no prior have no c.
        c = scenario.c or estimates[str(settings.label_frequency)]

        # Step 4: w for each row, and their sum.
        if settings.calibration == "ceiling":
            curve = _curve_under(c, evidence, margins, job)
            w = curve.w(margins)
        else:
            w = equations.w(curve.log_odds(margins), c)
        count = count_hidden(w, c, sample, scenario)

    stage = Stage(trained.model, margins, curve)
    return PUResult(
        sample=sample,
        row_weights=sample.weights,
        scenario=scenario,
        resolution=learner.resolution,
        confidence=float(settings.confidence),
        g=stage,
        ranking=stage,
        final_model=trained.model,
        c_estimates=estimates,
        count=count,
    )


def second_pass(learner: Learner, job: Job, result: PUResult) -> PUResult:
    """Step 5: each unlabeled row is a positive with weight w, and a negative with weight 1 - w."""
    if job.settings.method == "adjust" or result.count is None:
        return result
    labeled, w = job.sample.labeled, result.count.chances  # A labeled row has the chance 1.
    population = result.scenario.population(labeled, job.sample.weights)
    least = np.where(labeled, 0, LEAST_WEIGHT)
    positive = population * (np.maximum(w, least) if result.scenario.case_control else w)
    negative = population * np.maximum(1 - w, least)
    second = learner.second_pass(positive, negative, job.folds)
    curve = _calibrate(learner, job, second.held_out, positive, negative)
    return replace(result, final_model=second.model, final_curve=curve)


def _calibrate(
    learner: Learner, job: Job, margins: Floats, positive: Floats, negative: Floats
) -> Calibrator:
    if job.settings.calibration is None:
        return Sigmoid(1.0, 0.0)
    if job.settings.calibration == "isotonic":
        return fit_isotonic(margins, positive, negative)
    return fit_platt(margins, positive, negative, learner.resolution)


def _curve_under(c: float, evidence: Evidence, margins: Floats, job: Job) -> Ceiling:
    """The curve of g again, now that its ceiling is settled."""
    curve = fit_ceiling(evidence.tally, c, evidence.resolution)
    # A known c is a chance, which the labels need not have met exactly. At 1, nothing is hidden.
    if job.settings.c_is_known or c >= HIGHEST_C:
        return curve
    n_hidden = equations.n_hidden(c, job.scenario.n_labeled)
    return curve.matched_to(n_hidden, margins, job.sample.unlabeled_weights)
