"""Additional targets, and the commands that take a finished run: `retarget`, `export` and `ablate`."""

import json
import shutil
from typing import NamedTuple
from unittest.mock import Mock

import pytest

import archsearch
from archsearch import InputError
from archsearch.schemas.ablation import Ablation
from archsearch.schemas.results import Summary
from archsearch.search.variations import Variation
from archsearch.space.search_space import load_architecture
from archsearch.storage.trial_table import read_trials
from archsearch.workflow.ablation import _compute_effect, _ModelScore, _Pair


class StageRecorder(archsearch.Watcher):
    def __init__(self):
        self.titles = []

    def begin(self, title, seconds):
        self.titles.append(title)


class SourceRun(NamedTuple):
    summary: Summary
    stage_titles: list[str]


@pytest.fixture(scope="module")
def source_run(tiny_recipe, tmp_path_factory):
    """A finished run with the additional target `gpu`."""
    directory, recorder = tmp_path_factory.mktemp("source") / "run", StageRecorder()
    targets = {"gpu": {"profile": "v100", "budget": "0.45ms"}}
    summary = archsearch.run(tiny_recipe, out=directory, steps=160, trials=24, targets=targets, watcher=recorder)
    return SourceRun(summary, recorder.titles)


@pytest.fixture(scope="module")
def stored_run(copy_stored):
    """The directory of a finished run for a Jetson Nano, which tests must not modify."""
    return copy_stored("0.3.0") / "run"


def read_latest_trials(directory):
    """Return the rows of trials.csv by architecture and round, since two runs number their trials differently."""
    return {(row.family, row.round, *row.choices.values()): row for row in read_trials(directory) if row.latest}


@pytest.mark.slow
def test_each_target_gets_a_pareto_front_and_finalists_from_the_same_supernets(source_run):
    summary, titles = source_run
    gpu = summary.targets["gpu"]
    assert sum(title.startswith("Train") for title in titles) == 2  # one for each family
    for path in (gpu.folder / "supernets").iterdir():
        assert path.read_bytes() == (summary.folder / "supernets" / path.name).read_bytes()
    assert "V100" in gpu.device and gpu.models["best"].latency_upper_ms <= 0.45
    assert any(row.pareto for row in read_trials(gpu.folder)) and (summary.folder / "comparison.html").is_file()


@pytest.mark.slow
def test_retarget_keeps_scores_predicts_new_latencies_and_trains_no_supernet(source_run, tmp_path):
    source_directory, recorder = source_run.summary.folder, StageRecorder()
    options = {"profile": "jetson_orin_nano", "budget": "50ms", "out": tmp_path / "orin"}
    summary = archsearch.retarget(source_directory, watcher=recorder, **options)
    old, new = read_latest_trials(source_directory), read_latest_trials(tmp_path / "orin")
    assert all(new[key].map50_95 == row.map50_95 and new[key].latency_ms != row.latency_ms for key, row in old.items())
    assert len(new) > len(old) and not [title for title in recorder.titles if title.startswith("Train")]
    inspection = archsearch.inspect(tmp_path / "orin/models/best", profile="jetson_orin_nano")
    assert summary.models["best"].latency_ms == inspection.latency_ms
    assert archsearch.retarget(source_directory, **options) == summary
    with pytest.raises(InputError, match="did not start from"):
        archsearch.retarget(source_directory, budget="9ms", out=source_directory)


@pytest.mark.slow
def test_retarget_trains_the_supernets_further_for_a_much_larger_budget(tiny_recipe, tmp_path):
    overrides = {"space": tiny_recipe.with_name("sizes.yaml"), "finalists": {"best": {}}, "steps": 6, "trials": 4}
    archsearch.run(tiny_recipe, out=tmp_path / "small", budget="1.5ms", **overrides)
    archsearch.retarget(
        tmp_path / "small", budget="100ms", out=tmp_path / "large", watcher=(recorder := StageRecorder())
    )
    assert recorder.titles[0] == "Train the mobilenet_v4 supernet further"
    small, large = (load_architecture(tmp_path / name / "models/best") for name in ("small", "large"))
    assert large.size[0] > 2 * small.size[0]


