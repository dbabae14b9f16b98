"""Select the CPU or a CUDA GPU, and report a GPU that torch can't use."""

import ctypes
import logging
import os
from functools import cache
from typing import Literal

lazy import torch

from scorer.errors import DeviceError

logger = logging.getLogger(__name__)

MIN_DRIVER_VERSION = 580
"""For CUDA 13, which the default torch wheel is built with."""


@cache
def select_device() -> Literal["cpu", "cuda"]:
    """Return "cuda" if torch can use a GPU, otherwise "cpu".

    Raises `DeviceError` if `CUDA_VISIBLE_DEVICES` assigns an unusable GPU. An unusable GPU that is
    not assigned only logs a warning, so that scoring falls back to the CPU.
    """
    assigned_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if assigned_devices in ("", "-1") or not (assigned_devices or _has_nvidia_driver()):
        return "cpu"
    cause = _find_cuda_error()
    if cause is None:
        return "cuda"
    if assigned_devices:
        raise DeviceError(
            f"CUDA_VISIBLE_DEVICES is {assigned_devices!r}, but torch can't use that GPU. {cause} "
            "To run on the CPU, unset CUDA_VISIBLE_DEVICES."
        )
    logger.warning("An NVIDIA driver is installed, but the CPU is used. %s", cause)
    return "cpu"


def _has_nvidia_driver() -> bool:
    """Return whether the CUDA driver library loads, without the slow import of torch."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _find_cuda_error() -> str | None:
    """Return the error message from running a CUDA kernel, or None on success.

    `torch.cuda.is_available` is insufficient: it is true even for an unsupported GPU.
    """
    if torch.version.cuda is None:
        return f"torch {torch.__version__} is a CPU-only build. Install the default build."
    try:
        torch.ones(1, device="cuda").sum().item()
    except RuntimeError as error:
        return (
            f"CUDA {torch.version.cuda} reports: {str(error).splitlines()[0].rstrip('.')}. "
            f"It needs NVIDIA driver {MIN_DRIVER_VERSION} or later."
        )
    return None
