"""Entities, their hierarchy and the words that name them."""

from natvocab.ontology.custom import ONTOLOGY_COLUMNS, extend_ontology
from natvocab.ontology.model import Ontology, builtin_ontology

__all__ = ["ONTOLOGY_COLUMNS", "Ontology", "builtin_ontology", "extend_ontology"]
