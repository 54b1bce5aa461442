"""Selects the device and dtype for training and evaluation, and tunes the process for CPU training."""

import ctypes
import os
import platform
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch.nn import functional as F

from archsearch.errors import DeviceMemoryError, DeviceUnavailableError, InputError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # mallopt parameters, from glibc's malloc.h
# Turing cards that are reported to give NaN in fp16, and gain little from it.
_GPUS_WITHOUT_TENSOR_CORES = re.compile(r"GTX 16|\bT(400|5[05]0|600|1000|1200|2000)\b|\bMX[45]50\b")
_INSTALLATION_ADVICE = "Install a build of torch for this GPU and driver, from https://pytorch.org/get-started/locally"


@dataclass(frozen=True)
class ComputeDevice:
    device: torch.device
    dtype: torch.dtype  # for autocast
    notes: tuple[str, ...] = ()  # for the user, at the start of a command

    @property
    def is_gpu(self) -> bool:
        """Whether it is a CUDA GPU. MPS shares the host's memory, so it keeps the CPU's batch sizes."""
        return self.device.type == "cuda"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def to_tensor(self, images: np.ndarray) -> torch.Tensor:
        """Convert uint8 `images` (B, H, W, 3) to float32 (B, 3, H, W) in [0, 1], in channels-last memory format."""
        return torch.from_numpy(images).to(self.device).permute(0, 3, 1, 2).float().div_(255)

    def retry_with_smaller_batches[T](self, function: Callable[[int], T], batch_size: int) -> T:
        """Return `function(batch_size)`, halving the size after each out-of-memory error."""
        while batch_size:
            with suppress(torch.OutOfMemoryError):
                return function(batch_size)
            batch_size //= 2
        raise DeviceMemoryError(str(self))

    def __str__(self) -> str:
        name = f"{torch.get_num_threads()} CPU threads" if self.device.type == "cpu" else "Apple MPS"
        name = torch.cuda.get_device_name(self.device) if self.is_gpu else name
        return f"{name}, {str(self.dtype).removeprefix('torch.')}"


def _describe_unused_gpu() -> tuple[str, ...]:
    """Return a note if the NVIDIA driver lists a GPU, unless the user has hidden all of them."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return ()
    try:
        command = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        name, driver = subprocess.check_output(command, text=True, timeout=10).splitlines()[0].rsplit(", ", 1)
    except (OSError, subprocess.SubprocessError, IndexError, ValueError):
        return ()
    cause = f"needs a driver for CUDA {torch.version.cuda}" if torch.version.cuda else "is built without CUDA"
    return (
        f"Training runs on the CPU, because torch {torch.__version__} cannot use the {name} (driver {driver}): it "
        f"{cause}. {_INSTALLATION_ADVICE}.",
    )


def _run_test_layers(device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    generator = torch.Generator().manual_seed(0)
    images, weight = (torch.randn(shape, generator=generator).to(device) for shape in ((2, 32, 32, 32), (32, 32, 3, 3)))
    with ComputeDevice(device, dtype).autocast():
        outputs = F.conv2d(images.contiguous(memory_format=torch.channels_last), weight / 17)
        return F.batch_norm(outputs, None, None, training=True).float().cpu()


def _select_cuda_dtype(device: torch.device) -> ComputeDevice:
    """Use 16 bits only where they are fast and give the result of fp32."""
    name, capability = torch.cuda.get_device_name(device), torch.cuda.get_device_capability(device)
    try:
        expected = _run_test_layers(device, torch.float32)
    except RuntimeError as error:
        raise DeviceUnavailableError(
            f"device: torch {torch.__version__} cannot run on the {name}, of compute capability "
            f"{capability[0]}.{capability[1]} ({str(error).partition(chr(10))[0]:.200}). {_INSTALLATION_ADVICE}, or "
            "give --device cpu"
        ) from None
    if capability < (7, 0) or _GPUS_WITHOUT_TENSOR_CORES.search(name):
        return ComputeDevice(device, torch.float32)
    dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    with suppress(RuntimeError):
        if torch.allclose(_run_test_layers(device, dtype), expected, atol=0.1):
            return ComputeDevice(device, dtype)
    return ComputeDevice(device, torch.float32, (f"The {name} gave a wrong result in {dtype}, so it trains in fp32.",))


@cache
def select_device(name: str | None = None) -> ComputeDevice:
    """`name` is `cpu`, `cuda`, `cuda:N` or `mps`; by default CUDA if it is available, or else the CPU."""
    notes = () if name or torch.cuda.is_available() else _describe_unused_gpu()
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    cuda_names = [f"cuda:{index}" for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
    available = ["cpu", *cuda_names, *["mps"] * torch.backends.mps.is_available()]
    if ("cuda:0" if name == "cuda" else name) not in available:
        raise InputError(
            f"device: {name} is not available to torch {torch.__version__} on this machine; "
            f"use {' or '.join(available)}, or omit --device"
        )
    device = torch.device(name)
    if device.type == "cuda":
        # In fp16, NCHW depthwise convolutions would otherwise use cuDNN too; see `ConvUnit`. torch 2.11 ignores this.
        torch.backends.cudnn.depthwise_kernel = "native"
        with torch.cuda.device(device):
            return _select_cuda_dtype(device)
    if device.type == "mps":
        return ComputeDevice(device, torch.float32)
    # A supernet uses thousands of tensor shapes, and oneDNN caches only 1024 compiled kernels by default.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "8192")
    if platform.libc_ver()[0] == "glibc":
        # By default malloc calls mmap for each large tensor, which repeats its page faults on every step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    return ComputeDevice(device, torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32, notes)
