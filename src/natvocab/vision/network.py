"""Loading pretrained models, and turning patches into features by the same steps on a GPU and on the CPU."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch.nn import functional

from natvocab.errors import InputError, NatvocabError
from natvocab.vision import INPUT_SIZE, devices
from natvocab.vision.devices import cause_of, log
from natvocab.vision.features import HUES, SATURATIONS
from natvocab.vision.patches import Patches
from natvocab.vision.weights import Weights

Waiting = Callable[[], NDArray[np.float16]]

# A CPU is fastest while a batch's activations fit in its caches.
_CPU_BATCH, _GPU_BATCH = 8, 256
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_COLOUR_GRID = 32
_JOINERS = str.maketrans("-_/", "   ")  # SigLIP's tokenizer deletes these, and so would run words together


class Network:
    """A batch that fails is tried again: uncompiled, smaller, or on the CPU if no `device` was named."""

    def __init__(self, weights: Weights, device: str | None = None) -> None:
        self._weights, self._asked_for = weights, device
        self._compiled: Callable[[torch.Tensor], torch.Tensor] | None
        self._changes = 0  # of how batches are run
        try:
            self._move_to(devices.choose_device(device))
        except RuntimeError as error:  # such as a GPU too full for the weights
            self._move_to(devices.in_place_of(device, error))
        try:
            self.start([np.zeros((1, INPUT_SIZE, INPUT_SIZE, 3), np.uint8)])()
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"The model {weights.name} cannot describe patches of {INPUT_SIZE} pixels: {error}\n"
                "Use one of the SigLIP, CLIP, DINOv2, ViT, ResNet or ConvNeXt families."
            ) from error

    def compile(self) -> None:
        """Fuse the steps into fewer kernels. The next batch waits up to a minute for that."""
        if self._compiled is None:
            self._compiled = torch.compile(self._features, dynamic=False)

    def start(self, stacks: Sequence[Patches]) -> Waiting:
        """Begin on patches of one size, best `batch_size` of them. Calling the result waits for the features.

        Nothing here waits for a GPU, which so works on one batch while the next is put together.
        """
        while sum(map(len, stacks)) <= self.batch_size:
            try:
                return self._or_again(self._launch(stacks), stacks)
            except Exception as error:
                if not self._recover(error):
                    raise
        patches = np.concatenate(stacks)
        parts = np.split(patches, range(self.batch_size, len(patches), self.batch_size))
        waits = [self.start([part]) for part in parts]
        return lambda: np.concatenate([wait() for wait in waits])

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
        words = [text.translate(_JOINERS) for text in texts]
        tokens = self._tokenizer(words, padding="max_length", truncation=True, max_length=length)
        while True:
            try:
                with torch.inference_mode():
                    batches = torch.tensor(tokens["input_ids"], device=self.device).split(4 * self.batch_size)
                    vectors = [self._model.get_text_features(batch).pooler_output for batch in batches]
                return np.asarray(torch.cat(vectors).half().cpu().numpy())
            except RuntimeError as error:
                if not self._recover(error):
                    raise

    def _move_to(self, device: torch.device) -> None:
        """The weights are read anew, since a GPU that has failed cannot give them back."""
        self.device, self.dtype = device, devices.fastest_dtype(device)
        self.batch_size = _GPU_BATCH if device.type == "cuda" else _CPU_BATCH
        self.can_compile = devices.can_compile(device)
        self._compiled = None
        self._model = load_model(self._weights).to(device, self.dtype, memory_format=torch.channels_last)
        settings = _IMAGENET | self._weights.settings("preprocessor_config.json")
        self._mean, self._deviation = (
            torch.tensor(settings[key], device=device).view(-1, 1, 1) for key in _IMAGENET
        )

    def _launch(self, stacks: Sequence[Patches]) -> Waiting:
        on_gpu, count = self.device.type == "cuda", sum(map(len, stacks))
        rows = self.batch_size if self._compiled else count  # another shape would be compiled anew
        staged = torch.empty((rows, *stacks[0].shape[1:]), dtype=torch.uint8, pin_memory=on_gpu)
        np.concatenate(stacks, out=staged.numpy()[:count])
        with torch.inference_mode():
            features = (self._compiled or self._features)(staged.to(self.device, non_blocking=True))[:count]
        if not on_gpu:
            return lambda: np.asarray(features.cpu().numpy())
        arriving = features.to("cpu", non_blocking=True)
        arrived = torch.cuda.current_stream(self.device).record_event()

        def wait() -> NDArray[np.float16]:
            arrived.synchronize()
            return np.array(arriving.numpy())

        return wait

    def _or_again(self, wait: Waiting, stacks: Sequence[Patches]) -> Waiting:
        """A GPU reports some failures only when it is waited for, and then for every batch on its way."""
        changes = self._changes

        def patiently() -> NDArray[np.float16]:
            try:
                return wait()
            except RuntimeError as error:
                if changes == self._changes and not self._recover(error):
                    raise
                return self.start(stacks)()

        return patiently

    def _recover(self, error: Exception) -> bool:
        """Change how batches are run, if that could get round the error."""
        is_full = isinstance(error, torch.OutOfMemoryError)
        if is_full and self.batch_size > 1:
            self.batch_size //= 2
            log.warning("The device is out of memory, so batches shrink to %d patches", self.batch_size)
        elif self._compiled:  # a compiler's errors are of any kind
            self._compiled, self.can_compile = None, False
            log.warning("The compiled network failed, so it runs uncompiled: %s", cause_of(error))
        elif self.device != devices.CPU and isinstance(error, RuntimeError):
            self._move_to(devices.in_place_of(self._asked_for, error))
        elif is_full:
            raise NatvocabError(
                f"There is too little memory for {self._weights.name}.\nFree some, or use a smaller model."
            ) from error
        else:
            return False
        self._changes += 1
        return True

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


def _load(loader: Any, weights: Weights, **options: Any) -> Any:
    # Loading a classifier's backbone reports the unused head, which is expected.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(weights.folder, trust_remote_code=False, **options)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"The model {weights.name} cannot be loaded: {cause_of(error)}\n"
            "Download it again, or choose another."
        ) from error
