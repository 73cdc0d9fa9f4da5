"""Fill the model hub's cache while an image is built, with the embedder's default models."""

from natvocab.vision import IMAGE_MODELS, LOOK_MODEL, TEXT_MODEL
from natvocab.vision.weights import find_weights

for name in (IMAGE_MODELS["default"], LOOK_MODEL, TEXT_MODEL):
    find_weights(name)
