"""The result of `ablate`, stored as ablation.json."""

from typing import Literal

from archsearch.schemas.report_data import Interval
from archsearch.utils.documents import FrozenModel


def classify_effect(change: float, is_within_noise: bool, uses_shared_weights: bool) -> str:
    """A change that is measured on shared weights describes the ranking, not the accuracy."""
    increase, decrease = ("ranks higher", "ranks lower") if uses_shared_weights else ("better", "worse")
    return "within noise" if is_within_noise else increase if change > 0 else decrease


class ScoreChange(FrozenModel):
    """A difference in mAP, as a fraction."""

    mean: float
    interval: Interval  # paired bootstrap: both variants are scored on the same resampled images
    each: tuple[float, ...]  # one difference per architecture
    within_noise: bool  # the interval contains 0, or the architectures disagree in sign


class AblationEffect(FrozenModel):
    choice: str
    before: str
    after: str
    trials: tuple[int, ...]  # the trials whose architectures were varied
    map50: ScoreChange
    map50_95: ScoreChange
    latency_ms: float  # the predicted change
    latency_backed: bool  # whether the profile has a measurement of this block type


class Ablation(FrozenModel):
    format: Literal[1] = 1
    quick: bool  # the effects are then differences of shared-weight ranking scores, not of accuracy
    steps: int  # fine-tuning steps per variant
    pictures: int  # the number of validation images
    effects: tuple[AblationEffect, ...]
    left_out: tuple[str, ...]  # choices that have only one option in the search space

    @property
    def column_headings(self) -> tuple[str, ...]:
        if self.quick:
            return "change", "ranking score at IoU 50", "ranking score at IoU 50-95", "predicted ms", "the change"
        return "change", "mAP50", "mAP50-95", "predicted ms", "mAP50-95 is"

    def get_conclusion(self, effect: AblationEffect) -> str:
        return classify_effect(effect.map50_95.mean, effect.map50_95.within_noise, self.quick)

    @property
    def method_description(self) -> str:
        scoring = (
            "Quick mode: these are differences of shared-weight ranking scores, not of accuracy. Nothing was "
            "fine-tuned, which favors the options that the supernet trained most; omit --quick to measure accuracy"
            if self.quick
            else f"Both variants of each pair were fine-tuned for {self.steps:,} steps, from the supernet weights"
        )
        return (
            f"{scoring}. The 95% confidence intervals are from bootstrapping the {self.pictures} validation images, "
            "and exclude the variance between trainings. An effect is within noise if its interval contains 0, or if "
            "its sign differs between architectures."
        )
