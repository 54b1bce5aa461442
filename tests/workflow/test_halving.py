"""Successive halving and the trade-off curve in a run, and the commands that continue from their weights."""

from typing import NamedTuple

import optuna
import pytest
import torch

import archsearch
from archsearch.execution.scored_training import ScoredTraining
from archsearch.schemas.results import Summary
from archsearch.schemas.search_results import TradeOffPoint
from archsearch.search import halving
from archsearch.storage.run_directory import RunDirectory
from archsearch.storage.tensors import load_tensors
from archsearch.storage.trial_table import read_trials
from archsearch.workflow.export.trial_export import select_trial
from archsearch.workflow.fine_tuning import FineTuner
from archsearch.workflow.finished_run import open_finished_run
from archsearch.workflow.search.trade_off import select_best_within_budgets

pytestmark = pytest.mark.slow

# 18% of the steps, of 8 samples each, give rungs of four and of two candidates.
OPTIONS = {"steps": 200, "trials": 6, "budget": "1.5ms", "finalists": {"best": {}}}
SPACE = """
size: {from: 64, to: 256, step: 32}
activation: {one_of: [relu6, mish]}
backbone: {family: mobilenet_v4, stages: [{depth: 1, width: 16}, {depth: 1, width: 16}]}
neck: {width: {one_of: [16, 24]}, spp: {one_of: [false, true]}}
head: {levels: [8], width: 16, decoupled: {one_of: [false, true]}}
"""


class InterruptedRun(NamedTuple):
    summary: Summary
    finished_jobs: list[str]  # the name of each `ScoredTraining` that returned
    winner_weights: dict  # at the start of its final fine-tuning


def copy_weights(detector):
    return {name: tensor.clone() for name, tensor in detector.state_dict().items()}


def record_initial_weights(monkeypatch):
    """Return the list to which each final fine-tuning appends its initial weights."""
    run_requests, weights = FineTuner.run_requests, []

    def record_and_run(self, requests, *arguments):
        weights.extend(copy_weights(request.detector) for request in requests)
        return run_requests(self, requests, *arguments)

    monkeypatch.setattr(FineTuner, "run_requests", record_and_run)
    return weights


@pytest.fixture(scope="module")
def interrupted_run(tiny_recipe, tmp_path_factory):
    """A run that is interrupted in each rung and in the trade-off curve, after a job of each has finished."""
    project, run_job, finished_jobs, interruptions = (
        tmp_path_factory.mktemp("run"),
        ScoredTraining.__call__,
        [],
        [2, 5, 7],
    )
    (project / "space.yaml").write_text(SPACE)

    def run_or_interrupt(self, context, hooks):
        if interruptions[:1] == [len(finished_jobs)]:
            interruptions.pop(0)
            raise KeyboardInterrupt
        finished_jobs.append(self.name)
        return run_job(self, context, hooks)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(halving, "MIN_RUNG_SAMPLES", 32)
        monkeypatch.setattr(ScoredTraining, "__call__", run_or_interrupt)
        weights, options = record_initial_weights(monkeypatch), {"space": project / "space.yaml", **OPTIONS}
        for _ in range(len(interruptions)):
            with pytest.raises(KeyboardInterrupt):
                archsearch.run(tiny_recipe, out=project / "run", **options)
        return InterruptedRun(archsearch.run(tiny_recipe, out=project / "run", **options), finished_jobs, weights[0])


def test_an_interrupted_run_repeats_no_finished_job(interrupted_run):
    rungs, curve = interrupted_run.summary.rungs, interrupted_run.summary.trade_off
    assert [len(rung.scores) for rung in rungs] == [4, 2] and rungs[1].scores.keys() < rungs[0].scores.keys()
    assert interrupted_run.finished_jobs[:6] == [f"trial {number}" for rung in rungs for number in rung.scores]
    assert len(interrupted_run.finished_jobs) == 6 + len(curve.points)


def test_the_winner_continues_from_its_last_rung_and_its_card_counts_those_samples(interrupted_run):
    summary = interrupted_run.summary
    card = summary.models["best"]
    rung_weights, metadata = load_tensors(summary.folder / f"rungs/trial-{card.trial}-2.safetensors")
    torch.testing.assert_close(interrupted_run.winner_weights, rung_weights, rtol=0, atol=0)
    assert metadata["state"]["pictures"] == summary.rungs[1].samples
    # The winner has 66 of the 94.5 weights of this run's steps.
    assert card.training_pictures - summary.rungs[1].samples == pytest.approx(8 * 200 * 66 / 94.5, abs=8)


