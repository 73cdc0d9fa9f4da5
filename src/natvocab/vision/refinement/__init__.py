"""Making labels more specific from the look of their patches (Pont-Tuset et al. 2019, 3.7 and 4.4)."""

from natvocab.vision.refinement.evaluation import Evaluation, evaluate_refinement
from natvocab.vision.refinement.kinds import Hierarchy, natural_hierarchy
from natvocab.vision.refinement.refiner import Refiner, check_precision
from natvocab.vision.refinement.suggestions import Refinements, refine, suggestions_table

__all__ = [
    "Evaluation",
    "Hierarchy",
    "Refinements",
    "Refiner",
    "check_precision",
    "evaluate_refinement",
    "natural_hierarchy",
    "refine",
    "suggestions_table",
]
