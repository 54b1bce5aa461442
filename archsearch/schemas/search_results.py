"""The parts of summary.json that describe the search: its rungs, and the measured trade-off curve."""

from archsearch.schemas.report_data import Interval
from archsearch.schemas.scores import Score
from archsearch.utils.documents import FrozenModel


class ValidationScore(Score):
    interval: Interval  # of mAP50-95


class Rung(FrozenModel):
    """One fidelity of successive halving. Only scores of the same rung are comparable."""

    number: int  # from 1; rung 0 is the shared weights alone, and is only in trials.csv
    samples: int  # the training samples of each trial, including those of the earlier rungs
    image_count: int  # of validation images
    scores: dict[int, ValidationScore]  # by trial number


class TradeOffPoint(FrozenModel):
    """A trained model for a multiple of the run's budget."""

    budget_ms: float
    size: tuple[int, int]  # the input's height and width
    latency_ms: float  # predicted
    latency_upper_ms: float
    train_seconds: float  # including the training of the weights that it started from
    score: ValidationScore


class TradeOffCurve(FrozenModel):
    finalist: str  # whose architecture and weights each point has, at its own input size
    image_count: int  # of validation images, which are the same for every point
    points: tuple[TradeOffPoint, ...]  # by ascending budget
