"""The whole method, from a learner and labels to one result."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pu_svm._base.calibration import shift_to_total
from pu_svm._base.types import Data, Integers
from pu_svm._pu.diagnostics import diagnose
from pu_svm._pu.feedback import learn_from_verdicts
from pu_svm._pu.hidden_range import trust_in_lower_end
from pu_svm._pu.job import Job
from pu_svm._pu.result import PUResult, Stage
from pu_svm._pu.sample import Sample

Recipe = Callable[[Job], PUResult]


def run_method(job: Job, recipe: Recipe, X: Data, n_threads: int | None) -> PUResult:
    result = recipe(job)
    if result.count and not result.scenario.c:
        trust = trust_in_lower_end(result.c_estimates["auto"], job.sample)
        result = replace(result, trust_in_lower_end=trust)
    if job.sample.reviewed.any():
        result = learn_from_verdicts(job, result)
    if result.scenario.case_control and result.count:
        # The probabilities of a sample of the population average to the prior.
        log_odds = result.log_odds(result.final_model.margins(X, n_threads))
        weights = job.sample.unlabeled_weights
        shift = shift_to_total(log_odds, weights, result.count.prior * weights.sum())
        result = replace(result, shift=shift)
    return replace(result, findings=diagnose(result, job.learner))


def extend_to_all_rows(
    result: PUResult, X: Data, drawn: Sample, seen: Integers, n_threads: int | None
) -> PUResult:
    """From a fit on the rows `seen`. The others are held out from its final models too."""

    def extend(stage: Stage) -> Stage:
        margins = stage.model.margins(X, n_threads)
        margins[seen] = stage.held_out
        return replace(stage, held_out=margins)

    g = extend(result.g)
    ranking = g if result.ranking is result.g else extend(result.ranking)
    if count := result.count:
        count = replace(
            count, chances=np.where(drawn.unknown, result.w(ranking.held_out), ~drawn.rejected)
        )
    return replace(result, sample=drawn, g=g, ranking=ranking, count=count)
