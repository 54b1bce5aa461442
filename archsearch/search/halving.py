"""The policy of successive halving, as pure functions: planning rungs, combining scores and selecting survivors.

Optuna's pruners do not fit. They judge each trial as it reports, against those that reported earlier, so the first
trials always survive and the total cost is unknown. Here a rung has a fixed time, and ends before any trial is pruned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from math import ceil, log
from statistics import median

MIN_RUNG_SAMPLES = 1000  # per candidate in rung 1; a shorter training does not separate architectures
MAX_CANDIDATE_COUNT = 16
SAMPLE_STEP = 32  # sample counts are multiples of it, so that every batch size divides them
MAX_IMAGE_COUNT = 2000
_MIN_IMAGE_COUNT = 100
_SCORING_FRACTION, _MAX_OVERHEAD_FRACTION = 0.2, 0.4  # of the total time; the overhead includes the scoring
_SCORE_OFFSET = 0.02  # added to mAP50-95 before the logarithm, because differences near 0 are noise
# The weight of a measured score against the prior is `_SHARED_WEIGHT` in rung 0, and 1/2 at `_EQUAL_WEIGHT_SAMPLES`.
_SHARED_WEIGHT, _EQUAL_WEIGHT_SAMPLES = 0.2, 250
_MAX_SHARED_RESIDUAL = 0.5  # shared weights score near 0 for any architecture that the supernet has not trained
# Early scores overrate small inputs by this much log mAP per log input side. It halves at `_FAST_START_SAMPLES`.
_FAST_START_SLOPE, _FAST_START_SAMPLES = 0.2, 5000


@dataclass(frozen=True)
class JobCost:
    """The seconds of training and scoring one candidate in one rung."""

    sample_seconds: float
    image_seconds: float = 0  # per validation image
    fixed_seconds: float = 0

    def get_overhead_seconds(self, image_count: int) -> float:
        return self.fixed_seconds + image_count * self.image_seconds


@dataclass(frozen=True)
class HalvingPlan:
    candidate_counts: tuple[int, ...]  # of each rung
    samples: tuple[int, ...]  # that each rung adds to each of its candidates
    image_count: int


@dataclass(frozen=True)
class Observation:
    prior: float  # the expected final log mAP50-95, up to a constant
    map50_95: float
    input_side: float  # the square root of the input's area, in pixels


def list_candidate_counts(first_count: int) -> tuple[int, ...]:
    """Return the number of candidates in each rung. The last rung has two, of which one wins."""
    return (first_count, *list_candidate_counts(ceil(first_count / 2))) if first_count > 1 else ()


def allocate_samples(
    seconds: float, candidate_counts: Sequence[int], cost: JobCost, image_count: int, worker_count: int = 1
) -> tuple[int, ...]:
    """Return the samples that each rung adds to each of its candidates, if all rungs train for equal times."""
    wave_counts = [ceil(count / worker_count) for count in candidate_counts]
    rung_seconds = max(0, seconds - sum(wave_counts) * cost.get_overhead_seconds(image_count)) / len(wave_counts)
    return tuple(int(rung_seconds / waves / cost.sample_seconds / SAMPLE_STEP) * SAMPLE_STEP for waves in wave_counts)


def plan_rungs(
    seconds: float, cost: JobCost, candidate_count: int, image_count: int, worker_count: int = 1
) -> HalvingPlan | None:
    """Return the plan with the most candidates that fits `seconds`, or None if not even two candidates fit.

    candidate_count, image_count: the numbers that are available.
    """
    for first_count in range(min(candidate_count, MAX_CANDIDATE_COUNT), 1, -1):
        counts = list_candidate_counts(first_count)
        wave_count = sum(ceil(count / worker_count) for count in counts)
        affordable = (
            _SCORING_FRACTION * seconds / wave_count / cost.image_seconds if cost.image_seconds else image_count
        )
        scored_count = int(min(image_count, MAX_IMAGE_COUNT, max(_MIN_IMAGE_COUNT, affordable)))
        samples = allocate_samples(seconds, counts, cost, scored_count, worker_count)
        overhead_seconds = wave_count * cost.get_overhead_seconds(scored_count)
        if samples[0] >= MIN_RUNG_SAMPLES and overhead_seconds <= _MAX_OVERHEAD_FRACTION * seconds:
            return HalvingPlan(counts, samples, scored_count)
    return None


def combine_scores[Key](observations: Mapping[Key, Observation], samples: int) -> dict[Key, float]:
    """Return each candidate's expected final log mAP50-95, on the scale of the priors.

    The observations must be comparable: each trained for `samples`, or with 0, all scored on one supernet.
    """
    slope = _FAST_START_SLOPE * _FAST_START_SAMPLES / (_FAST_START_SAMPLES + samples)
    residuals = {
        key: log(each.map50_95 + _SCORE_OFFSET) + slope * log(each.input_side) - each.prior
        for key, each in observations.items()
    }
    center, weight = median(residuals.values() or [0]), max(_SHARED_WEIGHT, samples / (samples + _EQUAL_WEIGHT_SAMPLES))
    limit = float("inf") if samples else _MAX_SHARED_RESIDUAL
    return {
        key: observations[key].prior + weight * min(limit, max(-limit, residual - center))
        for key, residual in residuals.items()
    }


def select_survivors[Key](scores: Mapping[Key, float], count: int) -> list[Key]:
    """Return the `count` keys with the highest scores, best first. Of equal scores, the earlier key is first."""
    return sorted(scores, key=lambda key: -scores[key])[:count]


def select_first_rung[Key](
    seeds: Sequence[Key], scores: Mapping[Key, float], priors: Mapping[Key, float], count: int
) -> list[Key]:
    """Return up to `count` keys: the first seed, the best by prior, the other seeds, and then in turns the best
    remaining by combined score and by prior.

    So even two candidates include a searched architecture. The prior has its own turns because shared weights
    underrate narrowed backbones and untrained options.
    """
    by_score, by_prior = select_survivors(scores, len(scores)), select_survivors(priors, len(priors))
    return list(dict.fromkeys(chain(seeds[:1], by_prior[:1], seeds, *zip(by_score, by_prior, strict=True))))[:count]
