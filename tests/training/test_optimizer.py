import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from archsearch.models.device import ComputeDevice
from archsearch.models.supernet import Supernet
from archsearch.space.search_space import load_architecture
from archsearch.training.config import TrainingConfig
from archsearch.training.hooks import ProcessGroup
from archsearch.training.muon import Muon, orthogonalize_matrices
from archsearch.training.optimizer import Optimizer

CPU = ComputeDevice(torch.device("cpu"), torch.float32)


@given(
    rank=st.integers(2, 24), extra_size=st.integers(8, 40), is_tall=st.booleans(), scale=st.sampled_from([1e-6, 1, 1e6])
)
def test_orthogonalization_keeps_singular_vectors_and_moves_singular_values_to_one(rank, extra_size, is_tall, scale):
    torch.manual_seed(0)
    matrices = torch.randn(2, *((rank + extra_size, rank) if is_tall else (rank, rank + extra_size))) * scale
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    singular_values = left.mT @ orthogonalize_matrices(matrices, torch.float32) @ right.mT
    torch.testing.assert_close(singular_values, torch.eye(rank).expand(2, -1, -1), rtol=0.35, atol=1e-3)


def test_a_zero_gradient_gives_a_zero_update():
    assert not orthogonalize_matrices(torch.zeros(1, 8, 16), torch.bfloat16).any()


def test_muon_updates_a_convolution_like_torch_muon_updates_the_flattened_matrix():
    torch.manual_seed(0)
    initial_weight, group = torch.randn(16, 8, 3, 3), {"lr": 0.01, "weight_decay": 0.1}
    kernel, matrix = initial_weight.clone().requires_grad_(), initial_weight.flatten(1).clone().requires_grad_()
    optimizer = Muon([{"params": [kernel], **group, "lr": torch.tensor(0.01)}], torch.float32)
    torch_optimizer = torch.optim.Muon([matrix], adjust_lr_fn="match_rms_adamw", **group)
    for gradient in torch.randn(3, *initial_weight.shape):
        kernel.grad, matrix.grad = gradient.clone(), gradient.flatten(1).clone()
        optimizer.step(), torch_optimizer.step()
    assert (kernel.flatten(1) - matrix).norm() < 0.05 * (initial_weight.flatten(1) - matrix).norm()


def run_optimizer_step(config, scale=1, state=None):
    """Return the optimizer after one step, and each convolution weight's update norm relative to its norm."""
    architecture = load_architecture("plain")
    supernet = Supernet([architecture], 1, CPU.device)
    supernet.extract_subnet(architecture)
    initial_weights = {
        name: weight.mul_(scale).clone() for name, weight in supernet.weights.items() if name.endswith("conv.weight")
    }
    optimizer = Optimizer(supernet.weights, config, CPU, ProcessGroup(), 448)
    optimizer.load_state_dict(state or {})
    torch.manual_seed(0)
    for name in initial_weights:
        supernet.weights[name].grad = torch.randn_like(initial_weights[name])
    assert optimizer.step(optimizer.get_rates(0, 0.1))
    return optimizer, {
        name: ((supernet.weights[name] - initial).norm() / initial.norm()).item()
        for name, initial in initial_weights.items()
    }


def test_the_relative_backbone_update_is_independent_of_the_weight_scale():
    small, large = (run_optimizer_step(TrainingConfig(), scale)[1]["stage2_1.body.0.conv.weight"] for scale in (1, 5))
    assert large == pytest.approx(small, rel=0.01) and small > 0.005


def test_muon_resumes_from_a_checkpoint_with_only_adam_moments():
    state = run_optimizer_step(TrainingConfig(uses_muon=False))[0].state_dict()
    optimizer, name = run_optimizer_step(TrainingConfig(), state=state)[0], "weight/head8_0_dense3.conv.weight"
    assert 0 < (optimizer.state_dict()[name] - state[name]).abs().max() < 0.02


def test_regularization_increases_only_for_small_datasets():
    config, unregularized = TrainingConfig(batch_size=16), TrainingConfig(is_regularized=False)
    assert config.get_weight_decay(5e-3, 448, is_backbone=False) == pytest.approx(0.255, abs=0.001)
    assert config.get_weight_decay(5e-4, 448, is_backbone=True) == pytest.approx(1.02, abs=0.001)
    assert (
        config.get_weight_decay(5e-4, 50_000, is_backbone=True)
        == unregularized.get_weight_decay(5e-4, 448, is_backbone=True)
        == 0.05
    )
    rotations = [config.get_augmentation(step, 160).max_rotation_degrees for step in (0, 200, 500, 800, 9999)]
    assert rotations == [0, 0, 7.5, 15, 15]
    assert config.get_augmentation(9999, 50_000) == unregularized.get_augmentation(9999, 160) == config.augmentation