def test_the_trial_table_has_each_trials_highest_rung_and_a_pareto_front_in_each(interrupted_run):
    rows, rungs = read_trials(interrupted_run.summary.folder), interrupted_run.summary.rungs
    for row in rows:
        own_rungs = [rung for rung in rungs if row.trial in rung.scores]
        assert (row.rung, row.train_seconds > 0) == (len(own_rungs), bool(own_rungs))
        if own_rungs:
            scores = own_rungs[-1].scores
            assert row.map50_95 == pytest.approx(scores[row.trial].map50_95, abs=1e-5)
            faster = [r for r in rows if r.trial in scores and r.latency_ms <= row.latency_ms and r is not row]
            assert row.pareto == all(scores[r.trial].map50_95 < scores[row.trial].map50_95 for r in faster)


def test_optuna_has_each_candidate_once_with_its_intermediate_values(interrupted_run):
    summary = interrupted_run.summary
    study = optuna.load_study(study_name="halving", storage=f"sqlite:///{summary.folder / 'study.db'}")
    assert [trial.state.name for trial in study.trials] == ["PRUNED", "PRUNED", "COMPLETE", "COMPLETE"]
    for trial in study.trials:
        number = trial.user_attrs["number"]
        expected = {rung.samples: rung.scores[number].map50_95 for rung in summary.rungs if number in rung.scores}
        assert trial.intermediate_values == expected


def test_the_curve_has_the_winner_at_the_largest_input_of_each_budget(interrupted_run):
    card, curve = interrupted_run.summary.models["best"], interrupted_run.summary.trade_off
    smaller, own, larger = RunDirectory(interrupted_run.summary.folder).state.trade_off_points
    assert [point.budget_ms for point in curve.points] == [0.75, 1.5, 3]
    assert smaller.size < own.size == card.size < larger.size
    assert all(point.latency_upper_ms <= point.budget_ms for point in curve.points)
    assert own.score.map50_95 == pytest.approx(card.val.map50_95, abs=0.01)
    assert all(0 < p.score.interval[0] < p.score.interval[1] for p in curve.points)


def test_export_under_a_latency_selects_the_winner_at_the_size_that_fits(interrupted_run):
    summary = interrupted_run.summary
    run, card = open_finished_run(summary.folder), summary.models["best"]
    for point in run.directory.state.trade_off_points:
        trial = select_trial(run, None, f"{point.budget_ms}ms")
        assert (trial.number, trial.architecture.size) == (card.trial, point.size)


def test_export_continues_a_pruned_trial_from_its_rung(interrupted_run, tmp_path, monkeypatch):
    summary, weights = interrupted_run.summary, record_initial_weights(monkeypatch)
    number = min(summary.rungs[0].scores.keys() - summary.rungs[1].scores.keys())
    card = archsearch.export_trial(summary.folder, trial=number, time="1s", out=tmp_path)
    expected, _ = load_tensors(summary.folder / f"rungs/trial-{number}-1.safetensors")
    torch.testing.assert_close(weights, [expected], rtol=0, atol=0)
    assert card.training_pictures > summary.rungs[0].samples


def test_retarget_has_the_trained_winner_as_its_first_candidate(interrupted_run, tmp_path, monkeypatch):
    def record_and_interrupt(self, context, hooks):
        detectors.append(self.detector)
        raise KeyboardInterrupt

    source, detectors = interrupted_run.summary, []
    monkeypatch.setattr(halving, "MIN_RUNG_SAMPLES", 32)
    monkeypatch.setattr(ScoredTraining, "__call__", record_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        archsearch.retarget(source.folder, budget="0.75ms", out=tmp_path)
    expected, _ = load_tensors(source.bundles[0] / "weights.safetensors")
    torch.testing.assert_close(copy_weights(detectors[0]), expected, rtol=0, atol=0)
    assert detectors[0].architecture.size == source.trade_off.points[0].size


@pytest.mark.parametrize(("larger_score", "expected_side"), [(0.2, 128), (0.4, 192)])
def test_twice_the_budget_never_shows_less_accuracy_than_the_budget(larger_score, expected_side):
    points = [
        TradeOffPoint(
            budget_ms=budget_ms,
            size=(side, side),
            latency_ms=1,
            latency_upper_ms=1,
            train_seconds=1,
            score={"map50": 0.5, "map50_95": score, "interval": (0, 1)},
        )
        for budget_ms, side, score in ((5, 96, 0.35), (10, 128, 0.3), (20, 192, larger_score))
    ]
    curve = select_best_within_budgets(points, 10)
    assert [(point.budget_ms, point.size[0]) for point in curve] == [(5, 96), (10, 128), (20, expected_side)]
