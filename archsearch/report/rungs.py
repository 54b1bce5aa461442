"""A run's trials by fidelity. Scores of different rungs are not comparable."""

from collections.abc import Sequence

from archsearch.schemas.search_results import Rung
from archsearch.storage.trial_table import TrialRow


def get_highest_rungs(rungs: Sequence[Rung]) -> dict[int, Rung]:
    """Return the highest rung of each fine-tuned trial, by trial number, in descending order of rung and score."""
    entries = [(trial, rung) for rung in rungs for trial in rung.scores]
    highest_rungs: dict[int, Rung] = {}
    for trial, rung in sorted(entries, key=lambda entry: (-entry[1].number, -entry[1].scores[entry[0]].map50_95)):
        highest_rungs.setdefault(trial, rung)
    return highest_rungs


def select_shared_weight_rows(rows: Sequence[TrialRow], rungs: Sequence[Rung]) -> list[TrialRow]:
    """Return the rows whose scores are of rung 0. A fine-tuned trial's row has the score of its highest rung."""
    highest_rungs = get_highest_rungs(rungs)
    return [row for row in rows if row.trial not in highest_rungs]
