"""A scored architecture, as the study stores it."""

from typing import NamedTuple

from archsearch.schemas.scores import Score
from archsearch.space.architecture import Architecture
from archsearch.space.cost import Cost
from archsearch.utils.documents import FrozenModel


class Trial(FrozenModel):
    number: int
    round: int  # with the family, it identifies the supernet checkpoint
    architecture: Architecture
    cost: Cost
    score: Score
    seconds: float


class TrialOutcome[Result](NamedTuple):
    result: Result | str  # a string is the error message
    seconds: float
    worker: str = ""  # HOST:PID
