"""Which of its candidates each mark means (NV 3.4, 3.5).

`weigh` looks at whole images, one at a time. It decides the marks that their own image settles, and
gives evidence that adds up over images. `resolve` turns the sums into a meaning for each vertex, which
the other marks follow.
"""

from natvocab.disambiguate.stage import resolve, weigh
from natvocab.disambiguate.tables import EVIDENCE_SCHEMA, MEANING_SCHEMA, VERDICT_SCHEMA, Evidence, Reason
from natvocab.disambiguate.weighing import Weighing

__all__ = [
    "EVIDENCE_SCHEMA",
    "MEANING_SCHEMA",
    "VERDICT_SCHEMA",
    "Evidence",
    "Reason",
    "Weighing",
    "resolve",
    "weigh",
]
