"""Ranking trials by all that is known of them: their prior, their score on shared weights, and their rungs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import exp, prod, sqrt

from archsearch.schemas.run_state import RungState
from archsearch.schemas.scores import Score
from archsearch.schemas.trial import Trial
from archsearch.search.halving import Observation, combine_scores, select_survivors
from archsearch.search.prior import AccuracyPrior
from archsearch.space.architecture import Architecture

_PREFERENCE_BONUS = 0.2  # in log mAP50-95


@dataclass(frozen=True)
class TrialRanking:
    prior: AccuracyPrior
    trials: Sequence[Trial]  # all of the study
    # Those whose training continues from a finished model, or else the default pretrained detector.
    preferred_architectures: Collection[Architecture] = ()

    def predict_prior(self, trial: Trial) -> float:
        is_preferred = trial.architecture in self.preferred_architectures
        return self.prior.predict_score(trial.architecture) + _PREFERENCE_BONUS * is_preferred

    def _combine_scores(self, scores: Mapping[int, Score], samples: int) -> dict[int, float]:
        by_number = {trial.number: trial for trial in self.trials}
        observations = {
            number: Observation(
                self.predict_prior(trial),
                score.map50_95 * exp(self.prior.predict_speed_effect(trial.architecture)),  # scored at equal samples
                sqrt(prod(trial.architecture.size)),
            )
            for number, score in scores.items()
            if (trial := by_number[number])
        }
        return combine_scores(observations, samples)

    def estimate_scores(self, trials: Sequence[Trial]) -> dict[int, float]:
        """Return the expected final log mAP50-95 by trial number, from the prior and rung 0.

        A score on shared weights is compared only with the scores of `trials` on the same supernet checkpoint.
        """
        groups: dict[tuple[str, int], dict[int, Score]] = defaultdict(dict)
        for trial in trials:
            groups[trial.architecture.family, trial.round][trial.number] = trial.score
        return {number: score for group in groups.values() for number, score in self._combine_scores(group, 0).items()}

    def rank_rung(self, rung: RungState) -> list[int]:
        """Return the numbers of the trials that have a score in `rung`, best first."""
        return select_survivors(self._combine_scores(rung.scores, rung.samples), len(rung.scores))

    def rank_trials(self, trials: Sequence[Trial], rungs: Sequence[RungState] = ()) -> list[Trial]:
        """Return `trials` by descending highest rung, and within a rung by descending expected mAP50-95."""
        by_number = {trial.number: trial for trial in trials}
        numbers = [number for rung in reversed(rungs) for number in self.rank_rung(rung)]
        numbers += select_survivors(self.estimate_scores(trials), len(trials))
        return [by_number[number] for number in dict.fromkeys(numbers) if number in by_number]
