"""Selecting a GPU that fails in each known way, on a stand-in for CUDA."""

from contextlib import nullcontext

import pytest
import torch

from archsearch.errors import InputError, TrainingError
from archsearch.models import device
from archsearch.models.device import ComputeDevice

select_device = device.select_device.__wrapped__
run_test_layers = device._run_test_layers


@pytest.fixture
def install_gpu(monkeypatch):
    def install(name, capability, run_layers=lambda dtype: torch.ones(1)):
        functions = {"is_available": True, "device_count": 1, "get_device_name": name, "device": nullcontext()}
        functions |= {"get_device_capability": capability, "is_bf16_supported": capability >= (8, 0)}
        for function, value in functions.items():
            monkeypatch.setattr(torch.cuda, function, lambda *_, value=value, **__: value)
        monkeypatch.setattr(device, "_run_test_layers", lambda _, dtype: run_layers(dtype))

    return install


@pytest.mark.parametrize(
    ("name", "capability", "expected"),
    [
        ("NVIDIA GeForce RTX 3060", (8, 6), torch.bfloat16),
        ("Tesla T4", (7, 5), torch.float16),
        ("NVIDIA GeForce GTX 1660 Ti", (7, 5), torch.float32),
        ("NVIDIA T1000 8GB", (7, 5), torch.float32),
        ("NVIDIA GeForce GTX 1080", (6, 1), torch.float32),
    ],
)
def test_a_gpu_without_tensor_cores_trains_in_fp32(install_gpu, name, capability, expected):
    install_gpu(name, capability)
    assert select_device().dtype == expected and torch.backends.cudnn.depthwise_kernel == "native"


def test_a_gpu_whose_fp16_is_not_finite_trains_in_fp32(install_gpu):
    install_gpu("Tesla T4", (7, 5), lambda dtype: torch.tensor([1 if dtype == torch.float32 else torch.nan]).float())
    assert select_device().dtype == torch.float32 and "wrong result" in select_device().notes[0]


def test_sound_16_bit_arithmetic_passes_the_check():
    actual, expected = (run_test_layers(torch.device("cpu"), dtype) for dtype in (torch.bfloat16, torch.float32))
    assert 0 < (actual - expected).abs().max() < 0.05


def test_a_gpu_without_kernels_is_an_error_that_names_the_remedy(install_gpu):
    def raise_error(dtype):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it")

    install_gpu("Tesla V100", (7, 0), raise_error)
    with pytest.raises(InputError, match=r"Tesla V100, of compute capability 7\.0 .*no kernel image.* --device cpu$"):
        select_device()


def test_an_nvidia_gpu_that_torch_cannot_use_is_reported_unless_the_cpu_is_chosen(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA GeForce RTX 2060, 470.256.02'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "RTX 2060 (driver 470.256.02)" in select_device().notes[0] and not select_device("cpu").notes


def test_a_batch_is_halved_until_it_fits_in_memory():
    def run_batch(batch_size, max_size):
        if batch_size > max_size:
            raise torch.OutOfMemoryError
        return batch_size

    cpu = ComputeDevice(torch.device("cpu"), torch.float32)
    assert cpu.retry_with_smaller_batches(lambda size: run_batch(size, 5), 32) == 4
    with pytest.raises(TrainingError, match="out of memory even at batch size 1"):
        cpu.retry_with_smaller_batches(lambda size: run_batch(size, 0), 32)
