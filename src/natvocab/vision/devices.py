"""Which device runs a network, and what it can do."""

import logging
import shutil
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import torch

from natvocab.errors import InputError

CPU = torch.device("cpu")
log = logging.getLogger("natvocab.vision")


def choose_device(name: str | None) -> torch.device:
    """The named device; else a GPU if there is one that works."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        # Torch lists a GPU that it has no kernels for, or that another program holds, so run something.
        torch.ones(1, device=device).exp().cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        return in_place_of(name, error)
    return device


def in_place_of(name: str | None, error: Exception) -> torch.device:
    """The CPU, for a device that failed, unless that one was asked for by `name`."""
    if name:
        raise InputError(
            f"The device {name!r} cannot be used here: {cause_of(error)}\nLeave --device out, or give cpu."
        ) from error
    log.warning("The GPU cannot be used, so the CPU does the work, far more slowly: %s", cause_of(error))
    return CPU


def cause_of(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it. Emulated, it is several times slower than float32."""
    if device.type != "cpu":
        return torch.float16
    has = torch.cpu.get_capabilities()
    return torch.bfloat16 if has.get("avx512_bf16") or has.get("amx_bf16") else torch.float32


def can_compile(device: torch.device) -> bool:
    """Compiled kernels need a GPU from Volta on, Triton, a C compiler and Python's headers."""
    return bool(
        device.type == "cuda"
        and torch.cuda.get_device_capability(device) >= (7, 0)
        and find_spec("triton")
        and (shutil.which("gcc") or shutil.which("clang"))
        and Path(sysconfig.get_path("include"), "Python.h").is_file()
    )
