"""state.json: what a run stores so that it can resume."""

from typing import Literal

from archsearch.schemas.dataset import SplitVersion
from archsearch.schemas.search_results import TradeOffPoint, ValidationScore
from archsearch.utils.documents import FrozenModel


class InheritedSupernet(FrozenModel):
    """A supernet from another run, or from before this run was extended."""

    round: int  # of its latest checkpoint
    widths: tuple[int, int]  # of its neck and head
    further: bool = False  # whether its training continues


class RungResult(FrozenModel):
    score: ValidationScore | str  # a string is the error message
    train_seconds: float = 0  # including the earlier rungs, and any finished model that the trial started from
    sample_seconds: float = 0  # measured per training sample
    overhead_seconds: float = 0  # measured for start-up and scoring


class RungState(FrozenModel):
    trials: tuple[int, ...]  # the numbers of its candidates
    samples: int  # of each candidate, including those of the earlier rungs
    results: dict[int, RungResult] = {}  # noqa: RUF012 (of the finished candidates, by trial number)

    @property
    def scores(self) -> dict[int, ValidationScore]:
        """By trial number, in the order of `trials`, which does not depend on when each finished."""
        scores = {number: self.results[number].score for number in self.trials if number in self.results}
        return {number: score for number, score in scores.items() if not isinstance(score, str)}


class HalvingState(FrozenModel):
    extension: int  # `RunState.extensions` when it started
    image_count: int = 0
    rungs: tuple[RungState, ...] = ()  # those that have started; none if there was too little time


class SpeedEstimate(FrozenModel):
    """Of a seed architecture, at the start of a run that is limited by time."""

    sample_seconds: float  # per training sample
    image_seconds: float  # per validation image


class RunState(FrozenModel):
    format: Literal[1] = 1
    fingerprints: dict[str, str]  # of the input files, by recipe key
    pretrained: tuple[str, ...]  # the families that started from ImageNet
    seconds: float = 0  # elapsed so far
    slots: dict[str, tuple[float, float]] = {}  # noqa: RUF012 (the start and planned end of each stage, in seconds)
    done: tuple[str, ...] = ()  # the titles of completed stages
    steps_per_second: dict[str, float] = {}  # noqa: RUF012 (of each family's first round)
    trial_pictures: int | None = None  # the number of validation images per trial
    measured_ms: dict[str, float] = {}  # noqa: RUF012 (by network)
    measured_on: str | None = None
    frozen_stages: dict[str, int] = {}  # noqa: RUF012 (of each family's supernet)
    inherited: dict[str, InheritedSupernet] = {}  # noqa: RUF012 (by family)
    weight_fingerprints: dict[str, str] = {}  # noqa: RUF012 (of the ImageNet weights, by family)
    split_version: SplitVersion = 1
    extensions: int = 0  # how often the run was extended with a longer time
    plan_version: Literal[1, 2] = 1  # of the stages; 1 is that of 0.4.0 and earlier, which has no successive halving
    speed: SpeedEstimate | None = None
    halving: HalvingState | None = None  # the latest
    trade_off_points: tuple[TradeOffPoint, ...] = ()  # those that are finished

    @property
    def rungs(self) -> tuple[RungState, ...]:
        return self.halving.rungs if self.halving else ()

    @property
    def current_rungs(self) -> tuple[RungState, ...]:
        """`rungs`, unless the run has been extended since."""
        return self.rungs if self.halving and self.halving.extension == self.extensions else ()
