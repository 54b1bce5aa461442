from math import ceil, log

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archsearch.search.halving import (
    HalvingPlan,
    JobCost,
    Observation,
    combine_scores,
    plan_rungs,
    select_first_rung,
    select_survivors,
)

COSTS = st.builds(JobCost, st.floats(1e-4, 0.1), st.floats(0, 0.1), st.floats(0, 10))
OBSERVATIONS = st.dictionaries(
    st.integers(0, 99), st.builds(Observation, st.floats(-3, 3), st.floats(0, 0.9), st.floats(64, 1280)), min_size=1
)
SAMPLES = st.sampled_from([0, 1000, 8000, 500_000])


@given(st.floats(1, 20_000), COSTS, st.integers(0, 40), st.integers(1, 5000), st.integers(1, 8))
def test_a_plan_fits_its_time_and_halves_its_candidates_down_to_two(seconds, cost, count, image_count, worker_count):
    if plan := plan_rungs(seconds, cost, count, image_count, worker_count):
        overhead = cost.fixed_seconds + plan.image_count * cost.image_seconds
        rungs = zip(plan.candidate_counts, plan.samples, strict=True)
        total = sum(ceil(n / worker_count) * (samples * cost.sample_seconds + overhead) for n, samples in rungs)
        assert total <= seconds * (1 + 1e-9)
        assert plan.candidate_counts[0] <= count and plan.candidate_counts[-1] == 2
        assert plan.candidate_counts[1:] == tuple(ceil(n / 2) for n in plan.candidate_counts[:-1])
        assert 1000 <= plan.samples[0] == min(plan.samples)
        assert min(100, image_count) <= plan.image_count <= image_count


@given(st.floats(1, 5000), COSTS)
def test_more_time_never_gives_fewer_candidates(seconds, cost):
    shorter, longer = (plan_rungs(each, cost, 16, 100) for each in (seconds, 2 * seconds))
    assert not shorter or longer.candidate_counts[0] >= shorter.candidate_counts[0]


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(60, None), (66, HalvingPlan((2,), (1056,), 50)), (260, HalvingPlan((4, 2), (1024, 2080), 50))],
)
def test_a_short_time_gives_fewer_candidates_or_no_plan(seconds, expected):
    assert plan_rungs(seconds, JobCost(1 / 32), 16, 50) == expected


def test_the_startup_of_a_fast_device_limits_its_candidates():
    # 8 candidates are 14 jobs and 112 s of start-up; 9 are 19 jobs, whose 152 s are over 40% of the time.
    assert plan_rungs(324, JobCost(1 / 3000, 0, 8), 16, 100).candidate_counts == (8, 4, 2)


@given(OBSERVATIONS, SAMPLES, st.floats(-5, 5))
def test_a_constant_in_the_prior_shifts_all_scores_equally(observations, samples, constant):
    shifted = {key: Observation(o.prior + constant, o.map50_95, o.input_side) for key, o in observations.items()}
    expected = {key: score + constant for key, score in combine_scores(observations, samples).items()}
    assert combine_scores(shifted, samples) == pytest.approx(expected, abs=1e-9)


@given(OBSERVATIONS, SAMPLES, st.floats(0, 0.1))
def test_a_higher_measured_score_never_lowers_a_candidate_below_another(observations, samples, gain):
    key, own = next(iter(observations.items()))
    before = combine_scores(observations, samples)
    after = combine_scores(observations | {key: Observation(own.prior, own.map50_95 + gain, own.input_side)}, samples)
    assert all(after[key] >= after[other] - 1e-9 for other in observations if before[key] >= before[other])


@pytest.mark.parametrize(("samples", "expected"), [(0, "high prior"), (50_000, "high score")])
def test_the_prior_outweighs_shared_weights_but_not_a_long_training(samples, expected):
    observations = {"high prior": Observation(log(1.3), 0.15, 320), "high score": Observation(0, 0.2, 320)}
    assert select_survivors(combine_scores(observations, samples), 1) == [expected]


@pytest.mark.parametrize(("samples", "expected"), [(1000, "large"), (500_000, "small")])
def test_the_early_lead_of_a_small_input_is_discounted(samples, expected):
    observations = {"small": Observation(0, 0.21, 256), "large": Observation(0, 0.2, 512)}
    assert select_survivors(combine_scores(observations, samples), 1) == [expected]


def test_the_first_rung_has_the_first_seed_the_best_by_prior_the_other_seeds_and_then_the_best_by_score():
    scores = {"seed": 0, "trained": 9, "second": 8, "third": 7, "narrowed": 1}
    priors = {"seed": 0, "trained": 3, "second": 2, "third": 1, "narrowed": 9}
    assert select_first_rung(["seed", "third"], scores, priors, 4) == ["seed", "narrowed", "third", "trained"]
