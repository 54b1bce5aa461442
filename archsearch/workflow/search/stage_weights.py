"""Each stage's weight in a run's time, or in its steps or trials. A run with three families has a total of 100."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

# The leading family is expected to give the winner. A required one has a finalist that the leading family cannot give.
FamilyRole = Literal["leading", "required", "optional"]


class RoundWeights(NamedTuple):
    training: float
    scoring: float


HALVING_WEIGHT, TRADE_OFF_POINT_WEIGHT = 18, 2
_ROUND_WEIGHTS: dict[FamilyRole, RoundWeights] = {
    "leading": RoundWeights(6.5, 2.5),
    "required": RoundWeights(1, 0.5),
    "optional": RoundWeights(0.2, 0.1),
}
_FINALISTS_WEIGHT, _WINNER_SHARE, _OTHER_SHARE = 66, 70, 15
# A run that 0.4.0 or earlier started has `RunState.plan_version` 1, and keeps the weights that it started with.
_VERSION_1_FIRST_ROUND, _VERSION_1_SECOND_ROUND = RoundWeights(5.5, 2.2), RoundWeights(11, 4)
_VERSION_1_WINNER_WEIGHT, _VERSION_1_OTHER_WEIGHT = 52, 4.5


def get_first_round_weights(role: FamilyRole, plan_version: int) -> RoundWeights:
    return _VERSION_1_FIRST_ROUND if plan_version == 1 else _ROUND_WEIGHTS[role]


def get_second_round_weights(plan_version: int) -> RoundWeights:
    return _VERSION_1_SECOND_ROUND if plan_version == 1 else _ROUND_WEIGHTS["leading"]


def get_finalist_weights(names: Sequence[str], shares: Mapping[str, float], plan_version: int) -> dict[str, float]:
    """names: the winner first. shares: the recipe's, which may omit any name."""
    if plan_version == 1:
        return dict.fromkeys(names, _VERSION_1_OTHER_WEIGHT) | {names[0]: _VERSION_1_WINNER_WEIGHT}
    resolved = {name: shares.get(name, _OTHER_SHARE if index else _WINNER_SHARE) for index, name in enumerate(names)}
    return {name: _FINALISTS_WEIGHT * share / sum(resolved.values()) for name, share in resolved.items()}
