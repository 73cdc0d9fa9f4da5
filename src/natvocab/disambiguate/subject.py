"""What a collection is about, such as a kitchen or wildlife, and the senses that this favours.

Each mark votes for the subjects of its name. Votes are counts, so they add up over images.
"""

import math
from collections.abc import Mapping

import numpy as np

from natvocab.arrays import Floats, Longs
from natvocab.kernels import kernel
from natvocab.normalize import NO_ENTITY, Candidates
from natvocab.ontology import Ontology
from natvocab.ontology.graph import ANYWHERE, SUBJECTS, Graph

_AGREED = 0.8  # a name votes for the subjects that this much of its prior shares
_BY_CHANCE = 2  # tenths of a mixed collection's votes that any subject may have
_NATS_A_TENTH = 0.9  # what each further tenth is worth to the subject's senses


@kernel
def votes_of(candidates: Candidates, prior: Floats, graph: Graph) -> Longs:
    """For each reading, a bit for each subject that it votes for, and the bit SUBJECTS if it votes at all.

    A thing of no subject counts against them all. What is seen anywhere, and a name in doubt, abstain.
    """
    votes = np.zeros(len(candidates.match), np.int64)
    for reading in range(len(votes)):
        shared, some, mass = ANYWHERE, 0, 0.0
        for slot in range(candidates.starts[reading], candidates.starts[reading + 1]):
            if mass >= _AGREED or candidates.entity[slot] == NO_ENTITY:
                break
            subjects = graph.subjects[candidates.entity[slot]]
            shared, some, mass = shared & subjects, some | subjects, mass + prior[slot]
        is_anywhere = mass > 0 and graph.subjects[candidates.entity[candidates.starts[reading]]] == ANYWHERE
        if mass >= _AGREED and not is_anywhere and (shared or not some):
            votes[reading] = shared | 1 << SUBJECTS
    return votes


def subject_of(votes: Mapping[str, int]) -> dict[int, int]:
    """For each subject that stands out, by how many whole tenths of the votes.

    Being so coarse, it seldom changes as a collection grows. Only then is every vertex resolved again.
    """
    total = votes.get(str(SUBJECTS), 0) + 1
    leads = {int(bit): 10 * count // total - _BY_CHANCE for bit, count in votes.items()}
    return {bit: lead for bit, lead in leads.items() if lead > 0 and bit < SUBJECTS}


class Subject:
    def __init__(self, leads: dict[int, int], ontology: Ontology) -> None:
        self._leads, self._row = leads, ontology.row
        self._subjects = ontology.entities["subjects"].to_numpy()

    def reweighed(self, weights: dict[str, int]) -> dict[str, int]:
        if not self._leads or len(weights) < 2:
            return weights
        if self._subjects[self._row(max(weights, key=weights.__getitem__))] == ANYWHERE:
            return weights  # a dog in a kitchen is no hot dog
        return {entity: weight * self._factor(entity) for entity, weight in weights.items()}

    def _factor(self, entity: str) -> int:
        subjects = int(self._subjects[self._row(entity)])
        lead = max((lead for bit, lead in self._leads.items() if subjects >> bit & 1), default=0)
        return round(10 * math.exp(_NATS_A_TENTH * lead))
