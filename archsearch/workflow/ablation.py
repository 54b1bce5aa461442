"""Ablation: the effect of each choice on mAP and latency, on a run's own images and device."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from archsearch.errors import InputError
from archsearch.evaluation.coco_map import CocoEvaluator
from archsearch.evaluation.matches import bootstrap_map, compute_intervals
from archsearch.evaluation.torch_inference import run_detector
from archsearch.latency.predictor import LatencyPredictor
from archsearch.schemas.ablation import Ablation, AblationEffect, ScoreChange
from archsearch.schemas.trial import Trial
from archsearch.schemas.watcher import Watcher
from archsearch.search.ranking import TrialRanking
from archsearch.search.variations import ABLATED_CHOICES, Variation, generate_variations
from archsearch.space.architecture import Architecture
from archsearch.storage.results import get_ablation_path
from archsearch.utils.documents import FrozenModel, compute_fingerprint, read_json_model
from archsearch.utils.filesystem import create_directory, write_file
from archsearch.workflow.fine_tuning import initialize_from_trial
from archsearch.workflow.finished_run import FinishedRun

_MAX_IMAGE_COUNT = 1000
_TRAINING_FRACTION = 0.8  # of each model's time; the rest is for scoring it, and for variations that train more slowly
# By option, cost-model features. A profile that has one of them has timed that kind of block.
_OPTION_FEATURES = {
    "on": ("pow_melements",),
    "affm": ("gate_melements",),
    "mish": ("mish_melements",),
    "ghost": ("concat_melements", "ragged_concat_melements"),
    "separable": ("depthwise_mmacs", "depthwise_padded_mmacs"),
}


class _Pair(NamedTuple):
    trial: Trial
    before: Architecture
    after: Architecture


class _ModelScore(FrozenModel):
    """Stored, so that an interrupted ablation resumes."""

    steps: int
    scores: tuple[float, float]  # mAP50 and mAP50-95
    resampled: tuple[tuple[float, float], ...]  # the same, for each bootstrap sample


def run_ablation(run: FinishedRun, architecture_count: int, seconds: float | None, watcher: Watcher) -> Ablation:
    """Fine-tune both sides of each pair for equal steps, in about `seconds`. With None, score the shared weights."""
    pairs = _select_pairs(run, architecture_count)
    sides = [(pair.trial, side) for own in pairs.values() for pair in own for side in pair[1:]]
    # The first model sets the steps of all. It is a trial's own architecture, whose speed is typical of the others.
    rounds = {side: trial.round for trial, side in sorted(sides, key=lambda item: item[0].architecture != item[1])}
    context, model_seconds = run.context, seconds and _TRAINING_FRACTION * seconds / len(rounds)
    evaluator = CocoEvaluator(context.get_evaluator(_MAX_IMAGE_COUNT).images, context.dataset.classes)
    scores: dict[Architecture, _ModelScore] = {}

    def report_progress(progress: float) -> None:
        watcher.advance((len(scores) + progress) / len(rounds))

    with run.directory.lock():
        create_directory(run.directory.path / "ablation")
        title = (
            f"Fine-tune and score {len(rounds)} models" if seconds else f"Rank {len(rounds)} subnets on shared weights"
        )
        watcher.begin(title, seconds or 0)
        for architecture, number in rounds.items():
            steps = next((score.steps for score in scores.values()), None)
            scores[architecture] = _score_model(
                run, architecture, number, model_seconds, steps, evaluator, report_progress
            )
            report_progress(0)
        ablation = Ablation(
            quick=not seconds,
            steps=next(iter(scores.values())).steps,
            pictures=len(evaluator.images),
            effects=[_compute_effect(variation, own, scores, run.predictor) for variation, own in pairs.items()],
            left_out=[title for title in ABLATED_CHOICES if title not in {variation.choice for variation in pairs}],
        )
        write_file(get_ablation_path(run.directory.path, not seconds), ablation.model_dump_json(indent=2))
        watcher.end(f"{len(ablation.effects)} effects on {'accuracy' if seconds else 'the ranking score'}")
    return ablation


def _select_pairs(run: FinishedRun, architecture_count: int) -> dict[Variation, list[_Pair]]:
    """Vary the best trials within the budget, skipping any that is a variation of a better one."""
    pairs: dict[Variation, list[_Pair]] = defaultdict(list)
    candidates, seen, count = run.candidates, set[Architecture](), 0
    ranking = TrialRanking(run.supernets.prior, run.study.trials)
    trials = candidates.rank_trials(run.study.trials, {})
    trials = [trial for trial in trials if trial.architecture.neck] or trials  # a pretrained detector has few choices
    for trial in ranking.rank_trials(trials, run.directory.state.rungs):
        if count < architecture_count and trial.architecture not in seen:
            count += 1
            for variation, before, after in generate_variations(trial.architecture, candidates.space, run.inputs.sizes):
                if not any(pair[1:] == (before, after) for pair in pairs[variation]):
                    pairs[variation].append(_Pair(trial, before, after))
                seen.update((before, after))
    if not pairs:
        raise InputError(f"{run.summary.folder}: its space varies none of {', '.join(ABLATED_CHOICES)}")
    return pairs


def _score_model(
    run: FinishedRun,
    architecture: Architecture,
    round_number: int,
    seconds: float | None,
    steps: int | None,
    evaluator: CocoEvaluator,
    on_progress: Callable[[float], None],
) -> _ModelScore:
    """Fine-tune for `steps`, or else for `seconds`, and score. `seconds` sets the batch size in both cases."""
    path = run.directory.path / "ablation" / f"{compute_fingerprint(architecture, round_number, seconds, steps)}.json"
    if path.is_file():
        return read_json_model(_ModelScore, path)
    request, checkpoint_path = (
        initialize_from_trial(run.supernets, architecture, round_number),
        path.with_suffix(".safetensors"),
    )
    if seconds:
        request = request.schedule_training(checkpoint_path, seconds, fixed_steps=steps)
    [(state, _)], context = run.create_fine_tuner().run_requests([request], on_progress), run.context
    result = evaluator.evaluate(
        run_detector(request.detector, evaluator.images, context.image_cache, context.compute_device)
    )
    resampled = bootstrap_map(result.matches).round(5).tolist()
    score = _ModelScore(steps=state.steps, scores=(result.scores.map50, result.scores.map50_95), resampled=resampled)
    write_file(path, score.model_dump_json())
    checkpoint_path.unlink(missing_ok=True)
    return score


def _compute_effect(
    variation: Variation, pairs: list[_Pair], scores: dict[Architecture, _ModelScore], predictor: LatencyPredictor
) -> AblationEffect:
    scored = [(scores[before], scores[after]) for _, before, after in pairs]
    differences = np.array([np.subtract(after.scores, before.scores) for before, after in scored]).T
    intervals = compute_intervals(
        np.mean([np.subtract(after.resampled, before.resampled) for before, after in scored], 0)
    )
    map50, map50_95 = (
        ScoreChange(
            mean=round(values.mean(), 5),
            interval=(low, high),
            each=values.round(5).tolist(),
            within_noise=bool(low <= 0 <= high or values.min() < 0 < values.max()),
        )
        for values, (low, high) in zip(differences, intervals, strict=True)
    )
    predict, measured = predictor.predict_cost, predictor.profile.most
    needed = [_OPTION_FEATURES[option] for option in (variation.before, variation.after) if option in _OPTION_FEATURES]
    return AblationEffect(
        **vars(variation),
        trials=[pair.trial.number for pair in pairs],
        map50=map50,
        map50_95=map50_95,
        latency_ms=round(
            float(np.mean([predict(p.after).latency_ms - predict(p.before).latency_ms for p in pairs])), 3
        ),
        latency_backed=all(measured.keys() & set(features) for features in needed),
    )
