"""The prior's features, and the proposals that maximize it."""

import random
from math import log

import numpy as np
import pytest

from archsearch.data.dataset import ImageRecord
from archsearch.latency.predictor import LatencyPredictor
from archsearch.schemas.profile import load_profile
from archsearch.search.input_size import InputSizeSolver
from archsearch.search.prior import COEFFICIENTS, AccuracyPrior
from archsearch.search.proposals import propose_architectures
from archsearch.space.search_space import load_architecture, load_space

PREDICT_COST = LatencyPredictor(load_profile("jetson_nano_10w"), 4).predict_cost
SPACE = load_space("underwater").with_networks({})
# Its boxes have sides of 20 and 80 pixels, and of 10 and 40 in an input of 320×320.
IMAGE = ImageRecord("a.jpg", (480, 640), np.array([[0.0, 0, 10, 40], [0, 0, 80, 80]]), np.zeros(2), np.zeros(2))


def test_box_features_are_in_pixels_of_the_letterboxed_input():
    prior = AccuracyPrior([IMAGE], ["mobilenet_v4"], PREDICT_COST, {"log_box_side": 2, "small_box_fraction": -1})
    architecture = load_architecture("plain").with_size((320, 320))
    at_equal_samples = prior.predict_score(architecture) - prior.predict_speed_effect(architecture)
    assert at_equal_samples == pytest.approx(2 * log(20) - 0.5)


def test_more_macs_per_pixel_cost_training_samples_and_a_larger_input_does_not():
    prior, plain = AccuracyPrior([IMAGE], [], PREDICT_COST), load_architecture("plain")
    wider = plain.model_copy(update={"neck": plain.neck.model_copy(update={"width": 128})})
    assert prior.predict_speed_effect(wider) < prior.predict_speed_effect(plain) - 0.01
    assert prior.predict_speed_effect(plain.with_size((960, 960))) == pytest.approx(prior.predict_speed_effect(plain))


def test_every_coefficient_names_a_feature_of_the_builtin_spaces():
    prior = AccuracyPrior([IMAGE], [], lambda architecture: PREDICT_COST(load_architecture("plain")))
    assert COEFFICIENTS.keys() <= {
        name for each in SPACE.covering_architectures for name in prior.compute_features(each)
    }


def test_proposals_fit_the_budget_and_reach_the_optimum_of_the_full_and_the_narrowed_space():
    def predict_score(architecture):
        return architecture.neck.bottom_up + architecture.head.decoupled - architecture.stages[2].depth / 10

    solver, branch = InputSizeSolver(PREDICT_COST, 33, ((128, 128),)), SPACE.select_family("mobilenet_v4")
    spaces, start = [branch.with_full_backbones(), branch.with_full_backbones(2)], load_architecture("plain")
    proposals = propose_architectures(spaces, start, solver, predict_score, 100, random.Random(0))
    assert [predict_score(architecture) for architecture in proposals[:2]] == pytest.approx([1.4, 1.8])
    assert len(set(proposals)) == len(proposals) > 4
    assert all(SPACE.contains(each) and solver.get_upper_bound_ms(each) <= 33 for each in proposals)
