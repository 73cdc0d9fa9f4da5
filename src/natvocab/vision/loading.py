"""Loading pretrained models, and choosing where and in what precision they run."""

from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from natvocab.errors import InputError
from natvocab.vision.weights import Weights


def load_model(weights: Weights) -> Any:
    return _load(transformers.AutoModel, weights, use_safetensors=True, dtype=torch.float32).eval()


def load_tokenizer(weights: Weights) -> Any:
    return _load(transformers.AutoTokenizer, weights)


def choose_device(name: str | None) -> torch.device:
    """The named device; else a GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(
            f"The device {name!r} cannot be used here. Leave --device out, or give cpu."
        ) from None
    return device


def fastest_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it. Emulated, it is several times slower than float32."""
    if device.type != "cpu":
        return torch.float16
    has = torch.cpu.get_capabilities()
    return torch.bfloat16 if has.get("avx512_bf16") or has.get("amx_bf16") else torch.float32


def _load(loader: Any, weights: Weights, **options: Any) -> Any:
    # Loading a classifier's backbone reports the unused head, which is no news.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(weights.folder, trust_remote_code=False, **options)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"The model {weights.name} cannot be loaded: {str(error).partition(chr(10))[0]}\n"
            "Download it again, or choose another."
        ) from error
