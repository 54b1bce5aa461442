"""Constant tensors that are uploaded once, because a copy from the host would synchronize each step."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor


def get_constant(like: Tensor, create_values: Callable[..., ArrayLike], *arguments: Hashable) -> Tensor:
    """Return `create_values(*arguments)` with the dtype and device of `like`. Callers must not modify it."""
    if like.is_cpu or like.is_meta:  # these need no upload, and tracing must see a new constant
        return like.new_tensor(create_values(*arguments))
    return _upload_values(create_values, arguments, like.dtype, like.device)


@lru_cache(maxsize=4096)
def _upload_values(
    create_values: Callable[..., ArrayLike], arguments: tuple[Any, ...], dtype: torch.dtype, device: torch.device
) -> Tensor:
    with torch.inference_mode(False):  # the cached tensor is also used in training
        return torch.tensor(create_values(*arguments), dtype=dtype, device=device)
