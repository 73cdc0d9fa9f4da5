"""From a typed string to the entities it may mean (NV 3.2)."""

from natvocab.normalize.normalizer import normalize
from natvocab.normalize.readings import NO_ENTITY, Candidates, Language, Match, Readings

__all__ = ["NO_ENTITY", "Candidates", "Language", "Match", "Readings", "normalize"]
