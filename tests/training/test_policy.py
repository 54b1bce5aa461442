from math import inf

import pytest

from archsearch.training.policy import TrainingPolicy

DETECTOR_POLICY = TrainingPolicy(pretrained=True, frozen_stages=1, on_gpu=False, seed=0, is_detector=True)


def compute_total_decay(steps):
    config = DETECTOR_POLICY.get_config(inf, steps)
    return steps * config.learning_rate * config.get_weight_decay(config.learning_rate, 400, is_backbone=False)


def test_a_longer_training_of_a_pretrained_detector_has_a_lower_rate_and_larger_crops():
    short, long = DETECTOR_POLICY.get_config(600), DETECTOR_POLICY.get_config(16 * 600)
    assert (short.crop_size, long.crop_size) == (256, 384)
    assert long.learning_rate == pytest.approx(short.learning_rate / 2)
    assert DETECTOR_POLICY.get_config(60).learning_rate == short.learning_rate


def test_a_longer_training_does_not_decay_the_pretrained_weights_more():
    assert compute_total_decay(12_000) == pytest.approx(compute_total_decay(1200))
