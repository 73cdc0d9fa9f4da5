"""Recognising classes that have no examples, from their names (Pont-Tuset et al. 2019, 5)."""

from natvocab.vision.zero_shot.classes import classes_named
from natvocab.vision.zero_shot.model import ZeroShotModel
from natvocab.vision.zero_shot.sentences import SentenceEncoder
from natvocab.vision.zero_shot.study import Study
from natvocab.vision.zero_shot.training import train_model

__all__ = ["SentenceEncoder", "Study", "ZeroShotModel", "classes_named", "train_model"]
