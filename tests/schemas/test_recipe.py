import json
from pathlib import Path

import jsonschema
import pytest
import yaml

import archsearch
from archsearch import InputError
from archsearch.latency.predictor import LatencyPredictor
from archsearch.schemas.profile import load_profile
from archsearch.schemas.recipe import load_recipe
from archsearch.search.candidates import select_candidates
from archsearch.search.input_size import InputSizeSolver
from archsearch.space.search_space import load_architecture, load_space
from archsearch.utils.builtin_files import list_builtin_files
from archsearch.utils.units import parse_budget_ms, parse_duration


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("30 min", 1800), ("1.5H", 5400), ("1h30m", 5400)])
def test_durations_are_parsed_to_seconds(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(("text", "expected_ms"), [("33ms", 33), ("7.5 MS", 7.5), ("25fps", 32)])
def test_a_budget_in_fps_reserves_a_fifth_of_the_frame_time(text, expected_ms):
    assert parse_budget_ms(text) == expected_ms


def test_paths_are_relative_to_the_recipe_and_settings_to_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "my.yaml").write_text("profile: jetson_nano_10w\nbudget: 9ms\ndata: dives\nweights: here")
    monkeypatch.chdir(tmp_path.parent)
    recipe = load_recipe(tmp_path / "my.yaml", {"weights": "there", "finalists.best.neck.spp": True})
    assert (recipe.data, recipe.weights) == (tmp_path / "dives", tmp_path.parent / "there")
    assert recipe.finalists == {"best": {"neck.spp": True}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_loads_unchanged(tmp_path, encoding):
    (tmp_path / "my.yaml").write_text(list_builtin_files("recipes")["jetson_10w"].read_text(), encoding, newline="\r\n")
    assert load_recipe(tmp_path / "my.yaml", {}) == load_recipe("jetson_10w", {})


def test_init_writes_a_recipe_that_matches_its_schema_and_overwrites_nothing(tmp_path):
    recipe, space, schema, _ = archsearch.init(out=tmp_path)
    assert load_recipe(recipe, {}).space == str(space)
    jsonschema.validate(yaml.safe_load(recipe.read_text()), json.loads(schema.read_text()))
    recipe.write_text("edited")
    with pytest.raises(InputError, match="exists already"):
        archsearch.init(out=tmp_path)
    assert recipe.read_text() == "edited"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"budgt": "33ms"}, 'unknown key "budgt"; did you mean "budget"'),
        ({"budget": 33}, 'budget: "33" needs a unit, such as 33ms or 30fps'),
        ({"shares": {"bset": 2}}, 'shares: "bset" is not a finalist; use one of best'),
        ({"shares": {"best": 0}}, "shares.best: .* greater than 0"),
        ({"time": "0m"}, "time: .* greater than 0"),
        ({"profile": "jetson"}, "no such file; the built-in hardware profiles are"),
        ({"data": "nowhere"}, "nowhere: no such file or directory"),
        ({"budget": "1ms"}, r"nothing fits 1 ms; the fastest .* needs \d"),
        ({"limits": {"parameters": "1k"}}, r"limits: nothing fits .* parameters [\d,]+\. Raise the limits"),
        ({"limits": {"macs": "lots"}}, "limits.macs: .* such as 900k"),
        ({"limits": {"energy_mj": 90}}, "has no energy"),
        ({"profile": {"runtime": "onnx"}}, "profile.runtime: .*onnxruntime"),
        ({"classes": {"drop": ["whale"]}}, '"whale" is not in'),
        ({"finalists": {"best": {"neck.ssp": True}}}, "finalists.best: neck.ssp: no architecture"),
        ({"finalists": {"../up": {}}}, "used as a directory name"),
        ({"steps": 100}, "give both, or neither"),
        ({"targets": {"tight": {"profile": "v100", "budget": "0.001ms"}}}, "nothing fits 0.001 ms"),
        ({"targets": {"../up": {"profile": "v100", "budget": "2ms"}}}, "used as a directory name"),
        ({"ray": "ray://127.0.0.1:1"}, "should be local, auto or HOST:PORT"),
        ({"weights": "nowhere"}, "is not a directory"),
        ({"weights": Path(__file__).parent}, "no ImageNet weights: .* --set pretrained=false"),
    ],
)
def test_an_invalid_recipe_is_rejected_before_anything_is_written(scenes, tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        archsearch.run("jetson_10w", out=tmp_path / "run", **{"data": scenes, **keys})
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", list_builtin_files("recipes"))
def test_every_finalist_of_a_builtin_recipe_can_fit_its_budget(name):
    recipe = load_recipe(name, {})
    profile = load_profile(recipe.profile if isinstance(recipe.profile, str) else "cpu_onnxruntime")
    space = load_space(recipe.space).with_networks({})
    solver = InputSizeSolver(LatencyPredictor(profile, 4).predict_cost, parse_budget_ms(recipe.budget), space.sizes)
    assert select_candidates(space, recipe.finalists, load_architecture(recipe.baseline), solver).notes == ()
