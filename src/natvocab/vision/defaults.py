"""The models and figures that apply unless the user says otherwise. Light to import."""

from natvocab.settings import Method

IMAGE_MODELS: dict[Method, str] = {"default": "facebook/dinov2-small", "paper": "microsoft/resnet-50"}
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
POINT_PATCH = 120  # pixels a side (NV 4.4)
INPUT_SIZE = 224
PRECISION = 0.95
REFINEMENTS_FILE = "refinements.csv"
SKIPPED_FILE = "skipped-images.csv"
REFINEMENT_COLUMNS = ("id", "entity", "suggested", "confidence", "accepted")
