"""Loading pretrained models, and turning patches into features by the same steps on a GPU and on the CPU."""

import math
import shutil
import sysconfig
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch.nn import functional

from natvocab.errors import InputError
from natvocab.vision import INPUT_SIZE
from natvocab.vision.features import HUES, SATURATIONS
from natvocab.vision.patches import Patches
from natvocab.vision.weights import Weights

# A CPU is fastest while a batch's activations fit in its caches.
_CPU_BATCH, _GPU_BATCH = 8, 256
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_COLOUR_GRID = 32


class Network:
    def __init__(self, weights: Weights, device: str | None = None) -> None:
        self._weights = weights
        self.device = choose_device(device)
        self.dtype = fastest_dtype(self.device)
        self._on_gpu = self.device.type == "cuda"
        self.batch_size = _GPU_BATCH if self._on_gpu else _CPU_BATCH
        self._model = load_model(weights).to(self.device, self.dtype, memory_format=torch.channels_last)
        settings = _IMAGENET | weights.settings("preprocessor_config.json")
        self._mean, self._deviation = (
            torch.tensor(settings[key], device=self.device).view(-1, 1, 1) for key in _IMAGENET
        )
        self._describe: Callable[[torch.Tensor], torch.Tensor] = self._features
        self._is_compiled = False
        try:
            self.start([np.zeros((1, INPUT_SIZE, INPUT_SIZE, 3), np.uint8)])()
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"The model {weights.name} cannot describe patches of {INPUT_SIZE} pixels: {error}\n"
                "Use one of the SigLIP, CLIP, DINOv2, ViT, ResNet or ConvNeXt families."
            ) from error

    @cached_property
    def can_compile(self) -> bool:
        """Compiled kernels need a GPU from Volta on, Triton, a C compiler and Python's headers."""
        return bool(
            self._on_gpu
            and torch.cuda.get_device_capability(self.device) >= (7, 0)
            and find_spec("triton")
            and (shutil.which("gcc") or shutil.which("clang"))
            and Path(sysconfig.get_path("include"), "Python.h").is_file()
        )

    def compile(self) -> None:
        """Fuse the steps into fewer kernels. The next batch waits up to a minute for that."""
        if not self._is_compiled:
            self._describe, self._is_compiled = torch.compile(self._features, dynamic=False), True

    def start(self, stacks: Sequence[Patches]) -> Callable[[], NDArray[np.float16]]:
        """Begin on at most `batch_size` patches of one size. Calling the result waits for their features.

        Nothing here waits for a GPU, which so works on one batch while the next is put together.
        """
        count = sum(map(len, stacks))
        rows = self.batch_size if self._is_compiled else count  # another shape would be compiled anew
        staged = torch.empty((rows, *stacks[0].shape[1:]), dtype=torch.uint8, pin_memory=self._on_gpu)
        np.concatenate(stacks, out=staged.numpy()[:count])
        with torch.inference_mode():
            features = self._describe(staged.to(self.device, non_blocking=True))[:count]
        if not self._on_gpu:
            return lambda: np.asarray(features.cpu().numpy())
        arriving = features.to("cpu", non_blocking=True)
        arrived = torch.cuda.current_stream(self.device).record_event()

        def wait() -> NDArray[np.float16]:
            arrived.synchronize()
            return np.array(arriving.numpy())

        return wait

    def layers(self, inputs: torch.Tensor) -> list[torch.Tensor]:
        """The model alone: its last layer and the one before, for normalised pixels."""
        if self._weights.reads_text:
            output = self._model.get_image_features(inputs)
            return [output.pooler_output, output.last_hidden_state.mean(1)]
        output = self._model(inputs, output_hidden_states=True)
        before = output.hidden_states[-2]
        if before.dim() == 4:
            return [output.pooler_output.flatten(1), before.mean((2, 3))]
        return [output.last_hidden_state[:, 0], self._model.layernorm(before[:, 0])]

    def read(self, texts: Sequence[str]) -> NDArray[np.float16]:
        """An image-text model's vectors of a batch of texts."""
        # SigLIP was trained on padded texts with no mask, and CLIP never looks past a text's end.
        length = self._model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(list(texts), padding="max_length", truncation=True, max_length=length)
        with torch.inference_mode():
            output = self._model.get_text_features(torch.tensor(tokens["input_ids"], device=self.device))
        return np.asarray(output.pooler_output.half().cpu().numpy())

    @cached_property
    def _tokenizer(self) -> Any:
        return _load(transformers.PreTrainedTokenizerFast, self._weights)  # needs no sentencepiece

    def _features(self, patches: torch.Tensor) -> torch.Tensor:
        pixels = patches.permute(0, 3, 1, 2) / 255
        inputs = ((_enlarged(pixels) - self._mean) / self._deviation).to(self.dtype)
        return torch.cat([part.half() for part in (*self.layers(inputs), colour_histograms(pixels))], dim=1)


def _enlarged(pixels: torch.Tensor) -> torch.Tensor:
    """Pillow's bicubic resize as two matrix products, which suit a GPU better than pixel by pixel."""
    side = pixels.shape[-1]
    if side == INPUT_SIZE:
        return pixels
    identity = torch.eye(side, device=pixels.device)[None, None]
    stretch = functional.interpolate(identity, (side, INPUT_SIZE), mode="bicubic", antialias=True)[0, 0]
    return ((pixels @ stretch).mT @ stretch).mT.clamp(0, 1)


def colour_histograms(pixels: torch.Tensor) -> torch.Tensor:
    """The square root of each patch's histogram of hue and saturation, in which the centre counts most.

    Self-supervised networks are trained to ignore colour, which is often all that tells two kinds apart.
    `pixels` are N, RGB, H, W in 0 to 1.
    """
    coarse = functional.adaptive_avg_pool2d(pixels, _COLOUR_GRID).flatten(2)
    red, green, blue = coarse.unbind(1)
    hue = torch.atan2(math.sqrt(3) * (green - blue), 2 * red - green - blue) / math.tau
    saturation = 1 - (coarse.amin(1) + 1e-3) / (coarse.amax(1) + 1e-3)

    # A pixel is shared between its two nearest bins, so that a small change of colour is a small change.
    hue_steps = hue[..., None] * HUES - torch.arange(HUES, device=pixels.device)
    in_hue = (1 - ((hue_steps + HUES / 2) % HUES - HUES / 2).abs()).relu()
    level = (saturation * SATURATIONS - 0.5).clamp(0, SATURATIONS - 1)
    in_saturation = (1 - (level[..., None] - torch.arange(SATURATIONS, device=pixels.device)).abs()).relu()

    offsets = torch.linspace(-1, 1, _COLOUR_GRID, device=pixels.device).square()
    weights = torch.softmax(-2 * (offsets[:, None] + offsets).flatten(), 0)
    return (in_hue.mT @ (in_saturation * weights[:, None])).flatten(1).sqrt()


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
    # Loading a classifier's backbone reports the unused head, which is expected.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(weights.folder, trust_remote_code=False, **options)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"The model {weights.name} cannot be loaded: {str(error).partition(chr(10))[0]}\n"
            "Download it again, or choose another."
        ) from error
