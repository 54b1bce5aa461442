"""Proposing the architectures with the highest prior at the budget, by local search over a space's choices."""

import random
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest

from archsearch.search.input_size import InputSizeSolver
from archsearch.space.architecture import Architecture
from archsearch.space.search_space import SearchSpace

_MAX_CHANGES_PER_STEP = 2  # a costlier option may pay only together with a cheaper one
_MIN_DISTANCE = 3  # the number of choices in which two proposals of one space differ


def propose_architectures(
    spaces: Sequence[SearchSpace],
    start: Architecture,
    solver: InputSizeSolver,
    predict_score: Callable[[Architecture], float],
    step_count: int,
    rng: random.Random,
) -> list[Architecture]:
    """Return diverse architectures that fit the budget: the best of each space, then the second best, and so on.

    `start` must fit the budget. Each space is searched for `step_count` steps from the best architecture so far.
    """
    rankings = []
    for space in spaces:
        scores = _run_local_search(space, start, solver, predict_score, step_count, rng)
        rankings.append(_select_diverse(sorted(scores, key=lambda architecture: -scores[architecture]), space))
        start = next(iter(rankings[-1]), start)
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*rankings)))))


def _run_local_search(
    space: SearchSpace,
    start: Architecture,
    solver: InputSizeSolver,
    predict_score: Callable[[Architecture], float],
    step_count: int,
    rng: random.Random,
) -> dict[Architecture, float]:
    """Return the score of every visited architecture that fits. A step is accepted only if it raises the score."""
    choices = [choice for choice in space.choices if choice.path != "size" and len(choice.options) > 1]
    best_labels, best_score = space.get_labels(start), float("-inf")
    scores: dict[Architecture, float] = {}
    for step in range(1 + step_count * bool(choices)):
        changed = rng.choices(choices, k=rng.randint(1, _MAX_CHANGES_PER_STEP)) if step else []
        labels = best_labels | {
            choice.name: rng.choice([label for label in choice.labels if label != best_labels.get(choice.name)])
            for choice in changed
        }
        if resized := solver.fit_input_size(space.find_nearest(labels)):
            scores[resized] = predict_score(resized)
            if scores[resized] > best_score:
                best_labels, best_score = labels, scores[resized]
    return scores


def _select_diverse(ranked: Sequence[Architecture], space: SearchSpace) -> list[Architecture]:
    selected: dict[Architecture, set[object]] = {}
    for architecture in ranked:
        options: set[object] = set(space.get_labels(architecture).items())
        if all(len(options - other) >= _MIN_DISTANCE for other in selected.values()):
            selected[architecture] = options
    return list(selected)
