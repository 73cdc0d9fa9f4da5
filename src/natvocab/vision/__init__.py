"""Features of image patches, more specific labels (NV 3.7) and zero-shot classes (NV 5).

NV is Pont-Tuset et al. 2019. This module has only the defaults and the check for the `vision` extra, so
that it is quick to import.
"""

from importlib.util import find_spec

from natvocab.errors import NatvocabError
from natvocab.settings import Method

IMAGE_MODELS: dict[Method, str] = {
    "default": "google/siglip-base-patch16-224",
    "paper": "microsoft/resnet-50",
}
LOOK_MODEL = "facebook/dinov2-small"  # tells look-alikes apart better than the image-text model does
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The side of a point's patch in pixels (NV 4.4), or none for one that suits its image and its kind of thing.
PATCH_SIZES: dict[Method, int | None] = {"default": None, "paper": 120}
INPUT_SIZE = 224
PRECISION = 0.95
REFINEMENTS_FILE = "refinements.csv"
SKIPPED_FILE = "skipped-images.csv"
REFINEMENT_COLUMNS = ("id", "entity", "suggested", "confidence", "accepted")
FINDINGS = ("sense", "mismatch", "unknown-word")
_PACKAGES = ("torch", "transformers", "safetensors", "boto3")


def missing_packages() -> list[str]:
    return [name for name in _PACKAGES if find_spec(name) is None]


def require_extra() -> None:
    if missing := missing_packages():
        raise NatvocabError(
            f"Working with images needs the vision extra, and {missing[0]} is not installed.\n"
            "In natvocab's folder, run: pip install '.[vision]'"
        )
