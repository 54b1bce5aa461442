"""Fit the accuracy prior to the table of learning curves, and replay search methods against that table.

Each row is ranked by a prior that was fitted to the other rows alone.
"""

import argparse
import random
from collections.abc import Mapping, Sequence
from math import ceil, log, prod, sqrt
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.stats import kendalltau
from search_table import PROFILE, TABLE_PATH, TableRow, read_table

from archsearch.data.loader import load_dataset
from archsearch.latency.predictor import LatencyPredictor
from archsearch.schemas.profile import load_profile
from archsearch.search.halving import Observation, combine_scores, select_survivors
from archsearch.search.prior import AccuracyPrior

# The regression is shrunk toward these, which were set before the table was trained.
INITIAL_COEFFICIENTS = {
    "log_macs": 0.1,
    "log_box_side": 0.1,
    "small_box_fraction": -0.6,
    "large_box_fraction": -0.5,
    "pretrained": 0.6,
    "log_backbone_fraction": 0.25,
    "log_neck_width": 0.05,
    "log_neck_depth": 0.04,
    "truncated": -0.06,
    "anchors": -0.05,
    "apm=True": -0.02,
    "neck.spp=True": 0.03,
    "neck.bottom_up=True": 0.01,
    "neck.convolution=separable": -0.04,
    "neck.convolution=ghost": -0.04,
    "head.decoupled=True": 0.01,
}
# These keep their initial values. SPP and APM use context that the table's small crops lack, Mish gained nothing in
# the longer trainings of `paper_ablations.py`, and all but one family have too few rows.
UNFITTED_FEATURES = ("neck.spp=True", "apm=True", "activation=mish", "family=")
RIDGE_PENALTY = 4  # strong, because a short training exaggerates every effect
SCORE_OFFSET = 0.02  # as in `combine_scores`
REPEAT_COUNT, POOL_SIZE, CANDIDATE_COUNT = 200, 14, 6  # each repeat searches a random pool of a band's rows


def get_final_score(row: TableRow) -> float:
    return row.curve[max(row.curve)]


def fit_coefficients(features: Sequence[Mapping[str, float]], rows: Sequence[TableRow]) -> dict[str, float]:
    names = sorted(
        {name for each in features for name in each if not name.endswith(("=False", "=relu6", "=dense", "=5"))}
    )
    matrix = np.array([[each.get(name, 0) for name in names] for each in features], float)
    matrix -= matrix.mean(0)
    initial = np.array([INITIAL_COEFFICIENTS.get(name, 0) for name in names])
    residuals = np.log([get_final_score(row) + SCORE_OFFSET for row in rows]) - matrix @ initial
    matrix[:, [name.startswith(UNFITTED_FEATURES) for name in names]] = 0
    change = np.linalg.solve(matrix.T @ matrix + RIDGE_PENALTY * np.eye(len(names)), matrix.T @ residuals)
    return dict(zip(names, (initial + change).tolist(), strict=True))


def predict_held_out(features: Sequence[Mapping[str, float]], rows: Sequence[TableRow]) -> list[float]:
    """Return each row's log score as predicted by a fit to all other rows."""
    predictions = []
    for index, own in enumerate(features):
        other_features, other_rows = ([*each[:index], *each[index + 1 :]] for each in (features, rows))
        coefficients = fit_coefficients(other_features, other_rows)
        linear = [sum(coefficients.get(name, 0) * x for name, x in each.items()) for each in (own, *other_features)]
        mean = fmean(log(get_final_score(row) + SCORE_OFFSET) for row in other_rows)
        predictions.append(linear[0] - fmean(linear[1:]) + mean)
    return predictions


def replay_halving(
    rows: Sequence[TableRow], priors: Sequence[float], pool: Sequence[int], candidate_count: int
) -> tuple[list[int], int]:
    """Return the ranking of `pool`, and the samples that it took, with the winner's training to the end."""
    ranking = select_survivors({index: priors[index] for index in pool}, len(pool))
    *rungs, final_samples = rows[0].curve
    count, cost, trained_samples = candidate_count, 0, 0
    for samples in rungs:
        if count > 1:
            observations = {
                i: Observation(priors[i], rows[i].curve[samples], sqrt(prod(rows[i].architecture.size)))
                for i in ranking[:count]
            }
            ranking[:count] = select_survivors(combine_scores(observations, samples), count)
            cost, trained_samples, count = cost + count * (samples - trained_samples), samples, ceil(count / 2)
    return ranking, cost + final_samples - trained_samples


def report_band(rows: Sequence[TableRow], priors: Sequence[float]) -> None:
    scores, indices, final_samples = [get_final_score(row) for row in rows], range(len(rows)), max(rows[0].curve)
    ranking, _ = replay_halving(rows, priors, indices, len(rows))
    rankers = {
        "MACs": [row.macs for row in rows],
        "the prior": priors,
        **{f"the score at {n} samples": [row.curve[n] for row in rows] for n in list(rows[0].curve)[:-1]},
        "successive halving": [-ranking.index(index) for index in indices],
    }
    print(f"\n{rows[0].budget_ms:g} ms: {len(rows)} architectures, the best at {100 * max(scores):.1f} mAP50-95")
    for name, values in rankers.items():
        print(f"  tau {kendalltau(values, scores).statistic:.2f}  {name}")
    rng = random.Random(0)
    pools = [rng.sample(indices, min(POOL_SIZE, len(rows))) for _ in range(REPEAT_COUNT)]
    random_bests = [fmean(max(scores[i] for i in pool[:count]) for pool in pools) for count in range(1, POOL_SIZE + 1)]
    for count in (1, 2, CANDIDATE_COUNT, POOL_SIZE):
        results = [replay_halving(rows, priors, pool, count) for pool in pools]
        score, cost = fmean(scores[ranking[0]] for ranking, _ in results), results[0][1] / final_samples
        needed = next((n for n, best in enumerate(random_bests, 1) if best >= score - 1e-9), POOL_SIZE)
        print(f"  {count} candidates: {100 * score:.1f} for {cost:.1f} trainings; random search needs {needed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the table's dataset, for its box sizes")
    parser.add_argument("--table", type=Path, default=TABLE_PATH)
    arguments = parser.parse_args()
    dataset, rows = load_dataset(arguments.data), read_table(arguments.table)
    predict_cost = LatencyPredictor(load_profile(PROFILE), len(dataset.classes)).predict_cost
    pretrained = {row.architecture.family for row in rows if row.is_pretrained}
    prior = AccuracyPrior(dataset.get_split("train"), pretrained, predict_cost)
    features = [prior.compute_features(row.architecture) for row in rows]
    print("Coefficients:", {name: round(value, 2) for name, value in fit_coefficients(features, rows).items()})
    priors = predict_held_out(features, rows)
    for budget_ms in sorted({row.budget_ms for row in rows}):
        band = [index for index, row in enumerate(rows) if row.budget_ms == budget_ms]
        report_band([rows[index] for index in band], [priors[index] for index in band])


if __name__ == "__main__":
    main()
