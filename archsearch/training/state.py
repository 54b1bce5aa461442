"""The counters and learning curves of a training run, as stored in checkpoints."""

import numpy as np

from archsearch.schemas.metrics import TrainingMetrics
from archsearch.schemas.scores import CurvePoint, Score
from archsearch.utils.documents import FrozenModel

LOSS_CURVE_LENGTH = 50


class TrainingState(FrozenModel):
    seconds: float = 0
    startup_seconds: float = 0  # the part of `seconds` that was spent compiling and loading kernels
    steps: int = 0
    pictures: int = 0  # the number of training samples processed
    losses: tuple[float, ...] = ()  # the mean loss in each of up to LOSS_CURVE_LENGTH equal intervals of progress
    milestones: tuple[CurvePoint, ...] = ()  # validation scores of the EMA weights
    metrics: tuple[TrainingMetrics, ...] = ()  # the rows of metrics.csv
    latest_score: Score | None = None  # of the latest milestone or preview
    latest_score_samples: int = 0  # `pictures` at that score
    eager_reason: str | None = None  # why the steps on a CUDA device were not captured as graphs

    def __str__(self) -> str:
        fallback = f", without a CUDA graph ({self.eager_reason})" if self.eager_reason else ""
        return f"{self.pictures:,} images, {self.pictures / self.seconds:.0f} images/s{fallback}"

    def concatenate(self, other: "TrainingState") -> "TrainingState":
        """Append the run `other`. Each run spans a range of progress proportional to its sample count."""
        if not self.pictures:
            return other
        fraction = self.pictures / (self.pictures + other.pictures)
        segments = ((self, 0.0, fraction), (other, fraction, 1 - fraction))
        positions = [
            start + span * (index + 1) / len(state.losses)
            for state, start, span in segments
            for index in range(len(state.losses))
        ]
        resampled_positions = np.linspace(0, 1, min(LOSS_CURVE_LENGTH, len(positions)) + 1)[1:]
        return TrainingState(
            seconds=self.seconds + other.seconds,
            steps=self.steps + other.steps,
            pictures=self.pictures + other.pictures,
            losses=np.interp(resampled_positions, positions, self.losses + other.losses).round(4).tolist()
            if positions
            else (),
            milestones=[
                point.model_copy(update={"progress": round(start + span * point.progress, 4)})
                for state, start, span in segments
                for point in state.milestones
            ],
            metrics=(*self.metrics, *(row.continue_from(self.metrics) for row in other.metrics)),
            eager_reason=other.eager_reason,
        )
