"""The effect of each choice on the shared-weight ranking score, estimated from the trials of a search."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from archsearch.storage.trial_table import TrialRow

_MIN_TRIALS_PER_OPTION, _MIN_DEGREES_OF_FREEDOM = 3, 10
_PREFERRED_REFERENCE_OPTIONS = ("off", "relu6", "concat", "dense", "8 16 32")


@dataclass(frozen=True)
class ChoiceEffect:
    """The change in the ranking score from `reference_option` to `option`, with all else equal."""

    choice: str
    option: str
    reference_option: str
    trial_count: int  # with `option`
    change: float
    margin: float  # half the width of the 95% confidence interval

    @property
    def within_noise(self) -> bool:
        return abs(self.change) <= self.margin


def _group_choices(row: TrialRow) -> dict[str, list[str]]:
    """Return the options outside the backbone by choice. Indexed paths, such as the fusions, form one choice."""
    groups = defaultdict(list)
    for path, option in row.choices.items():
        if path != "size" and not path.startswith("backbone."):
            groups[re.sub(r"\.\d+$", "", path)].append(option)
    return groups


def estimate_choice_effects(rows: Sequence[TrialRow]) -> list[ChoiceEffect]:
    """Fit rung-0 scores by least squares, controlling for latency and supernet checkpoint. Too few give []."""
    if len(rows) < _MIN_DEGREES_OF_FREEDOM:
        return []
    trials = [_group_choices(row) for row in rows]
    terms: dict[tuple[str, str, str], list[float]] = {}
    for choice in dict.fromkeys(choice for trial in trials for choice in trial):
        reference, *options = sorted(
            {option for trial in trials for option in trial.get(choice, ())},
            key=lambda option: (option not in _PREFERRED_REFERENCE_OPTIONS, len(option), option),
        )
        for option in options:
            terms[choice, option, reference] = [
                trial[choice].count(option) / len(trial[choice]) if choice in trial else 0 for trial in trials
            ]
    checkpoints = np.array([f"{row.family} {row.round}" for row in rows])
    log_latencies = np.log([row.latency_ms for row in rows])
    controls = [(checkpoints == name) * log_latencies**power for name in np.unique(checkpoints) for power in (0, 1)]
    design, scores = np.array([*terms.values(), *controls], float).T, np.array([row.map50_95 for row in rows])
    if (degrees_of_freedom := len(rows) - np.linalg.matrix_rank(design)) < _MIN_DEGREES_OF_FREEDOM:
        return []
    inverse = np.linalg.pinv(design, 1e-10)
    coefficients, is_identifiable = inverse @ scores, (inverse * design.T).sum(1) > 0.999
    residual_std = np.sqrt(np.square(scores - design @ coefficients).sum() / degrees_of_freedom)
    margins = stdtrit(degrees_of_freedom, 0.975) * residual_std * np.linalg.norm(inverse, axis=1)
    return [
        ChoiceEffect(*term, trial_count, float(coefficients[index]), float(margins[index]))
        for index, (term, column) in enumerate(terms.items())
        if (trial_count := int(np.count_nonzero(column))) >= _MIN_TRIALS_PER_OPTION and is_identifiable[index]
    ]