@pytest.mark.slow
def test_export_selects_trained_weights_under_a_latency_and_scores_the_deployed_file(
    source_run, invoke_cli, fix_export_steps, tmp_path
):
    fix_export_steps(80)
    target = source_run.summary.targets["gpu"]
    directory, winner = target.folder, target.models[target.best_name]
    limit_ms = winner.latency_upper_ms
    options = ["--under", f"{limit_ms}ms", "--out", tmp_path / "model", "--time", "8s", "--precision", "int8", "--json"]
    card = json.loads(invoke_cli("export", directory, *options).stdout)
    assert card["trial"] == winner.trial and card["training_pictures"] > winner.training_pictures
    assert archsearch.inspect(tmp_path / "model", profile=directory / "profile.yaml").latency_upper_ms <= limit_ms
    result = archsearch.evaluate(tmp_path / "model/model.int8.onnx", data=source_run.summary.data.path)
    assert result.map50 == pytest.approx(card["val"]["map50"], abs=1e-3) and result.map50 > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give one of --trial N and --under"),
        ({"trial": 9999}, "has no scored trial 9999"),
        ({"under": "0.01ms"}, r"the fastest needs \d"),
        ({"trial": 0, "profile": "v100", "precision": "int8"}, "predicts for onnxruntime fp32"),
        ({"trial": 0, "data": "missing"}, "no such file"),
    ],
)
def test_export_rejects_invalid_options_before_writing_anything(stored_run, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        archsearch.export_trial(stored_run, out=tmp_path / "model", **options)
    assert not any(tmp_path.iterdir())


def test_export_rejects_data_other_than_the_runs(stored_run, scenes, tmp_path):
    with pytest.raises(InputError, match=r"its data .* has changed"):
        archsearch.export_trial(stored_run, out=tmp_path / "model", trial=0, data=scenes)


@pytest.mark.parametrize(
    ("score_changes", "resampling_spread", "expected_conclusion"),
    [
        ((0.04, 0.06), 0.01, "better"),
        ((-0.04, -0.06), 0.01, "worse"),
        ((0.04, 0.06), 0.1, "within noise"),  # the interval contains 0
        ((-0.02, 0.12), 0.01, "within noise"),  # the architectures disagree in sign
    ],
)
def test_an_effect_is_significant_only_if_its_interval_excludes_zero_and_the_architectures_agree(
    score_changes, resampling_spread, expected_conclusion
):
    def create_score(score, spread):
        samples = [(score + spread * offset / 100,) * 2 for offset in range(-100, 101)]
        return _ModelScore(steps=0, scores=(score, score), resampled=samples)

    scores = {"baseline": create_score(0.5, 0)}
    scores |= {index: create_score(0.5 + change, resampling_spread) for index, change in enumerate(score_changes)}
    pairs = [_Pair(Mock(number=index), "baseline", index) for index in range(len(score_changes))]
    predictor = Mock(**{"predict_cost.return_value.latency_ms": 1.0})
    effect = _compute_effect(Variation("head", "coupled", "decoupled"), pairs, scores, predictor)
    mean, margin = sum(score_changes) / 2, 0.95 * resampling_spread
    assert effect.map50_95.interval == pytest.approx((mean - margin, mean + margin))
    ablation = Ablation(quick=False, steps=1, pictures=1, effects=[effect], left_out=[])
    assert ablation.get_conclusion(effect) == expected_conclusion


@pytest.mark.slow
@pytest.mark.parametrize("quick", [True, False])
def test_ablate_varies_one_choice_at_a_time_and_marks_effects_within_noise(source_run, tmp_path, quick):
    directory = shutil.copytree(source_run.summary.folder, tmp_path / "run")
    options = {"quick": quick, "time": "4s", "architectures": 2 if quick else 1}
    ablation = archsearch.ablate(directory, **options)
    effects = {effect.choice: effect for effect in ablation.effects}
    assert list(effects)[:4] == ["APM", "activation", "neck convolution", "head"]
    assert "fusion" in ablation.left_out and (ablation.steps == 0) == quick
    assert min(effects[choice].latency_ms for choice in ("APM", "activation", "head")) > 0
    assert (effects["APM"].latency_backed, effects["head"].latency_backed) == (False, True)
    for change in (effect.map50_95 for effect in ablation.effects):
        assert change.mean == pytest.approx(sum(change.each) / len(change.each), abs=1e-4)
        assert change.within_noise or not change.interval[0] <= 0 <= change.interval[1]
    assert {json.loads(path.read_text())["steps"] for path in (directory / "ablation").iterdir()} == {ablation.steps}
    assert ("Quick mode" in (directory / "report.html").read_text("utf-8")) == quick
    assert archsearch.ablate(directory, **options) == ablation
