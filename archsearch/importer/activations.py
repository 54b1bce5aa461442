"""Recognizing an activation by its values, whichever operators a file spells it with."""

import numpy as np

from archsearch.space.network import Activation

SAMPLE_POINTS = np.linspace(-8, 8, 65, dtype=np.float32)
# fmt: off
ELEMENTWISE_OPERATORS = frozenset({
    "Add", "Clip", "Div", "HardSigmoid", "HardSwish", "LeakyRelu", "Max", "Min", "Mish", "Mul", "Relu", "Sigmoid",
    "Softplus", "Sub", "Swish", "Tanh",
})
# fmt: on


def identify_activation(samples: np.ndarray) -> Activation | None:
    """Return the function whose values at `SAMPLE_POINTS` are `samples`, if it is supported."""
    x = SAMPLE_POINTS
    sigmoid, hardsigmoid = 1 / (1 + np.exp(-x)), (x / 6 + 0.5).clip(0, 1)
    expected: dict[Activation, np.ndarray] = {
        "relu": x.clip(0),
        "relu6": x.clip(0, 6),
        "leaky_relu": np.maximum(x, 0.1 * x),
        "silu": x * sigmoid,
        "hardswish": x * hardsigmoid,
        "mish": x * np.tanh(np.logaddexp(x, 0)),
        "sigmoid": sigmoid,
        "hardsigmoid": hardsigmoid,
    }
    return next((name for name, values in expected.items() if np.allclose(samples, values, atol=2e-3)), None)
