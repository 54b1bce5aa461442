import numpy as np
import pytest

from archsearch.report.effects import estimate_choice_effects
from archsearch.storage.trial_table import TrialRow


def generate_rows(count):
    """SPP adds 2 points of mAP and Mish none, but Mish occurs mostly in slow trials, which score higher."""
    rng = np.random.default_rng(0)
    for number in range(count):
        latency_ms, has_spp = rng.uniform(10, 50), rng.random() < 0.5
        choices = {
            "size": "64x64",
            "activation": "mish" if rng.random() < latency_ms / 50 else "relu6",
            "neck.spp": "on" if has_spp else "off",
        }
        score = 0.1 * np.log(latency_ms) + 0.02 * has_spp + rng.normal(0, 0.005)
        yield TrialRow(
            number, "ghost", 1, score, score, latency_ms, 1.2 * latency_ms, 1, 1, False, True, False, choices
        )


def test_the_effect_of_a_choice_is_separated_from_that_of_latency():
    mish, spp = estimate_choice_effects(list(generate_rows(200)))
    assert (mish.option, mish.within_noise, spp.option, spp.within_noise) == ("mish", True, "on", False)
    assert spp.change == pytest.approx(0.02, abs=spp.margin)
    assert spp.margin == pytest.approx(1.97 * 0.005 * np.sqrt(4 / 200), rel=0.15)


@pytest.mark.parametrize("count", [0, 12])
def test_too_few_trials_give_no_estimates(count):
    assert estimate_choice_effects(list(generate_rows(count))) == []
