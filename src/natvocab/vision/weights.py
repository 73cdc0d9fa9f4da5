"""Finding a pretrained model's files, and what can be known of it without loading torch."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from natvocab.errors import InputError

# Pickled checkpoints can run code, so only safetensors are fetched or loaded.
_FILES = ("*.json", "model*.safetensors", "vocab.txt", "*.model")
_DEFINING = ("config.json", "preprocessor_config.json", "model*.safetensors")


@dataclass(frozen=True)
class Weights:
    """`name` is what the user gave: a name on the model hub, or a folder."""

    name: str
    folder: Path

    @cached_property
    def digest(self) -> str:
        """The same for the same weights and configuration, wherever they are."""
        whole = hashlib.sha256()
        for path in sorted(path for name in _DEFINING for path in self.folder.glob(name)):
            whole.update(_digest(path, path.stat().st_ctime_ns))
        return whole.hexdigest()[:16]

    @cached_property
    def reads_text(self) -> bool:
        """Whether it is an image-text model, which puts pictures and descriptions in one space."""
        return self.settings("config.json").get("model_type") in ("siglip", "clip")

    def number(self, name: str) -> float:
        """A parameter that is a single number."""
        from safetensors import safe_open

        for path in self.folder.glob("model*.safetensors"):
            with safe_open(path, "numpy") as file:
                if name in set(file.keys()):
                    return float(file.get_tensor(name).item())
        raise InputError(f"The model {self.name} has no {name}.\nDownload it again, or choose another.")

    def settings(self, file_name: str) -> dict[str, Any]:
        """What one of the model's JSON files says; nothing if it has no such file."""
        path = self.folder / file_name
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (ValueError, TypeError):
            raise InputError(f"{path} is damaged. Download the model again.") from None


@lru_cache
def _digest(path: Path, changed_time: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def find_weights(name: str) -> Weights:
    """A folder as it is; a hub model from the hub's local cache, which is filled the first time."""
    folder = Path(name) if Path(name).is_dir() else _from_hub(name)
    if not _is_whole(folder):
        raise InputError(
            f"The model {name} has no config.json or no model.safetensors.\n"
            "Use one that transformers' save_pretrained wrote."
        )
    return Weights(name, folder)


def _is_whole(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("model*.safetensors"))


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download

    # The local copy comes first, so that a repeated run needs no network and keeps its features.
    for local_only in (True, False):
        try:
            folder = Path(snapshot_download(name, allow_patterns=list(_FILES), local_files_only=local_only))
        except Exception as error:  # the hub raises its own errors, and those of its HTTP client
            cause = type(error).__name__
            continue
        if _is_whole(folder) or not local_only:
            return folder
    raise InputError(
        f"The model {name} is not a folder, and cannot be downloaded from the model hub ({cause}).\n"
        "Check its name and the connection, or give a folder that holds it."
    )
