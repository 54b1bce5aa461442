from collections import Counter

import optuna
import pytest

from archsearch.errors import SearchError
from archsearch.execution.local import LocalExecutor
from archsearch.latency.predictor import LatencyPredictor
from archsearch.schemas.profile import load_profile
from archsearch.schemas.scores import Score
from archsearch.schemas.trial import Trial
from archsearch.search.input_size import InputSizeSolver
from archsearch.search.pareto import get_pareto_front, select_leading_family
from archsearch.search.sampler import ArchitectureSampler, SearchContext
from archsearch.search.study import Study
from archsearch.space.cost import Limits
from archsearch.space.search_space import load_architecture, load_space
from archsearch.utils.builtin_files import list_builtin_files

SPACE = load_space("underwater").with_networks({})
SOLVER = InputSizeSolver(LatencyPredictor(load_profile("jetson_nano_10w"), 4).predict_cost, 33, SPACE.sizes[::3])


def compute_fake_score(architecture):
    value = architecture.size[0] / 2000 + 0.3 * architecture.neck.spp
    return Score(map50=value, map50_95=value)


def run_fake_search(study_path, subspace, trial_count, score_function=compute_fake_score, space=SPACE, solver=SOLVER):
    study = Study(study_path)
    sampler = ArchitectureSampler(
        study,
        space,
        solver,
        [SearchContext(1, [subspace], [])],
        0,
        lambda proposal_count: proposal_count >= trial_count,
    )
    LocalExecutor(None, on_gpu=False).run_trials(sampler, lambda context: score_function)
    return study


@pytest.fixture(scope="module")
def resumed_study(tmp_path_factory):
    study_path, space = (
        tmp_path_factory.mktemp("study") / "study.db",
        SPACE.select_family("mobilenet_v4").with_full_backbones(),
    )
    for _ in range(2):  # the second search resumes the study
        study = run_fake_search(study_path, space, 24)
    return study_path, study.trials


def test_no_architecture_is_scored_twice_or_above_the_largest_budget_fraction(resumed_study):
    assert len({trial.architecture for trial in resumed_study[1]}) == 48
    assert 33 < max(trial.cost.latency_upper_ms for trial in resumed_study[1]) <= 1.5 * 33


def test_apm_fusion_and_activation_stay_evenly_sampled(resumed_study):
    for path in ("apm", "activation", "neck.fusion.0"):
        counts = Counter(trial.architecture.get_value(path) for trial in resumed_study[1]).values()
        assert len(counts) == 2 and min(counts) >= 20


def test_the_sampler_finds_the_best_of_576_combinations_within_40_trials(tmp_path):
    optimum = {"neck.spp": True, "neck.bottom_up": True, "neck.convolution": "ghost", "neck.width": 80}
    optimum |= {"head.levels": [16, 32], "head.depth": 2, "head.decoupled": True}

    def score_by_matching_options(architecture):
        fraction = sum(architecture.satisfies({path: value}) for path, value in optimum.items()) / len(optimum)
        return Score(map50=fraction, map50_95=fraction)

    for _ in range(2):  # the second search resumes the study
        subspace = SPACE.select_family("mobilenet_v4").with_full_backbones()
        study = run_fake_search(tmp_path / "study.db", subspace, 20, score_by_matching_options)
    assert sum(trial.architecture.satisfies(optimum) for trial in study.trials) >= 3


def test_optuna_opens_the_study_and_finds_the_same_front_within_the_budget(resumed_study):
    study_path, trials = resumed_study
    optuna_front = optuna.load_study(study_name="archsearch", storage=f"sqlite:///{study_path}").best_trials
    front = get_pareto_front([trial for trial in trials if trial.cost.latency_upper_ms <= 33])
    assert {tuple(trial.values) for trial in optuna_front} == {(t.score.map50_95, t.cost.latency_ms) for t in front}


def test_the_search_ends_when_a_small_space_is_exhausted(tmp_path):
    text = list_builtin_files("search_spaces")["plain"].read_text().replace("spp: true", "spp: {one_of: [true, false]}")
    (tmp_path / "two.yaml").write_text(text)
    space = load_space(tmp_path / "two.yaml")
    study = run_fake_search(
        tmp_path / "study.db", space, 100, space=space, solver=InputSizeSolver(SOLVER.predict_cost, 33, ((128, 128),))
    )
    assert sorted(trial.architecture.neck.spp for trial in study.trials) == [False, True]


def test_the_search_continues_until_most_of_the_space_is_sampled(tiny_recipe, tmp_path):
    space = load_space(tiny_recipe.with_name("space.yaml"))
    study = run_fake_search(
        tmp_path / "study.db",
        space.select_family("mobilenet_v4"),
        100,
        space=space,
        solver=InputSizeSolver(SOLVER.predict_cost, 33, ((96, 96),)),
    )
    assert 56 <= len(study.trials) <= 64


def test_a_failed_trial_is_recorded_and_the_search_continues(tmp_path):
    calls = []

    def fail_every_fourth_call(architecture):
        calls.append(architecture)
        return compute_fake_score(architecture) if len(calls) % 4 else 1 / 0

    run_fake_search(tmp_path / "study.db", SPACE.select_family("ghost"), 12, fail_every_fourth_call)
    study = Study(tmp_path / "study.db")
    assert [trial.number for trial in study.trials] == [0, 1, 2, 4, 5, 6, 8, 9, 10]
    assert study.failures == ["ZeroDivisionError: division by zero"] * 3


def test_the_search_reports_the_cause_if_most_trials_fail(tmp_path):
    with pytest.raises(SearchError, match="10 of 10 trials failed, most often with ZeroDivisionError"):
        run_fake_search(tmp_path / "study.db", SPACE.select_family("ghost"), 1000, lambda architecture: 1 / 0)


@pytest.mark.parametrize(("score", "family"), [(0.140, "mobilenet_v4"), (0.100, "mobilenet_v2")])
def test_the_family_with_the_larger_input_is_selected_if_scores_are_close(score, family):
    large = load_architecture("plain").with_size((416, 416))
    small = large.model_copy(update={"size": (256, 256), "backbone": type(large.backbone)(family="mobilenet_v2")})
    trials = [
        Trial(
            number=0,
            round=1,
            architecture=architecture,
            cost=SOLVER.predict_cost(architecture),
            score=Score(map50=s, map50_95=s),
            seconds=1,
        )
        for architecture, s in ((large, score), (small, 0.146))
    ]
    assert select_leading_family(trials, 33) == family


def test_an_architecture_is_sized_to_the_largest_input_that_fits():
    resized = SOLVER.fit_input_size(load_architecture("plain"))
    larger = resized.with_size(SOLVER.sizes[SOLVER.sizes.index(resized.size) + 1])
    assert SOLVER.get_upper_bound_ms(resized) <= 33 < SOLVER.get_upper_bound_ms(larger)


@pytest.mark.parametrize(("key", "limit"), [("macs", 4e8), ("energy_mj", 50)])
def test_a_limit_holds_for_budget_fractions_above_one(key, limit):
    nano = load_profile("jetson_nano_10w")
    five_watt_profile = nano.model_copy(update={"costs_mj": {name: 5 * ms for name, ms in nano.costs_ms.items()}})
    solver = InputSizeSolver(
        LatencyPredictor(five_watt_profile, 4).predict_cost, 33, SPACE.sizes, Limits(**{key: limit})
    )
    assert (
        0.7 * limit
        < getattr(solver.predict_cost(solver.fit_input_size(load_architecture("plain"), budget_fraction=1.5)), key)
        <= limit
    )
